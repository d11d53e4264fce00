"""A SciPy sparse matrix with a label for each row and column."""

import json
import os
from dataclasses import dataclass
from pathlib import Path

from scipy import sparse

from w2vjax.io.atomic import write_atomically
from w2vjax.terminal import format_table

MAX_PRINTED_ROWS, MAX_PRINTED_COLUMNS = 20, 12


@dataclass(frozen=True, eq=False, repr=False)
class LabeledMatrix:
    """A sparse matrix with labels. `print` shows its first rows and columns as a table.

    Attributes:
        matrix: A SciPy CSR array.
        rows: The label of each row.
        columns: The label of each column.
    """

    matrix: sparse.csr_array
    rows: list[str]
    columns: list[str]

    def __repr__(self) -> str:
        return f"LabeledMatrix({self.describe_size()})"

    def __str__(self) -> str:
        preview = self.matrix[:MAX_PRINTED_ROWS, :MAX_PRINTED_COLUMNS].toarray()
        table = [["", *self.columns[:MAX_PRINTED_COLUMNS]]]
        for label, row in zip(self.rows, preview.tolist(), strict=False):
            table.append([label, *(f"{value:.2f}".removesuffix(".00") for value in row)])
        text = format_table(table, "<" + ">" * preview.shape[1])
        if preview.shape == self.matrix.shape:
            return text
        return f"{text}\n(truncated from {self.describe_size()})"

    def describe_size(self) -> str:
        """Return the numbers of rows, columns and stored values as text."""
        return f"{len(self.rows):,} rows, {len(self.columns):,} columns, {self.matrix.nnz:,} values"

    def transpose(self) -> LabeledMatrix:
        """Return a copy with rows and columns exchanged."""
        return LabeledMatrix(self.matrix.T.tocsr(), self.columns, self.rows)

    def save(self, directory: str | os.PathLike[str]) -> None:
        """Write `matrix.npz`, which `scipy.sparse.load_npz` reads, and `labels.json`.

        Args:
            directory: Created if it does not exist. Files of those two names are replaced.
        """
        Path(directory).mkdir(exist_ok=True)
        with (
            write_atomically(Path(directory, "matrix.npz")) as matrix_path,
            write_atomically(Path(directory, "labels.json")) as labels_path,
        ):
            sparse.save_npz(matrix_path, self.matrix, compressed=False)
            labels_path.write_text(json.dumps({"rows": self.rows, "columns": self.columns}))
