"""Explicit options, and `--config`."""

import json
import shutil

import numpy as np
import pytest

import w2vjax
from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.config import CorpusConfig, TrainConfig
from w2vjax.corpus import prepare
from w2vjax.models.registry import MODELS, get_model_class
from w2vjax.training.defaults import resolve_config
from w2vjax.training.zipf_corpus import ZipfCorpus
from w2vjax.vectors import Vectors, save


def read_options(run):
    return json.loads((run / "config.json").read_text())["options"]


@pytest.mark.parametrize("model", MODELS)
def test_resolve_config_leaves_nothing_to_choose(model):
    user_config, corpus = TrainConfig(model=model), ZipfCorpus(10**7, 1000)
    config = resolve_config(user_config, corpus, 2, "cpu")
    optional_names = {"preset", "start_from", "max_contexts"}
    names = get_model_class(model).defaults(user_config).keys() - optional_names
    assert names <= config.explicit.keys()
    assert resolve_config(config, ZipfCorpus(10**9, 1000), 8, "gpu") == config


def test_explicit_default_dim_conflicts_with_a_warm_start(topics, tmp_path, capsys):
    save(Vectors(["t0w0"], np.ones((1, 8))), start := tmp_path / "8d.vec")
    command = ["train", str(topics), "--out", str(tmp_path / "run"), "--start-from", str(start)]
    assert main([*command, "--dim", "100"]) == 1
    assert "has --dim 8, not 100" in capsys.readouterr().err


def test_explicit_default_tokenizer_conflicts_with_a_prepared_corpus(topics, tmp_path, capsys):
    prepared = prepare(topics, tmp_path / "prepared", CorpusConfig(tokenizer="whitespace"))
    command = ["train", prepared.name, "--out", str(tmp_path / "run"), "--tokenizer", "text"]
    assert main(command) == 1
    assert "--tokenizer whitespace, not text" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "svd", "evaluations": 0}, "--evaluations has no effect on --model svd"),
        ({"schedule": "constant", "final_learning_rate": 0}, "no effect on .* --schedule constant"),
        ({"optimizer": "adam", "first_accumulator": 3}, "no effect on .* --optimizer adam"),
        ({"phrase_min_count": 5}, "--phrase-min-count has no effect without --phrases"),
        ({"optimizer": "adamw"}, "--optimizer must be adagrad, sgd, adam or module:function"),
        ({"dim": True}, "--dim must be an integer"),
        ({"vector_size": 100}, "vector_size is gensim's keyword: in w2vjax, use dim"),
        ({"sg": 1}, "use model='skipgram'"),
    ],
    ids=str,
)
def test_option_without_effect_is_rejected(topics, options, message):
    with pytest.raises(UserError, match=message):
        w2vjax.train(topics, **options)


def test_recorded_config_repeats_the_run(topics, tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    w2vjax.train(topics, first, dim=16, epochs=2, replicas=2, max_tokens=20_000, phrases=1)
    assert main(["train", "--config", str(first / "config.json"), "--out", str(second)]) == 0
    assert read_options(second) == read_options(first)
    assert (second / "vectors.bin").read_bytes() == (first / "vectors.bin").read_bytes()

    w2vjax.train(out=tmp_path / "adam", config=first / "config.json", optimizer="adam")
    options = read_options(tmp_path / "adam")
    assert (options["learning_rate"], options["dim"], options["phrases"]) == (0.01, 16, 1)

    shutil.rmtree(first / "corpus")
    with pytest.raises(UserError, match="is not the corpus of --config"):
        w2vjax.train(config=first / "config.json")


def test_flags_override_a_toml_config(topics, tmp_path):
    shutil.copy(topics, tmp_path / "text.txt")
    config = tmp_path / "run.toml"
    content = 'corpus = "text.txt"\r\nmodel = "svd"\r\ndim = 8\r\nmax-vocab = 50\r\nwindow = 2'
    config.write_text(content, encoding="utf-8-sig")
    flags = ["--dim", "4", "--max-vocab", "None"]
    assert main(["train", "--config", str(config), "--out", str(tmp_path / "run"), *flags]) == 0
    options = read_options(tmp_path / "run")
    assert [options[name] for name in ("model", "dim", "max_vocab", "window")] == [
        "svd",
        4,
        None,
        2,
    ]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.toml", "dim: 8", "cannot read --config"),
        ("a.toml", "[training]\ndim = 8", "--training must be"),
        ("a.toml", "dimension = 8", "there is no option 'dimension'"),
        ("a.toml", "dim = 8", "name a corpus"),
        ("a.json", '{"dim": 8}', "give TOML, or a run's config.json"),
    ],
)
def test_invalid_config_file_is_rejected(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(UserError, match=message):
        w2vjax.train(config=tmp_path / name)


def test_empty_out_is_rejected(topics, capsys):
    assert main(["train", str(topics), "--out", ""]) == 1
    assert "--out is empty" in capsys.readouterr().err
