import importlib.util
import logging
import os
import subprocess
import sys

import numpy as np
import pytest

os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "8"

TOPIC_COUNT, TOPIC_WORD_COUNT = 8, 25


def pytest_runtest_setup(item):
    if item.get_closest_marker("gensim") and not importlib.util.find_spec("gensim"):
        pytest.skip("needs gensim: run python tests/install_gensim.py")


@pytest.fixture(scope="session", autouse=True)
def _compilation_cache(tmp_path_factory):
    """Many tests, and the processes that they start, compile the same small programs."""
    root = tmp_path_factory.getbasetemp()
    settings = {
        "jax_compilation_cache_dir": str(root / "compiled"),
        "jax_persistent_cache_min_compile_time_secs": 0,
    }
    os.environ |= {name.upper(): str(value) for name, value in settings.items()}
    if "jax" in sys.modules:
        for name, value in settings.items():
            sys.modules["jax"].config.update(name, value)


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    """A file of 24,000 tokens, sorted by topic. A sentence has only its topic's words, `t3w7`."""
    random = np.random.default_rng(0)
    path = tmp_path_factory.mktemp("topics") / "topics.txt"
    weights = 1 / np.arange(2, TOPIC_WORD_COUNT + 2)
    lines = [
        " ".join(f"t{topic}w{word}" for word in sentence)
        for topic in range(TOPIC_COUNT)
        for sentence in random.choice(TOPIC_WORD_COUNT, (300, 10), p=weights / weights.sum())
    ]
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture(scope="session")
def purity():
    """A function that gives the fraction of each word's five neighbors that share its topic."""

    def measure_purity(vectors):
        matches = [
            neighbor[:2] == word[:2]
            for word in vectors.index_to_key
            for neighbor, _ in vectors.most_similar(word, topn=5)
        ]
        return np.mean(matches)

    return measure_purity


@pytest.fixture
def launch():
    """A function that starts `w2vjax` in a process. Any that a test leaves running is killed."""
    processes = []

    def start_process(*arguments, devices=2, **popen_options):
        process = subprocess.Popen(
            [sys.executable, "-m", "w2vjax", *map(str, arguments)],
            env=os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **popen_options,
        )
        processes.append(process)
        return process

    yield start_process
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(autouse=True)
def _reset_logging():
    """The command line configures the package's logger, which would hide records from `caplog`."""
    yield
    log = logging.getLogger("w2vjax")
    log.handlers, log.propagate = [], True
    log.setLevel(logging.NOTSET)
