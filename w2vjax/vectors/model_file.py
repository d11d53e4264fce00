"""w2vjax's own format: one safetensors file that stores any keys and is opened memory-mapped."""

import json
from collections.abc import Mapping
from contextlib import AbstractContextManager
from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import save_file

from w2vjax.errors import UserError, translate_errors
from w2vjax.io.atomic import write_atomically
from w2vjax.io.compression import map_bytes
from w2vjax.vectors.keyed_vectors import Vectors
from w2vjax.vectors.subwords import Subwords

MODEL_FILE = "model.safetensors"
# The only metadata entry: safetensors writes several in a nondeterministic order.
VERSION_KEY, VERSION = "w2vjax_format", "1"
RESERVED_NAMES = frozenset(
    {"keys", "vectors", "counts", "text_rules", "ngram_vectors", "ngram_lengths", "ngram_buckets"}
    | {"document_keys", "document_vectors", "context_keys", "context_vectors", "context_counts"}
)
_CORRUPTION_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


def save_model(vectors: Vectors, path: str | Path, tables: Mapping[str, np.ndarray] = {}) -> None:
    """Write vectors atomically in w2vjax's own format.

    Args:
        vectors: The vectors, with their counts, n-grams, documents, contexts and text rules.
        path: The file to write.
        tables: Additional named arrays, which `load_tables` returns.

    Raises:
        UserError: The format reserves a name in `tables`.
        OSError: The file cannot be written.
    """
    if reserved := RESERVED_NAMES & tables.keys():
        raise UserError(f"a table cannot be named {min(reserved)!r}: the format reserves that name")
    arrays = {**tables, "keys": _encode_json(vectors.index_to_key), "vectors": vectors.vectors}
    if vectors.text_rules:
        arrays["text_rules"] = _encode_json(vectors.text_rules)
    if vectors.counts is not None:
        arrays["counts"] = vectors.counts
    if subwords := vectors.subwords:
        arrays["ngram_vectors"] = subwords.table
        arrays["ngram_lengths"] = np.array([subwords.min_n, subwords.max_n], np.int64)
        if subwords.used is not None:
            arrays["ngram_buckets"] = np.append(subwords.used, subwords.hashing[2])
    if documents := vectors.documents:
        arrays["document_keys"] = _encode_json(documents.index_to_key)
        arrays["document_vectors"] = documents.vectors
    if contexts := vectors.contexts:
        arrays["context_keys"] = _encode_json(contexts.index_to_key)
        arrays["context_vectors"] = contexts.vectors
        if contexts.counts is not None:
            arrays["context_counts"] = contexts.counts
    # safetensors writes an array's buffer and ignores its strides.
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with write_atomically(Path(path)) as temporary_path:
        # safetensors creates files that only their owner can read; touch() follows the umask.
        temporary_path.touch()
        mode = temporary_path.stat().st_mode
        try:
            save_file(arrays, temporary_path, {VERSION_KEY: VERSION})
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error
        temporary_path.chmod(mode)


def read_model(path: Path, limit: int | None) -> Vectors:
    """Return the first `limit` vectors of the model file `path`, memory-mapped."""
    arrays = _map_arrays(path)
    with _translate_corruption(path):
        try:
            return _build_vectors(arrays, limit)
        except UserError as error:
            raise ValueError(error) from error


def load_tables(path: str | Path) -> dict[str, np.ndarray]:
    """Return the additional tables of a run directory or model file, memory-mapped, by name.

    Raises:
        UserError: `path` has no model file, or the file is corrupt.
    """
    arrays = _map_arrays(find_vector_file(Path(path)))
    return {name: array for name, array in arrays.items() if name not in RESERVED_NAMES}


def find_vector_file(path: Path) -> Path:
    """Return `path` if it is a file, or a run directory's model file. Else raise `UserError`."""
    if path.is_file():
        return path
    if (path / MODEL_FILE).is_file():
        return path / MODEL_FILE
    if (path / "config.json").is_file():
        raise UserError(f"{path}: this run has not finished; rerun its train command")
    if path.is_dir():
        raise UserError(f"{path}: not a run directory (no {MODEL_FILE}); name a vector file in it")
    cause = "not a regular file" if path.exists() else "no such file or directory"
    raise UserError(f"{path}: {cause}")


def _build_vectors(arrays: dict[str, np.ndarray], limit: int | None) -> Vectors:
    counts = arrays["counts"][:limit] if "counts" in arrays else None
    subwords = None
    if "ngram_vectors" in arrays:
        min_n, max_n = arrays["ngram_lengths"].tolist()
        stored = arrays.get("ngram_buckets")
        buckets, used = (None, None) if stored is None else (int(stored[-1]), stored[:-1])
        subwords = Subwords(arrays["ngram_vectors"], min_n, max_n, buckets, used)
    keys = json.loads(arrays["keys"].tobytes())
    vectors = Vectors(keys[:limit], arrays["vectors"][:limit], counts, subwords)
    if "text_rules" in arrays:
        vectors.text_rules = dict(json.loads(arrays["text_rules"].tobytes()))
    if "document_keys" in arrays:
        document_keys = json.loads(arrays["document_keys"].tobytes())
        vectors.documents = Vectors(document_keys, arrays["document_vectors"])
    if "context_keys" in arrays:
        keys, counts = json.loads(arrays["context_keys"].tobytes()), arrays.get("context_counts")
        vectors.contexts = Vectors(keys, arrays["context_vectors"], counts)
        vectors.contexts.text_rules = vectors.text_rules
    return vectors


def _encode_json(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value, separators=(",", ":")).encode(), np.uint8)


def _translate_corruption(path: Path) -> AbstractContextManager[None]:
    return translate_errors(
        lambda reason: f"{path}: the file is truncated or corrupt ({reason}); copy it again",
        _CORRUPTION_ERRORS,
    )


def _map_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return views of the tensors in `path`. The safetensors library would copy each."""
    data = map_bytes(path)
    header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
    with _translate_corruption(path):
        header = json.loads(data[8:header_end].tobytes())
        version = header.pop("__metadata__", {}).get(VERSION_KEY)
        if version == VERSION:
            return {name: _view_array(data[header_end:], **entry) for name, entry in header.items()}
    if version is None:
        raise UserError(f"{path}: a safetensors file that w2vjax did not write; it has no keys")
    raise UserError(f"{path}: format version {version} is newer than this w2vjax; upgrade it")


def _view_array(
    data: np.ndarray, dtype: str, shape: list[int], data_offsets: list[int]
) -> np.ndarray:
    if dtype == "BF16":  # NumPy has no such type; its bits are the upper half of a float32.
        return (_view_array(data, "U16", shape, data_offsets).astype("u4") << 16).view("f4")
    type_code = "?" if dtype == "BOOL" else f"<{dtype[0].lower()}{int(dtype[1:]) // 8}"
    return data[slice(*data_offsets)].view(type_code).reshape(shape)
