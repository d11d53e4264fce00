"""The options that say what is learned, and how. Each model supplies its own defaults."""

from typing import Any, Literal, override

from w2vjax import limits
from w2vjax.config.base import Config, Option, declare_option, infer_option
from w2vjax.config.counts import CountConfig
from w2vjax.errors import UserError

DEFAULTS_VERSION = 2


class CommonConfig(Config):
    """Options of every model."""

    model: str = declare_option(
        "skipgram, cbow, fasttext, doc2vec, nnlm, glove, svd, pairs, or your own `module:Class`.",
        "skipgram",
    )
    dim: int = declare_option(
        "The length of a vector.", 100, minimum=1, maximum=limits.MAX_DIMENSION
    )
    min_count: int = declare_option("Words that occur less often are left out.", 5, minimum=1)
    max_vocab: int | None = declare_option(
        "Keep only this many of the most frequent words.", minimum=1
    )
    seed: int = declare_option("The seed of all random draws.", 0, minimum=0)
    defaults_version: int = declare_option(
        "1 selects the defaults of release 0.1.0. A run or sweep keeps the version it began with.",
        DEFAULTS_VERSION,
        minimum=1,
        maximum=DEFAULTS_VERSION,
    )


class OptimizationConfig(Config):
    """Options of every model that is trained by gradient descent."""

    epochs: int = declare_option(
        "Passes over the corpus. Unless the model sets it: 5·√(10M / tokens), from 5 to 50.",
        minimum=1,
        maximum=limits.MAX_EPOCHS,
    )
    optimizer: str = declare_option(
        "adagrad, sgd, adam, or a `module:function` from `learning_rate` to an Optax optimizer."
    )
    learning_rate: float = declare_option(
        "The peak learning rate. Its default depends on the optimizer. Above dimension 100, "
        "AdaGrad's is multiplied by ∛(100 / dim) for skip-gram, fastText and CBOW, and is 0.3 for "
        "PV-DM.",
        minimum=1e-12,
    )
    schedule: str = declare_option(
        "linear, constant, cosine, or a `module:function` from the fraction of the run that is "
        "done to a factor of the learning rate."
    )
    warmup: float = declare_option(
        "The fraction of the run in which the learning rate rises, before the schedule starts.",
        minimum=0,
        maximum=1,
    )
    final_learning_rate: float = declare_option(
        "The learning rate at which a linear or cosine schedule ends.", minimum=0
    )
    first_accumulator: float = declare_option(
        "AdaGrad's initial accumulator. A larger value shrinks a row's first updates. "
        "A default of 3 stands for 300 / dim. Above dimension 100, PV-DM has 0.1.",
        minimum=1e-12,
    )
    damping_tokens: int = declare_option(
        "AdaGrad accumulates the damping that suits a step of at most this size. A larger step's "
        "further damping lasts for that step only. Unset: a CPU's maximum --step-tokens.",
        minimum=1,
    )
    precision: Literal["native", "float32", "bfloat16"] = declare_option(
        "The precision of matrix products. `native` is JAX's default: float32 on a CPU, "
        "TensorFloat-32 on an A100 or H100, and bfloat16 on a TPU."
    )
    step_tokens: int = declare_option(
        "Center words in one update. Unset: chosen for the corpus and the device.", minimum=1
    )
    batch_tokens: int = declare_option(
        "Corpus tokens that a replica reads between synchronizations. Unset: chosen for the "
        "corpus and the step size.",
        minimum=1,
    )


class Word2VecConfig(Config):
    """Options of the word2vec family."""

    objective: str = declare_option(
        "negative-sampling, hierarchical-softmax, softmax, nce, or your own `module:Class`."
    )
    preset: Literal["classic", "fast"] | None = declare_option(
        "`classic` gives the options that you do not set the values of word2vec.c. `fast` trains "
        "for three fifths of the default epochs, and gives skip-gram and fastText a clipped "
        "window of 4 and 6 fewer shared noise words."
    )
    window: int = declare_option(
        "The maximum distance of a context word.", minimum=1, maximum=limits.MAX_WINDOW
    )
    window_widths: Literal["expected", "drawn", "clipped"] = declare_option(
        "Draw a width for each center word, or weight each pair by its probability of being drawn. "
        "`clipped` also omits some pairs at a block's ends, and raises the others' weights."
    )
    negatives: int = declare_option("Noise words for each true pair.", minimum=1)
    noise: Literal["shared", "per-pair", "in-batch"] = declare_option(
        "Noise words are drawn for each block of center words, or for each pair. `in-batch` uses "
        "the center words of other blocks instead, in a model that predicts its center word."
    )
    shared_negatives: int = declare_option(
        "The noise words that each center word is scored against. Unset: 2 × negatives, plus 24 "
        "for skip-gram and fastText, 10 for CBOW and PV-DM, and otherwise 2. With CBOW's default "
        "--noise in-batch: negatives + 2.",
        minimum=1,
    )
    noise_exponent: float = declare_option(
        "Noise words are drawn in proportion to their count to this power, which may be negative."
    )
    subsample: float = declare_option(
        "The threshold t for dropping frequent words; 0 keeps all. The default of skip-gram and "
        "fastText is 1000 / tokens, from 0.0001 to 0.001, and GloVe's is "
        "max(0.0002, 3000 / tokens).",
        minimum=0,
    )
    subsample_formula: Literal["word2vec", "paper"] = declare_option(
        "Keep a word of frequency f with probability √(t/f) + t/f, or the 2013 paper's √(t/f)."
    )
    context: Literal["mean", "sum"] = declare_option("How CBOW pools the context.")
    context_gradient: Literal["true", "undivided"] = declare_option(
        "`undivided` gives each term of a mean the whole gradient, as word2vec.c does."
    )
    start_range: float = declare_option(
        "Input vectors are initialized uniformly within ± this / dim.", minimum=0
    )
    start_from: str | None = declare_option(
        "A run directory or vector file to continue training from, with the vocabulary extended."
    )
    export: Literal["input", "output", "sum", "weighted-sum"] = declare_option(
        "The table that gives the word vectors. `weighted-sum` is input + --output-weight × output."
    )
    output_weight: float = declare_option("The factor of the output table in `weighted-sum`.")
    centering: Literal["mean", "none"] = declare_option(
        "`mean` subtracts the mean of the top 30,000 words from each exported word vector."
    )
    min_ngram: int = declare_option("fastText's shortest character n-gram.", minimum=1)
    max_ngram: int = declare_option(
        "fastText's longest character n-gram.", minimum=1, maximum=limits.MAX_NGRAM_CHARACTERS
    )
    buckets: int = declare_option("The range of fastText's n-gram hash.", minimum=1)
    doc2vec: Literal["dbow", "dm"] = declare_option(
        "A document predicts its words alone (`dbow`) or with their context (`dm`)."
    )
    hidden: int = declare_option(
        "The width of the neural language model's hidden layer. Unset: --dim.", minimum=1
    )


class TrainConfig(CountConfig, Word2VecConfig, OptimizationConfig, CommonConfig):
    """What is learned, and how.

    A user's config has only the options that the user set. `resolve_config` returns one with a
    value for every option that the model reads. Any other declared option reads as None. A user's
    class adds options of its own through the keys of its `defaults`.
    """

    @override
    def get_option(self, name: str, value: Any) -> Option:
        if name not in self.options and hasattr(Config, name):
            raise UserError(f"{name!r} is reserved, so it cannot be the name of an option")
        return self.options.get(name) or infer_option(value)
