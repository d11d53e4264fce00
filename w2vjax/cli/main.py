"""Select the command, parse its flags, and print invalid input as one line."""

import argparse
import inspect
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from functools import partial

import tyro

import w2vjax
from w2vjax.errors import UserError, summarize_error
from w2vjax.runtime import configure_logging, configure_process

# Named by string, so that a command imports only its own modules.
COMMANDS = {
    "demo": ("demo:demo", "train on the bundled corpus, score it, show neighbors"),
    "prepare": ("prepare:prepare", "tokenize and count a corpus once, for many runs"),
    "train": ("train:train", "train word vectors, or resume a run"),
    "plan": ("plan:plan", "show a run's options, memory and traffic, even for absent GPUs"),
    "sweep": ("sweep:sweep", "train a grid of settings, or finish one"),
    "report": ("report:report", "tabulate and plot a sweep's results"),
    "eval": ("evaluate:evaluate", "score vectors on benchmarks, and compare models"),
    "similar": ("queries:similar", "show the neighbors of a word, or of king - man + woman"),
    "analogy": ("queries:analogy", "A is to B as C is to what?"),
    "odd-one-out": ("queries:odd_one_out", "find the word that does not belong"),
    "plot": ("plot:plot", "draw words in 2-D or 3-D, as PNG, SVG or an interactive page"),
    "convert": ("convert:convert", "write vectors in another format"),
    "align": ("align:align", "map one space onto another, to translate or to see what moved"),
    "predict": ("predict:predict", "show the likely words for a context"),
    "perplexity": ("predict:perplexity", "score a language model on held-out text, beside n-grams"),
    "documents": ("documents:documents", "find a Doc2Vec run's most similar documents"),
    "one-hot": ("counts:one_hot", "one-hot vectors of a corpus's tokens"),
    "bag-of-words": ("counts:bag_of_words", "count each document's words or n-grams, or TF-IDF"),
    "cooccur": ("counts:cooccur", "count the words that stand near each other"),
    "embed": ("embed:embed", "give each sentence or document a vector"),
    "classes": ("classes:classes", "cluster words into classes by k-means"),
    "downstream": ("downstream:downstream", "compare representations on your labeled texts"),
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command `argv`, or else the process's own command line. Return its exit status."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser("w2vjax", description="Word embeddings in JAX.")
    parser.add_argument("--version", action="version", version=f"w2vjax {w2vjax.__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, (_, summary) in COMMANDS.items():
        subparsers.add_parser(name, help=summary)
    name = parser.parse_args(arguments[:1]).command

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    configure_logging()
    if argv is None:
        configure_process()
    try:
        command, flags = pkgutil.resolve_name(f"w2vjax.cli.{COMMANDS[name][0]}"), arguments[1:]
        if "extra_options" in (parameters := inspect.signature(command).parameters):
            from w2vjax.cli.flags import split_extra_options

            flags, extra_options = split_extra_options(flags, parameters)
            command = partial(command, extra_options=extra_options)
        tyro.cli(
            command,
            args=flags,
            prog=f"w2vjax {name}",
            config=(
                tyro.conf.OmitArgPrefixes,
                tyro.conf.FlagCreatePairsOff,
                tyro.conf.PositionalMetavarFromFieldName,
            ),
        )
    except BrokenPipeError:
        # The reader, such as `head`, has closed the pipe. Python would flush stdout again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (UserError, OSError) as error:
        print(f"w2vjax {name}: {error}", file=sys.stderr)
        return 1
    except MemoryError as error:
        print(f"w2vjax {name}: out of memory ({summarize_error(error)})", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
