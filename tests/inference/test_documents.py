"""Doc2Vec: documents by name, similar documents, and inference."""

import contextlib
import json

import numpy as np
import pytest

import w2vjax
from w2vjax.cli.main import main
from w2vjax.corpus import prepare
from w2vjax.models.doc2vec import DocumentBatches
from w2vjax.pipeline.spans import PADDING


@pytest.fixture(scope="module", params=["dbow", "dm"])
def run(request, topics, tmp_path_factory):
    """Ten files on each topic, such as `t3-7.txt`."""
    directory, lines = tmp_path_factory.mktemp("documents"), topics.read_text().splitlines()
    for index in range(80):
        path = directory / f"t{index // 10}-{index % 10}.txt"
        path.write_text("\n".join(lines[30 * index :][: 3 * (1 + index % 10)]))
    options = {"dim": 16, "epochs": 20, "subsample": 0.01, "doc2vec": request.param}
    with contextlib.chdir(directory):
        w2vjax.train("*.txt", "run", model="doc2vec", reader="direct", **options)
    return directory / "run"


def test_doc2vec_clusters_documents_by_topic(run, purity):
    documents = w2vjax.load(run).documents
    assert documents.index_to_key[:2] == ["t0-0.txt", "t0-1.txt"]
    assert len(documents) == 80
    assert purity(documents) > 0.95


def test_infer_is_independent_of_the_batch(run, topics, caplog):
    lines = topics.read_text().splitlines()
    texts = [". ".join(lines[i + 290 :][: 1 + i % 7]) for i in range(0, 2400, 300)] * 9
    texts += [" ".join(lines[:70]).split(), "nothing known", ""]
    vectors, documents = w2vjax.infer(run, texts), w2vjax.load(run).documents
    actual = [documents.similar_by_vector(vector)[0][0][:2] for vector in vectors[:-2]]
    assert actual == [f"t{topic}" for topic in range(8)] * 9 + ["t0"]
    assert not vectors[-2:].any()
    assert "2 of 75 texts have no known word" in caplog.text
    assert np.array_equal(w2vjax.infer(run, texts[5::-1]), vectors[5::-1])


def test_documents_command_ranks_by_name_and_text(run, capsys):
    for query in (["--name", "t3-7.txt"], ["--text", "t3w0 t3w1 t3w2 t3w5 t3w9 t3w11"]):
        assert main(["documents", str(run), *query, "--topn", "3", "--json"]) == 0
        assert [item["document"][:2] for item in json.loads(capsys.readouterr().out)] == ["t3"] * 3
    assert main(["documents", str(run), "--name", "t3-7"]) == 1
    assert "t3-7.txt" in capsys.readouterr().err


def test_document_batches_label_each_token(tmp_path):
    corpus = prepare(["a " * 9, "", "b " * 5, "", "", "c", ""], tmp_path)
    batches = DocumentBatches(corpus, epochs=3, seed=0, span_count=2, span_tokens=4)
    tokens, labels = np.concatenate([batches(n) for n in range(len(batches))], axis=1)
    words = np.where(tokens < 0, ~tokens, tokens)[tokens != PADDING]
    assert labels[tokens != PADDING].tolist() == np.array([0, 2, 5])[words].tolist()
    assert len(words) == 3 * 15
