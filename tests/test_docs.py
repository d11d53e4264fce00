"""The examples in the README and the manual run, a page at a time, on a small synthetic text."""

import contextlib
import json
import lzma
import re
import runpy
import shlex
import shutil
from pathlib import Path

import jax
import numpy as np
import pytest

import w2vjax
from w2vjax import corpus, downstream
from w2vjax.cli.main import COMMANDS, main
from w2vjax.config import to_flag
from w2vjax.config.user_options import OPTIONS
from w2vjax.evaluation import WordPairs, bundled
from w2vjax.sweeps import running, scoring
from w2vjax.sweeps.directory import write_result
from w2vjax.training.train import train
from w2vjax.vectors import save

ROOT = Path(__file__).parents[1]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SKIPPED_COMMANDS = re.compile("w2vjax demo|--wordnet")
"""They take long on any text, and have tests of their own."""
VECTOR_FILES = """glove.txt glove.6B.100d.txt glove.840B.300d.txt news.safetensors en.vec it.vec
    GoogleNews-vectors-negative300.bin GoogleNews-vectors-negative300.bin.gz"""


def iterate_examples(page):
    """Yield each Python block, and each w2vjax command as a list of words."""
    for language, block in BLOCK.findall(PAGES[page].read_text(encoding="utf-8")):
        if language == "python":
            yield block
            continue
        for command in re.split(r"\n|&&", block.replace("\\\n", "")):
            if command.strip().startswith("w2vjax ") and not SKIPPED_COMMANDS.search(command):
                yield shlex.split(command, comments=True)[1:]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """The files and runs that the examples name. They know every word that an example uses."""
    directory, random = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    example_text = " ".join(str(item) for page in PAGES for item in iterate_examples(page)).lower()
    benchmark_pairs = [item.pairs[:20] for item in bundled() if isinstance(item, WordPairs)]
    words = sorted(set(re.findall("[a-z]{2,}", example_text + str(benchmark_pairs).lower())))
    rows = random.permutation(words * 10).reshape(-1, 10)
    sentences = [" ".join(row) + "." for row in rows]
    texts = [" ".join(sentences[start::40]) for start in range(40)]

    def write_files(names, lines):
        for name in names.split():
            (directory / name).parent.mkdir(exist_ok=True)
            (directory / name).write_text("".join(line + "\n" for line in lines))

    write_files(
        "corpus.txt CORPUS.txt train.txt held-out.txt sentence.txt medical/a.txt", sentences
    )
    write_files("books/a.txt letters/1861-03-04.txt", sentences[::2])
    write_files("books/b.txt letters/1862-01-01.txt", sentences[1::2])
    write_files("reviews.csv", ["text,label", *(f"{x},{i % 2}" for i, x in enumerate(texts))])
    write_files("posts.tsv", ["body\ttopic", *(f"{x}\t{i % 2}" for i, x in enumerate(texts))])
    write_files(
        "my-pairs.csv SimVerb-3500.txt", [f"{x[0]} {x[1]} {i}" for i, x in enumerate(rows[:9])]
    )
    write_files("my-questions.txt questions-phrases.txt", [" ".join(row[:4]) for row in rows[:9]])
    write_files(
        "pairs.tsv", ["word\tcontext\tweight", *(f"{x[0]}\t{x[1]}\t1" for x in [*rows] * 5)]
    )
    write_files("en-it.txt", [f"{word} {word}" for word in words])
    speeches = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    (directory / "speeches.xz").write_bytes(lzma.compress(speeches.encode()))

    with contextlib.chdir(directory):
        corpus.prepare("books", "prepared")
    vectors = w2vjax.train(directory / "corpus.txt", directory / "runs/wiki", model="svd", dim=16)
    for name in ("other", "early", "late"):
        shutil.copytree(directory / "runs/wiki", directory / "runs" / name)
    for name in VECTOR_FILES.split():
        save(vectors, directory / name)
    return directory


@pytest.fixture
def _disable_optimizations():
    """On so little text, compiling takes most of a run's time."""
    before = jax.config.read("jax_disable_most_optimizations")
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", before)


@pytest.fixture
def _shorten_runs(files, monkeypatch):
    """Runs take one epoch, and neither sweeps nor `downstream` train anything."""

    def train_briefly(corpus=None, out=None, **options):
        if options.get("model") != "svd":
            options |= {"epochs": 1, "replicas": 1, "reader": "direct"}
        return train(corpus, out, **options)

    def run_tasks(tasks, *_):
        wiki = files / "runs/wiki"
        result = scoring.score_vectors(w2vjax.load(wiki)) | scoring.read_speed(wiki, 1)
        for task in tasks:
            write_result(task.path, result)
            shutil.copy(wiki / "model.safetensors", task.path)

    def compare_briefly(*arguments, **options):
        return downstream.compare_representations(
            *arguments, **options | {"representations": ["tfidf"]}
        )

    monkeypatch.setitem(vars(w2vjax), "train", train_briefly)
    monkeypatch.setattr(running, "run_tasks", run_tasks)
    monkeypatch.setattr("w2vjax.cli.downstream.compare_representations", compare_briefly)
    monkeypatch.setattr(corpus, "STATE_OF_THE_UNION", files / "speeches.xz")


@pytest.mark.usefixtures("_shorten_runs", "_disable_optimizations")
@pytest.mark.parametrize("page", [page for page in PAGES if any(iterate_examples(page))])
def test_page_examples_run(page, files, tmp_path, monkeypatch):
    ignored = shutil.ignore_patterns(*["books"] * (page == "getting-started"))
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "home", ignore=ignored))
    names = {"w2vjax": w2vjax}
    for example in iterate_examples(page):
        if isinstance(example, list):
            assert main(example) == 0, shlex.join(example)
        elif module := re.match(r"# (\w+\.py)\n", example):
            Path(module[1]).write_text(example)
        else:
            exec(compile(example, f"an example in {PAGES[page].name}", "exec"), names)
    if page == "getting-started":
        assert "navy" in Path("books.html").read_text(encoding="utf-8")


def test_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "write_reference.py"))
    page = PAGES["reference"].read_text(encoding="utf-8")
    assert page == script["format_page"](), "run: python docs/write_reference.py"
    assert all(f"| `{to_flag(name)}` |" in page for name in OPTIONS)


def test_migration_guide_names_real_options_and_commands():
    page = PAGES["getting-started"].read_text(encoding="utf-8").partition("## Coming from")[2]
    flags = set(re.findall(r"--\w[\w-]*", page))
    assert len(flags) > 10
    assert flags <= {*map(to_flag, OPTIONS), "--out", "--candidates"}
    assert set(re.findall(r"`w2vjax ([\w-]+)", page)) <= set(COMMANDS)


@pytest.mark.parametrize("page", PAGES)
def test_page_links_resolve(page):
    prose = re.sub(r"(?s)```.*?```", "", PAGES[page].read_text(encoding="utf-8"))
    for name, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.exists()
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8").lower())
            assert anchor in [re.sub(r"[^\w-]", "", title.replace(" ", "-")) for title in titles]
