"""fastText's .bin: settings, a dictionary, then a row for each word and each n-gram bucket."""

import re
import struct
from pathlib import Path

import numpy as np

from w2vjax import limits
from w2vjax.errors import UserError
from w2vjax.io.compression import map_bytes
from w2vjax.vectors.subwords import Subwords

MAGIC = b"\xba\x16\x4f\x2f"
# Early files have no magic number, and start with small int32 settings.
SIGNATURE = re.compile(re.escape(MAGIC) + rb"|(..\0\0){4}", re.DOTALL)
_LATEST_VERSION = 12
# From the settings: dim, model, buckets, min_n and max_n. From the dictionary: entries and words.
_HEADER = struct.Struct("<i24x4i12x2i12x")
_CLASSIFIER_MODEL = 3
_END_OF_LINE = b"</s>"
# A word, its count and its type.
_ENTRY = re.compile(rb"([^\0]*+)\0(.{8}).", re.DOTALL)
_MIN_ENTRY_BYTES = 10


def read_fasttext(
    path: Path, encoding: str, limit: int | None
) -> tuple[list[str], np.ndarray, np.ndarray, Subwords | None]:
    """Return up to `limit` keys, their vectors, their counts, and the n-grams.

    Undecodable bytes in a key become surrogates.
    """
    data = map_bytes(path).data
    corrupt_error = UserError(f"{path}: starts like fastText's .bin, but is truncated or corrupt")
    has_magic = data[:4] == MAGIC
    offset = 8 * has_magic + _HEADER.size
    if len(data) < offset:
        raise corrupt_error
    version = int.from_bytes(data[4:8], "little") if has_magic else 0
    if version > _LATEST_VERSION:
        raise UserError(f"{path}: fastText's format {version} is not known; use its .vec file")
    dim, model, buckets, min_n, max_n, entry_count, word_count = _HEADER.unpack_from(
        data, 8 * has_magic
    )
    if min(dim, word_count) < 1 or buckets < 0 or entry_count < word_count:
        raise corrupt_error
    if model == _CLASSIFIER_MODEL:
        raise UserError(f"{path}: a fastText classifier, not word vectors; use its .vec file")
    limits.check_shape(path, word_count, dim)
    limits.check_limit(
        path, max_n, limits.MAX_NGRAM_CHARACTERS, "characters in an n-gram", "use its .vec file"
    )

    offset += 8 * has_magic  # The size of an index that only quantized classifiers have.
    shape = (word_count + buckets, dim)
    matrix_bytes = 4 * shape[0] * dim
    if entry_count * _MIN_ENTRY_BYTES + matrix_bytes > len(data):
        raise corrupt_error
    raw_keys, count_bytes = [], bytearray()
    # Entries that start with __label__ follow the words, and have no vectors.
    for _ in range(entry_count):
        if not (entry := _ENTRY.match(data, offset)):
            raise corrupt_error
        raw_keys.append(entry[1])
        count_bytes += entry[2]
        offset = entry.end()

    offset += has_magic + 16  # Whether the matrix is quantized, and its shape.
    if (
        data[offset - 16 : offset] != struct.pack("<2q", *shape)
        or len(data) < offset + matrix_bytes
    ):
        raise corrupt_error
    table = np.ndarray(shape, "<f4", data, offset)
    raw_keys, word_rows = raw_keys[:word_count][:limit], table[:word_count][:limit]
    keys = [key.decode(encoding, "surrogateescape") for key in raw_keys]
    limits.check_keys(path, keys)
    counts = np.frombuffer(count_bytes, "<i8")[: len(keys)]
    if not buckets or max_n < max(min_n, 1):
        return keys, word_rows.copy(), counts, None
    subwords = Subwords(table[word_count:], min_n, max_n)
    with np.errstate(all="ignore"):  # The caller reports a row that is not finite.
        matrix = subwords.compose_vectors(keys, word_rows)
    # Since this version, the end-of-line token has no n-grams.
    if version == _LATEST_VERSION and _END_OF_LINE in raw_keys:
        row = raw_keys.index(_END_OF_LINE)
        matrix[row] = word_rows[row]
    return keys, matrix, counts, subwords
