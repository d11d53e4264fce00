"""The maximum sizes of inputs, and the checks against them."""

from collections.abc import Iterable
from typing import IO

from w2vjax.errors import UserError

MAX_WORDS = 2_000_000_000
"""Distinct words in a corpus, and rows in a vector file. An id and its complement are int32."""
MAX_DIMENSION = 100_000
MAX_WINDOW, MAX_EPOCHS = 1000, 100_000
MAX_TOKEN_CHARACTERS = 1 << 24
"""The distance in a corpus from the start of one word to the start of the next."""
MAX_ROW_CHARACTERS = 1 << 27
"""A table's row, or a line that is a document. Each is read into memory in one piece."""
MAX_KEY_CHARACTERS = 100_000
"""A key in a word2vec, GloVe or fastText file."""
MAX_LINE_CHARACTERS = 1 << 22
"""A line of a vector file, a benchmark or a dictionary."""
MAX_NGRAM_CHARACTERS = 100
"""The longest n-gram that a fastText file may specify."""
MAX_COMPRESSION_RATIO, DECOMPRESSION_MARGIN_BYTES = 100, 1 << 26
"""A file that is decompressed into memory may grow by this factor, plus this margin."""
MAX_BENCHMARK_CHARACTERS, MAX_BENCHMARK_LINES = 100_000_000, 2_000_000
MAX_PLOTTED_WORDS = 10_000


def check_limit(name: object, size: int, max_size: int, unit: str, hint: str) -> None:
    """Raise `UserError` with `name` and `hint` if `size`, in `unit`, exceeds `max_size`."""
    if size > max_size:
        raise UserError(f"{name}: {size:,} {unit}, but the limit is {max_size:,}; {hint}")


def check_shape(path: object, row_count: int, dim: int) -> None:
    """Raise `UserError` if the header of `path` declares too many rows or dimensions."""
    hint = "check that this is a complete vector file"
    check_limit(path, row_count, MAX_WORDS, "rows", hint)
    check_limit(path, dim, MAX_DIMENSION, "dimensions", hint)


def check_keys(path: object, keys: Iterable[str]) -> None:
    """Raise `UserError` if one of `keys` is too long for a word2vec, GloVe or fastText file."""
    max_length = max(map(len, keys), default=0)
    hint = "only .safetensors holds any key"
    check_limit(path, max_length, MAX_KEY_CHARACTERS, "characters in a key", hint)


def read_line(stream: IO[str], max_length: int, name: object, hint: str) -> str:
    """Return the next line of `stream`, or raise `UserError` after `max_length` characters."""
    line = stream.readline(max_length + 1)
    if len(line) > max_length and not line.endswith("\n"):
        raise UserError(f"{name}: a line has more than {max_length:,} characters; {hint}")
    return line
