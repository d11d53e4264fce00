"""`w2vjax convert`."""

from pathlib import Path

from w2vjax.cli.files import VECTOR_FILE_DEFAULTS, VectorFileOptions, check_output
from w2vjax.vectors import save
from w2vjax.vectors.saving import Format, choose_format


def convert(
    vectors: Path,
    out: Path,
    /,
    format: Format | None = None,
    spaces_as: str | None = None,
    overwrite: bool = False,
    file_options: VectorFileOptions = VECTOR_FILE_DEFAULTS,
) -> None:
    """Write vectors in another format.

    Args:
        vectors: A run directory or a vector file.
        out: The file to write: .safetensors (w2vjax's own format), .bin (word2vec binary), or .vec
            or .txt (word2vec text). Add .gz, .bz2, .xz or .zst to compress.
        format: The format, whatever the suffix. `projector` writes a directory for TensorBoard.
        spaces_as: Replace each space in a key with this, such as _ for GloVe's ". . .".
        overwrite: Replace the output if it exists.
    """
    format = choose_format(out, format)
    check_output(out, overwrite, directory=format == "projector")
    loaded = file_options.load(vectors)
    if spaces_as is not None:
        loaded = loaded.replaced(index_to_key=[key.replace(" ", spaces_as) for key in loaded])
    save(loaded, out, format)
    print(f"{out}: {len(loaded):,} words, {loaded.vector_size} dimensions, {format} format")
    extras = {
        "n-grams": loaded.subwords,
        "documents": loaded.documents,
        "contexts": loaded.contexts,
    }
    if format != "w2vjax" and (omitted := [name for name, value in extras.items() if value]):
        print(f"Only .safetensors would also store the vectors of the {' and the '.join(omitted)}.")
