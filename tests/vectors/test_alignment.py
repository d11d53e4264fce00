import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes

from w2vjax.errors import UserError
from w2vjax.evaluation import read_dictionary
from w2vjax.evaluation.translation import hold_out, precision
from w2vjax.vectors import Vectors, align, load
from w2vjax.vectors.subwords import Subwords

RNG = np.random.default_rng(0)
SOURCE = Vectors([f"w{i}" for i in range(200)], RNG.normal(size=(200, 10)))
ROTATION = np.linalg.qr(RNG.normal(size=(10, 10)))[0]
PAIRS = [(word, f"{word}-it") for word in SOURCE]
GENSIM_FILE = "{}.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt"


def make_target(matrix):
    return Vectors([word for _, word in PAIRS][::-1], matrix[::-1])


def test_align_procrustes_matches_scipy():
    target = make_target(SOURCE.vectors @ ROTATION + RNG.normal(size=(200, 10)))
    expected, _ = orthogonal_procrustes(
        SOURCE.get_normed_vectors(), target.get_normed_vectors()[::-1]
    )
    fitted = align(SOURCE, target, [*PAIRS, ("w1", "unknown"), PAIRS[0]])
    np.testing.assert_allclose(fitted.matrix, expected, atol=1e-5)
    assert fitted.mapped().similarity("w1", "w2") == pytest.approx(
        SOURCE.similarity("w1", "w2"), abs=1e-5
    )


@pytest.mark.gensim
def test_align_least_squares_matches_gensim(caplog, get_gensim_file):
    from gensim.models import KeyedVectors, TranslationMatrix

    paths = [get_gensim_file(GENSIM_FILE.format(language)) for language in ("EN", "IT")]
    pairs = read_dictionary(get_gensim_file("OPUS_en_it_europarl_train_one2ten.txt"))[:14]
    expected = TranslationMatrix(*map(KeyedVectors.load_word2vec_format, paths), word_pairs=pairs)
    actual = align(*map(load, paths), pairs, method="least-squares")
    np.testing.assert_allclose(actual.matrix, expected.translation_matrix, atol=1e-4)
    assert actual.translate(["five"])[0][0][0] == "cinque"
    assert "14 pairs are too few" in caplog.text


@pytest.mark.parametrize("method", ["procrustes", "least-squares"])
def test_align_translates_into_more_dimensions(method):
    target = make_target(np.pad(SOURCE.vectors @ ROTATION, ((0, 0), (0, 3))))
    train_pairs, test_pairs = hold_out([(a.upper(), b) for a, b in PAIRS], 0.25)
    score = precision(align(SOURCE, target, train_pairs, method=method), test_pairs)[1]
    assert (len(train_pairs), score.correct, score.covered) == (150, 50, 50)


def test_precision_excludes_fitted_words():
    fitted = align(SOURCE, make_target(SOURCE.vectors @ ROTATION), PAIRS[:100])
    third_translation = fitted.translate(["w151"])[0][2][0]
    test_pairs = [
        PAIRS[0],
        ("w150", "w0-it"),
        PAIRS[150],
        ("w151", third_translation),
        ("w152", "x"),
        ("x", "w1-it"),
    ]
    scores = precision(fitted, test_pairs)
    assert [(s.correct, s.covered, s.total) for s in scores.values()] == [
        (1, 2, 5),
        (2, 2, 5),
        (2, 2, 5),
    ]


def test_hold_out_groups_translations_by_word():
    train_pairs, test_pairs = hold_out(PAIRS + [(a.upper(), "other") for a, _ in PAIRS], 0.5)
    assert len(train_pairs) == len(test_pairs) == 200
    assert not {a.lower() for a, _ in train_pairs} & {a.lower() for a, _ in test_pairs}


def test_moved_sorts_by_ascending_cosine():
    target_matrix = SOURCE.vectors @ ROTATION
    target_matrix[7], target_matrix[90] = -target_matrix[7], target_matrix[91]
    moved = align(SOURCE, Vectors(SOURCE, target_matrix)).moved()
    assert [word for word, _ in moved[:2]] == ["w7", "w90"]
    assert moved[2][1] > 0.99


def test_align_rejects_disjoint_vocabularies():
    with pytest.raises(UserError, match="--dictionary"):
        align(SOURCE, make_target(SOURCE.vectors))
    with pytest.raises(UserError, match="none of the 200 pairs"):
        align(make_target(SOURCE.vectors), SOURCE, PAIRS)


def test_mapped_keeps_ngrams_documents_and_text_rules():
    source = SOURCE.replaced(subwords=Subwords(SOURCE.vectors[:50], 2, 3), documents=SOURCE)
    source.text_rules = {"tokenizer": "whitespace"}
    mapped = align(source, make_target(SOURCE.vectors @ ROTATION), PAIRS).mapped()
    np.testing.assert_allclose(mapped["unseen"], source["unseen"] @ ROTATION, atol=1e-5)
    np.testing.assert_allclose(mapped.documents["w1"], source["w1"] @ ROTATION, atol=1e-5)
    assert mapped.text_rules == source.text_rules


def test_align_accepts_integer_keys():
    source = Vectors(range(200), SOURCE.vectors)
    target = Vectors(range(1000, 1200), SOURCE.vectors @ ROTATION)
    fitted = align(source, target, [(key, key + 1000) for key in range(100)])
    assert fitted.translate([150], topn=1) == [[("1150", pytest.approx(1))]]
