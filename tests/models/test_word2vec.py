"""The block step against word2vec written out one pair at a time."""

from collections import Counter

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit
from trainers import create_trainer

from w2vjax.config import TrainConfig
from w2vjax.corpus import prepare
from w2vjax.models.registry import get_model_class
from w2vjax.pipeline.spans import PADDING
from w2vjax.training.defaults import resolve_config
from w2vjax.training.mesh import MeshShape
from w2vjax.training.optimizers import DAMPING_PER_USE

WINDOW, NEGATIVES, SHARED, RATE = 3, 2, 5, 0.1
# Six words, so that ids repeat. One sentence has one word, and one is longer than a block.
LENGTHS = [4, 1, 40, 2, 9, 13]
VARIANTS = [{}, {"model": "cbow", "noise": "shared"}, {"model": "cbow", "context": "sum"}]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    random = np.random.default_rng(0)
    sentences = [random.choice(list("abcdef"), length).tolist() for length in LENGTHS]
    return prepare(sentences, tmp_path_factory.mktemp("prepared"))


def create_model(corpus, **options):
    """A model with random tables, and a batch that is one step: the corpus, then padding."""
    fixed = {"dim": 7, "window": WINDOW, "negatives": NEGATIVES, "shared_negatives": SHARED}
    sizes = {"step_tokens": 100, "batch_tokens": 100, "learning_rate": RATE}
    config = TrainConfig(min_count=1, subsample=0, **fixed, **sizes, **options)
    model = get_model_class(config.model)(corpus, resolve_config(config, corpus, 1, "cpu"))
    tables = np.random.default_rng(1).normal(0, 0.5, (2, 6, 7)).astype(np.float32)
    model.input.set_value(tables[0])
    model.output.set_value(tables[1])
    batch = np.full((1, 100), PADDING, np.int32)
    batch[0, : corpus.num_tokens] = corpus.read([0], corpus.num_tokens)[0]
    return model, tables.astype(float), batch


def get_first_step(model, batch, key):
    steps, count = jax.jit(lambda model: model.steps(batch, key))(model)
    assert count == 1
    return jax.tree.map(lambda x: np.asarray(x[0]), steps)


def compute_reference(model, tables, batch, step):
    """The loss, its weight, and each occurrence's gradient by (table, block, slot).

    Only the random draws are taken from `step`: the noise words, and CBOW's window widths.
    """
    tokens = batch[batch != PADDING]
    sentences, words = np.cumsum(tokens < 0), np.where(tokens < 0, ~tokens, tokens)
    size, is_cbow = model.task.shape.center_count, model.config.model == "cbow"
    loss = total = 0.0
    gradients = {}

    def add_gradient(table, block, slot, word, gradient):
        before = gradients.get((table, block, slot), (word, 0))
        gradients[table, block, slot] = word, before[1] + gradient

    def add_example(block, inputs, fraction, slot, target, weight):
        nonlocal loss, total
        total += weight
        hidden = fraction * sum(tables[0][word] for _, word in inputs)
        noise = enumerate(step.drawn[block], start=-SHARED)
        cases = [(slot, target, 1, weight)]
        cases += [
            (output_slot, word, -1, weight * NEGATIVES / SHARED) for output_slot, word in noise
        ]
        for output_slot, word, sign, scale in cases:
            score = sign * hidden @ tables[1][word]
            loss -= scale * np.log(expit(score))
            slope = -scale * sign * expit(-score)
            add_gradient(1, block, output_slot, word, slope * hidden)
            for index, source in inputs:
                add_gradient(0, block, index, source, slope * fraction * tables[1][word])

    for center, word in enumerate(words):
        block, row = divmod(center, size)
        drawn = max(step.extent.left[block, row], step.extent.right[block, row])
        context = [
            index
            for index in range(len(words))
            if 0 < abs(index - center) <= (drawn if is_cbow else WINDOW)
            and sentences[index] == sentences[center]
        ]
        if is_cbow and context:
            fraction = 1 if model.config.context == "sum" else 1 / len(context)
            add_example(
                block, [(index, words[index]) for index in context], fraction, center, word, 1
            )
        for index in [] if is_cbow else context:
            weight = (WINDOW - abs(index - center) + 1) / WINDOW
            add_example(block, [(center, word)], 1, index, words[index], weight)
    return loss, total, gradients


@pytest.mark.parametrize("optimizer", ["sgd", "adagrad"])
@pytest.mark.parametrize("variant", VARIANTS, ids=str)
def test_step_matches_the_pairwise_reference(corpus, variant, optimizer):
    model, tables, batch = create_model(corpus, optimizer=optimizer, **variant)
    seed = np.random.SeedSequence(0).generate_state(2)
    step = get_first_step(model, batch, jax.random.fold_in(jax.random.wrap_key_data(seed), 0))
    loss, weight, gradients = compute_reference(model, tables, batch, step)

    uses = model.uses(corpus)
    accumulators = np.full((2, 6), model.config.first_accumulator or 1.0)
    if optimizer == "adagrad":
        for (table, _, _), (word, gradient) in gradients.items():
            damping = 1 + DAMPING_PER_USE * uses[("input", "output")[table]][word]
            accumulators[table, word] += np.mean(gradient**2) * damping
    for (table, _, _), (word, gradient) in gradients.items():
        tables[table, word] -= RATE * gradient / accumulators[table, word] ** 0.5

    trainer = create_trainer(model, corpus, MeshShape(1, 1))
    sample = trainer.run_round(batch[None], 0)
    assert np.asarray(sample)[0] == pytest.approx([loss, weight], rel=1e-5)
    trained = trainer.finalize_state().tables
    np.testing.assert_allclose([trained["input"], trained["output"]], tables, atol=2e-5)


def test_cbow_draws_window_widths_uniformly(corpus):
    model, _, _ = create_model(corpus, model="cbow", noise="shared")
    batch = np.zeros((1, 100 * 100), np.int32)
    steps, _ = jax.jit(lambda model: model.steps(batch, jax.random.key(0)))(model)
    widths = Counter(np.maximum(*steps.extent).ravel().tolist())
    assert sorted(widths) == [1, 2, 3]
    assert stats.chisquare(list(widths.values())).pvalue > 1e-3


@pytest.mark.parametrize("variant", VARIANTS[:2], ids=str)
def test_uses_sum_to_the_gathered_rows(corpus, variant):
    model, _, batch = create_model(corpus, **variant)
    ids = model.rows(get_first_step(model, batch, jax.random.key(0)))
    for name, uses in model.uses(corpus).items():
        assert uses.sum() == pytest.approx(ids[name].size)
