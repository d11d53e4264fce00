"""Speed and quality benchmarks. Run one with `python -m experiments.benchmarks.NAME`.

docs/benchmarks.md has the commands and their results.
"""
