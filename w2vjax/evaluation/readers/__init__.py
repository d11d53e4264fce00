"""Readers of benchmarks and dictionaries, as authors publish them and spreadsheets save them."""
