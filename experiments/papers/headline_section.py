"""Format the results page's section on the headline result."""

import shlex

from claim_sections import describe_corpus, describe_version
from processes import to_flags
from records import Record, format_token_count

from w2vjax.sweeps import Estimate
from w2vjax.table_formats import format_markdown

HEADER = (
    "Library",
    "Tokens",
    "Vocabulary",
    "Seconds",
    "Cores",
    "Analogies, all words",
    "Coverage",
    "Analogies, top 30,000",
    "Coverage",
)
PUBLISHED_ROW = ("Mikolov et al. 2013b, NEG-15", "1,000M", "692K", "-", "-", "61", "-", "-", "-")
INTRODUCTION = """\
## Skip-gram at d=300, beside gensim

Mikolov et al. 2013b (arXiv 1310.4546) report 61% on Google's analogies, from 1B tokens.
`python experiments/papers/headline.py CORPUS` runs w2vjax and gensim, and `--libraries` chooses
one. Each is timed as a whole process, from a file of tokenized text to a vector file. gensim runs
CBOW, since its skip-gram would finish only one epoch in this time. Neither library's options were
searched at this size, so each may have better ones."""
DIFFERENCES = """\
The published figure is a reference point, and not a controlled comparison:

- **The text.** The paper's is news, and ours is lower-case Wikipedia. Many of the questions ask for
  capitals, states and nationalities, which an encyclopedia states often.
- **The vocabulary.** The paper's has 692K words. A smaller one has fewer wrong answers to choose
  from, and a question with a word outside it is skipped. Coverage is the percentage not skipped.
- **The training.** w2vjax runs with the options above and [its own defaults](training.md), not with
  the paper's plain SGD."""


def format_row(library: str, record: Record) -> list[str]:
    """Return the table row of `library` in `record`."""
    result = record["settings"][library]
    percentages = [
        Estimate(result[rules][kind]["analogy"]).to_text(1)
        for rules in ("whole_vocabulary", "top_30000")
        for kind in ("scores", "coverage")
    ]
    return [
        describe_version(result),
        format_token_count(record["corpus"]["tokens"]),
        f"{result['vocabulary_size']:,}",
        f"{result['seconds']:,.0f}",
        str(result["machine"]["cores"]),
        *percentages,
    ]


def format_headline(records: list[Record]) -> list[str]:
    """Return the section's paragraphs, with the options that `records` were run with."""
    if not records:
        return [INTRODUCTION, "It has no stored result."]
    paragraphs = [INTRODUCTION]
    for record in records:
        results = record["settings"]
        rows = [format_row(library, record) for library in sorted(results, reverse=True)]
        paragraphs.append(format_markdown([HEADER, *rows, PUBLISHED_ROW], "<" + ">" * 8))
        if "w2vjax" in results:
            flags = shlex.join(to_flags(results["w2vjax"]["options"]))
            paragraphs.append(f"```console\nw2vjax train corpus.txt --out runs/wiki {flags}\n```")
        if "gensim" in results:
            keywords = ", ".join(f"{k}={v!r}" for k, v in results["gensim"]["options"].items())
            paragraphs.append(f"gensim runs `Word2Vec(corpus_file=..., {keywords})`.")
        paragraphs.append(describe_corpus(record))
    return [*paragraphs, DIFFERENCES]


def summarize_headline(records: list[Record]) -> list[str]:
    """Return a sentence on each stored result, for the script's header."""
    return [
        f"On {tokens} tokens, {library} scores {accuracy} over all words, in {seconds} s."
        for record in records
        for library in sorted(record["settings"], reverse=True)
        for _, tokens, _, seconds, _, accuracy, *_ in [format_row(library, record)]
    ]
