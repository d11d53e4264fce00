"""`make_dataset` against the windows of its sentences."""

import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from w2vjax import UserError
from w2vjax.pipeline import make_dataset

# A word is its own position in the corpus, and a sentence has ten words.
SENTENCES = np.arange(2000).reshape(-1, 10).tolist()
EVERY_WORD = {"min_count": 1, "subsample": 0, "window": 3}


def read_examples(dataset):
    batches = list(dataset.as_numpy_iterator())
    return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}


def test_skipgram_batches_have_shuffled_pairs_of_drawn_windows():
    dataset = make_dataset(SENTENCES, batch_size=64, negatives=2, epochs=5, **EVERY_WORD)
    specs = {name: (x.shape.as_list(), x.dtype.name) for name, x in dataset.element_spec.items()}
    assert specs == {"center": ([64], "int32"), "context": ([64], "int32")} | {
        "negatives": ([64, 2], "int32")
    }
    examples, positions = read_examples(dataset), np.array(dataset.words, int)
    centers, contexts = positions[examples["center"]], positions[examples["context"]]
    assert np.array_equal(centers // 10, contexts // 10)
    expected = {x: 5 * 200 * (10 - abs(x)) * (4 - abs(x)) / 3 for x in (-3, -2, -1, 1, 2, 3)}
    assert Counter((contexts - centers).tolist()) == pytest.approx(expected, rel=0.06)
    assert abs(np.corrcoef(centers[1:], centers[:-1])[0, 1]) < 0.05


def test_cbow_mask_selects_a_window_within_the_sentence():
    dataset = make_dataset(SENTENCES, "cbow", batch_size=100, **EVERY_WORD)
    examples, positions = read_examples(dataset), np.array(dataset.words, int)
    centers, mask = positions[examples["center"], None], examples["mask"].astype(bool)
    assert len(np.unique(centers)) == len(centers) >= 1900
    offsets = np.array([-3, -2, -1, 1, 2, 3])
    assert np.array_equal(positions[examples["context"]][mask], (centers + offsets)[mask])
    assert ((centers + offsets) // 10 == centers // 10)[mask].all()
    assert not examples["context"][~mask].any()
    inner = mask[abs(centers[:, 0] % 10 - 4.5) < 2]
    np.testing.assert_allclose(inner.mean(axis=0), (4 - abs(offsets)) / 3, atol=0.06)


def test_processes_divide_the_examples_into_equal_shards():
    def read_pairs(**options):
        examples = read_examples(make_dataset(SENTENCES, batch_size=4, **EVERY_WORD, **options))
        return list(
            zip(examples["center"], examples["context"], examples["negatives"][:, 0], strict=True)
        )

    whole = read_pairs()
    assert whole == read_pairs() != read_pairs(seed=1)
    first, second = (read_pairs(process_index=index, process_count=2) for index in range(2))
    assert len(first) == len(second) >= len(whole) / 2 - 4
    shared = {pair[:2] for pair in first + second}
    assert len(shared) == 2 * len(first)
    assert len(shared - {pair[:2] for pair in whole}) < 4


def test_options_set_the_vocabulary_subsampling_and_noise():
    tokens = np.random.default_rng(0).permutation(["A"] * 16_000 + ["b"] * 4000 + ["c"] * 10)
    options = {"max_vocab": 2, "subsample": 0.2, "noise_exponent": -0.5, "tokenizer": "whitespace"}
    dataset = make_dataset([" ".join(tokens)], "cbow", batch_size=50, **options)
    assert (dataset.words, dataset.counts.tolist()) == (["A", "b"], [16_000, 4000])
    examples = read_examples(dataset)
    np.testing.assert_allclose(np.bincount(examples["center"]), [12_000, 4000], rtol=0.03)
    assert examples["negatives"].mean() == pytest.approx(2 / 3, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "glove"}, "model must be 'skipgram' or 'cbow'"),
        ({"batch_size": 0}, "batch_size must be an integer of at least 1"),
        ({"process_index": 2, "process_count": 2}, "process_index must be an integer from 0 to 1"),
        ({"window": 0}, "--window must be"),
        ({"dim": 10}, "there is no option 'dim'"),
        ({"batch_size": 100_000}, "fewer examples than batch_size=100000"),
    ],
)
def test_invalid_arguments_are_rejected(options, message):
    with pytest.raises(UserError, match=message):
        make_dataset(SENTENCES, **EVERY_WORD | options)


def test_host_modules_do_not_import_jax():
    code = "import sys, w2vjax.pipeline.spans; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
