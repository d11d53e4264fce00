"""Every model and objective against a list of its examples, each scored separately."""

import heapq

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import stats

from w2vjax.config import TrainConfig
from w2vjax.corpus import prepare
from w2vjax.models.ngram_rows import assign_ngram_rows
from w2vjax.models.registry import get_model_class
from w2vjax.models.seam import Table
from w2vjax.objectives import hierarchical_softmax
from w2vjax.objectives.hierarchical_softmax import build_huffman_paths
from w2vjax.pipeline import lists
from w2vjax.pipeline.spans import PADDING
from w2vjax.training.defaults import resolve_config
from w2vjax.vectors.subwords import hash_ngrams

WINDOW, DIM = 3, 5
WORDS = ["a", "cat", "cats", "naïve", "of", "concatenate", "dog", "b", "日本"]
LENGTHS = [4, 1, 40, 2, 9, 13]
HIERARCHICAL = {"objective": "hierarchical-softmax"}
VARIANTS = [
    *(
        {"model": model, "objective": objective}
        for model in ("skipgram", "cbow")
        for objective in ("hierarchical-softmax", "softmax", "nce")
    ),
    {"preset": "classic"},
    {"preset": "classic", "model": "cbow"},
    {"noise": "per-pair", "objective": "nce", "noise_exponent": 1},
    {"model": "cbow", "window_widths": "expected"},
    {"model": "cbow", "noise": "shared"},
    {"model": "cbow", "noise": "in-batch", "objective": "nce", "shared_negatives": 4},
    {"model": "doc2vec", "doc2vec": "dm", "noise": "in-batch", "shared_negatives": 4},
    {"window_widths": "clipped"},
    {"window_widths": "expected", **HIERARCHICAL},
    {"model": "fasttext", "buckets": 50, "context_gradient": "true"},
    {"model": "fasttext", "buckets": 50, "context_gradient": "undivided", **HIERARCHICAL},
    {"model": "doc2vec"},
    {"model": "doc2vec", "doc2vec": "dm", **HIERARCHICAL},
    {"model": "nnlm", "hidden": 4},
]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Each sentence is a document."""
    random, probabilities = np.random.default_rng(0), 1 / np.arange(2, 11)
    sentences = [
        random.choice(WORDS, n, p=probabilities / probabilities.sum()).tolist() for n in LENGTHS
    ]
    return prepare(sentences, tmp_path_factory.mktemp("prepared"))


def iterate_examples(corpus, config, blocks):
    """Yield each center's block and row, (table, row, weight) terms, and (target, weight) pairs.

    Only the window widths are taken from the model's `blocks`.
    """
    tokens = corpus.read([0], corpus.num_tokens)[0]
    sentence, words = np.cumsum(tokens < 0) - 1, np.where(tokens < 0, ~tokens, tokens)
    names = corpus.words()
    hashes = [hash_ngrams([word], 3, 6, 50)[1].tolist() for word in names]
    used = sorted({0, *(bucket for buckets in hashes for bucket in buckets)})
    for center, word in enumerate(words):
        block, row = divmod(center, blocks.centers.shape[1])
        drawn = config.window_widths == "drawn"
        width = max(side[block, row] for side in blocks.extent) if drawn else config.window or 0
        context = [
            (position, 1 if drawn else (WINDOW + 1 - abs(position - center)) / WINDOW)
            for position in range(len(words))
            if 0 < abs(position - center) <= width and sentence[position] == sentence[center]
        ]
        if config.model in ("skipgram", "fasttext"):
            terms = [("input", word, 1)]
            if config.model == "fasttext":
                terms += [("ngrams", used.index(bucket), 1) for bucket in hashes[word]]
            if config.window_widths == "clipped":
                # A pair beyond the block counts only toward the total, which weights the noise.
                total = sum(weight for _, weight in context)
                context = [
                    (position, weight / (1 - abs(position - center) / 20))
                    for position, weight in context
                    if position // 20 == block
                ]
                if config.negatives:
                    context.append((None, total - sum(weight for _, weight in context)))
            pairs = [(x if x is None else words[x], weight) for x, weight in context]
            yield block, row, terms, pairs
            continue
        terms = [("input", words[position], weight) for position, weight in context]
        if config.model == "nnlm":
            terms = [
                ("input", words[position], center - position)
                for position, _ in context
                if position < center
            ]
        elif config.model == "doc2vec":
            terms.append(("documents", sentence[center], 1))
        if terms or config.model == "nnlm":
            yield block, row, terms, [(word, 1)]


def compute_reference(corpus, config, blocks, values):
    """Return the loss, its weight, and the gradients by the explicit chain rule."""
    values = {name: np.asarray(array, float) for name, array in values.items()}
    gradients = {name: np.zeros_like(array) for name, array in values.items()}
    size, loss, total = len(corpus.counts), 0.0, 0.0
    examples = list(iterate_examples(corpus, config, blocks))
    paths = build_huffman_paths(corpus.counts)

    for block, row, terms, targets in examples:
        if config.model == "nnlm":
            scale = (WINDOW * DIM) ** -0.5
            preactivation = sum(
                values["input"][i] @ values["kernel"][distance - 1] for _, i, distance in terms
            )
            hidden = np.append(np.tanh(scale * (preactivation + values["bias"])), 1)
        else:
            divisor = sum(term_weight for *_, term_weight in terms)
            hidden = (
                sum(term_weight * values[table][i] for table, i, term_weight in terms) / divisor
            )
        scores, score_gradients = values["output"] @ hidden, np.zeros(size)
        weight = sum(pair_weight for _, pair_weight in targets)
        total += weight

        logistic = []
        if config.objective == "softmax":
            probabilities = np.exp(scores) / np.exp(scores).sum()
            for target, pair_weight in targets:
                loss -= pair_weight * np.log(probabilities[target])
                score_gradients += pair_weight * (probabilities - np.eye(size)[target])
        elif config.objective == "hierarchical-softmax":
            for target, pair_weight in targets:
                on_path = paths.words == target
                logistic += zip(
                    paths.nodes[on_path], paths.codes[on_path], [pair_weight] * 99, strict=False
                )
        else:
            k, noise = config.negatives, blocks.drawn[block]
            logistic += [(x, 1, pair_weight) for x, pair_weight in targets if x is not None]
            probabilities = corpus.counts**config.noise_exponent
            probabilities /= probabilities.sum()
            if config.noise == "in-batch":
                noise = [x[3][0][0] for x in examples if x[1] == row and x[0] != block]
                importance = probabilities * corpus.num_tokens / corpus.counts
                logistic += [(word, 0, k * importance[word] / len(noise)) for word in noise]
            elif config.noise == "shared":
                logistic += [(word, 0, weight * k / len(noise)) for word in noise]
            else:
                for pair, pair_noise in enumerate(noise.reshape(20, -1, k)[row]):
                    logistic += [(word, 0, np.clip(weight - pair, 0, 1)) for word in pair_noise]
            if config.objective == "nce":
                scores = np.log(np.exp(scores) / size / (k * probabilities))
        for output, label, pair_weight in logistic:
            probability = 1 / (1 + np.exp(-scores[output]))
            loss -= pair_weight * np.log(probability if label else 1 - probability)
            score_gradients[output] += pair_weight * (probability - label)

        gradients["output"] += np.outer(score_gradients, hidden)
        hidden_gradient = score_gradients @ values["output"]
        if config.model == "nnlm":
            hidden_gradient = (scale * hidden_gradient * (1 - hidden**2))[:-1]
            gradients["bias"] += hidden_gradient
            for _, i, distance in terms:
                gradients["kernel"][distance - 1] += np.outer(values["input"][i], hidden_gradient)
                gradients["input"][i] += values["kernel"][distance - 1] @ hidden_gradient
        else:
            for table, i, term_weight in terms:
                undivided = config.context_gradient == "undivided"
                gradients[table][i] += hidden_gradient * term_weight / (1 if undivided else divisor)
    return loss, total, gradients


@pytest.mark.parametrize(
    "options", VARIANTS, ids=lambda options: "-".join(map(str, options.values()))
)
def test_loss_and_gradients_match_the_reference(corpus, options, monkeypatch):
    # Too few slots, so that blocks take several passes.
    monkeypatch.setattr(lists, "SLOT_MARGIN", -4)
    monkeypatch.setattr(hierarchical_softmax, "TOP_NODES", 2)
    window = {} if options == {"model": "doc2vec"} else {"window": WINDOW}
    sizes = {"step_tokens": 100, "batch_tokens": 100, "dim": DIM, "min_count": 1, "subsample": 0}
    config = resolve_config(TrainConfig(**window, **sizes, **options), corpus, 1, "cpu")
    model = get_model_class(config.model)(corpus, config)
    random = np.random.default_rng(1)
    values = jax.tree.map(
        lambda x: random.normal(0, 0.5, x.shape).astype(np.float32),
        nnx.to_pure_dict(nnx.state(model, (Table, nnx.Param))),
    )
    batch = np.full((1, 100), PADDING, np.int32)
    batch[0, : corpus.num_tokens] = tokens = corpus.read([0], corpus.num_tokens)[0]
    if config.model == "doc2vec":
        batch = np.stack([batch, np.resize(np.cumsum(tokens < 0) - 1, (1, 100))])
    steps, count = jax.jit(lambda model: model.steps(batch, jax.random.key(0)))(model)
    packed = config.model == "fasttext" or config.objective == HIERARCHICAL["objective"]
    assert (count > 1) == packed

    @jax.jit
    def compute_step(model, index):
        def compute_loss(values):
            model_copy = nnx.clone(model)
            nnx.update(model_copy, values)
            step = model_copy.select_step(steps, index)
            return model_copy.loss(
                {k: values[k][i] for k, i in model_copy.rows(step).items()}, step
            )

        return jax.value_and_grad(compute_loss, has_aux=True)(values)

    results = [compute_step(model, jnp.int32(index)) for index in range(count)]
    (loss, weight), gradients = jax.tree.map(lambda *x: np.sum(x, axis=0), *results)
    blocks = jax.tree.map(np.asarray, steps[0] if packed else model.select_step(steps, 0))
    if config.model == "fasttext":
        # The reference has a row for each bucket.
        rows = assign_ngram_rows(tuple(corpus.words()), 3, 6, 50).bucket_rows
        assert len(rows) > len(values["ngrams"])
        values["ngrams"], gradients["ngrams"] = values["ngrams"][rows], gradients["ngrams"][rows]
    expected = compute_reference(corpus, config, blocks, values)
    assert (loss, weight) == pytest.approx(expected[:2], rel=1e-4)
    for name, gradient in expected[2].items():
        assert abs(gradient).max() > 0.1
        np.testing.assert_allclose(gradients[name], gradient, atol=2e-4, rtol=1e-4, err_msg=name)


@pytest.mark.parametrize("counts", [[5], [3, 3], [1] * 9, 1000 // np.arange(1, 200)], ids=len)
def test_huffman_paths_are_optimal_and_normalized(counts):
    counts = np.array(counts)
    paths, heap, min_cost = build_huffman_paths(counts), sorted(counts), 0
    while len(heap) > 1:
        min_cost += (merged_weight := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged_weight)
    assert counts[paths.words].sum() == min_cost
    assert (np.diff(np.bincount(paths.nodes, counts[paths.words])) <= 0).all()
    scores = np.random.default_rng(0).normal(size=(3, len(counts)))
    log_probabilities = hierarchical_softmax.HierarchicalSoftmax.compute_log_probabilities(
        None, scores, counts
    )
    assert np.exp(log_probabilities).sum(axis=1) == pytest.approx(1)


def test_per_pair_noise_is_independent_and_follows_the_exponent(corpus):
    config = TrainConfig(min_count=1, noise="per-pair", noise_exponent=0.5)
    objective = get_model_class("skipgram")(
        corpus, resolve_config(config, corpus, 1, "cpu")
    ).task.objective
    drawn = np.asarray(objective.draw(np.zeros((5000, 30), np.int32), jax.random.key(0)))
    expected = corpus.counts**0.5 / (corpus.counts**0.5).sum()
    pairs = np.bincount(drawn[:, 0] * len(expected) + drawn[:, 1])
    assert stats.chisquare(pairs, 5000 * np.outer(expected, expected).ravel()).pvalue > 1e-3


@pytest.mark.parametrize(
    ("options", "estimator"),
    [
        ({"window": 5}, {"window_widths": "clipped"}),
        ({"window": 12}, {"window_widths": "clipped"}),
        ({"model": "cbow", "noise": "shared", "subsample": 0.05}, {"noise": "in-batch"}),
    ],
    ids=str,
)
def test_cheaper_estimators_keep_the_expected_loss(tmp_path, options, estimator):
    random, probabilities = np.random.default_rng(0), np.arange(1, 10) ** -2.0
    words = random.choice(WORDS, (1000, 97), p=probabilities / probabilities.sum())
    corpus = prepare(words.tolist(), tmp_path)
    tables = dict(zip(("input", "output"), random.normal(0, 2, (2, 9, DIM)), strict=True))

    def compute_mean_loss(options):
        config = TrainConfig(**{"dim": DIM, "step_tokens": 100_000, "subsample": 0} | options)
        model = get_model_class(config.model)(corpus, resolve_config(config, corpus, 1, "cpu"))

        @jax.jit
        def compute_loss(model, batch):
            step = model.select_step(model.steps(batch, jax.random.key(0))[0], 0)
            rows = {name: jnp.asarray(tables[name])[ids] for name, ids in model.rows(step).items()}
            return jnp.divide(*model.loss(rows, step))

        return float(compute_loss(model, corpus.read([0], corpus.num_tokens)))

    expected = compute_mean_loss(options)
    assert compute_mean_loss(options | estimator) == pytest.approx(expected, rel=0.005)


def test_classic_preset_keeps_explicit_options(corpus):
    config = resolve_config(
        TrainConfig(model="cbow", preset="classic", export="sum"), corpus, 1, "cpu"
    )
    assert (config.optimizer, config.learning_rate, config.epochs) == ("sgd", 0.05, 5)
    assert (config.noise, config.shared_negatives, config.start_range) == ("per-pair", None, 0.5)
    assert (config.context_gradient, config.export) == ("undivided", "sum")
