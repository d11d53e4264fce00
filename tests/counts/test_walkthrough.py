"""The interactive examples in docs/baselines.md."""

import doctest
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "baselines.md"


def test_walkthrough_matches_documented_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(PAGE), module_relative=False, encoding="utf-8")
    assert results.attempted > 10
    assert not results.failed
