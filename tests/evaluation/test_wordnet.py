"""The WordNet baseline, on the real data of Debian's wordnet-base and wordnet-sense-index."""

import json
import shutil
import sys
from pathlib import Path

import nltk
import pytest
from nltk.corpus.reader import WordNetCorpusReader
from nltk.corpus.util import LazyCorpusLoader

from w2vjax import UserError
from w2vjax.cli.main import main
from w2vjax.evaluation.wordnet import similarity

DEBIAN_DIRECTORY = Path("/usr/share/wordnet")
LEXICOGRAPHER_FILE_COUNT = 45


@pytest.fixture(scope="module")
def _wordnet_data(tmp_path_factory):
    if not (DEBIAN_DIRECTORY / "index.sense").exists():
        pytest.skip("needs the packages wordnet-base and wordnet-sense-index")
    root = tmp_path_factory.mktemp("nltk_data")
    directory = shutil.copytree(DEBIAN_DIRECTORY, root / "corpora" / "wordnet")
    # NLTK requires this list, which Debian omits. No similarity depends on its names.
    rows = (f"{number:02d}\tfile{number}\t0\n" for number in range(LEXICOGRAPHER_FILE_COUNT))
    (directory / "lexnames").write_text("".join(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(nltk.data, "path", [str(root)])
        yield


@pytest.mark.usefixtures("_wordnet_data")
def test_similarity_of_dog_and_cat_has_the_known_values():
    values = [similarity("Dogs", "cat", measure) for measure in ("path", "lch", "wup")]
    assert values == pytest.approx([0.2, 2.028, 0.857], abs=5e-4)
    assert similarity("dog", "qqq") is None
    assert similarity("happily", "gladly") is None


@pytest.mark.usefixtures("_wordnet_data")
def test_eval_compares_vectors_with_wordnet(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("v.txt").write_text("car 1 0\nautomobile -1 0\ndog 0 1\ncat 1 1\nidea 0 2\nqqq 1 2\n")
    Path("pairs").write_text("car automobile 9\ndog cat 6\ndog idea 1\ndog qqq 3\n")
    Path("questions").write_text("car automobile dog cat\n")
    files = ["--similarity", "pairs", "--analogies", "questions"]
    assert main(["eval", "v.txt", "--wordnet", "path", "wup", *files, "--json"]) == 0
    vectors, path, wup = json.loads(capsys.readouterr().out)
    assert (path["vectors"], wup["vectors"]) == ("WordNet path", "WordNet wup")
    assert vectors["analogy"]["questions"]["covered"] == 1
    shared = path["comparison"]["pairs"]
    assert [shared[key] for key in ("covered", "baseline", "score")] == pytest.approx([3, -1, 1])

    assert main(["eval", "--wordnet", "path", *files[2:]]) == 1
    assert "WordNet scores only word pairs" in capsys.readouterr().err


def test_missing_data_error_names_the_download_command(monkeypatch, capsys):
    unloaded_corpus = LazyCorpusLoader("wordnet", WordNetCorpusReader, None)
    monkeypatch.setitem(vars(sys.modules["nltk.corpus"]), "wordnet", unloaded_corpus)
    monkeypatch.setattr(nltk.data, "path", [])
    assert main(["eval", "--wordnet", "lch"]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert "python -m nltk.downloader wordnet" in line


def test_missing_nltk_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk.corpus", None)
    with pytest.raises(UserError, match=r"\[wordnet\]"):
        similarity("dog", "cat")
