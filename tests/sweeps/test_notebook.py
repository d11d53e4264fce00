"""The example notebook runs in a Jupyter kernel."""

import base64
import re
from pathlib import Path

import nbformat
from nbclient import NotebookClient

NOTEBOOK = Path(__file__).parents[2] / "examples" / "ablation.ipynb"


def test_notebook_sweeps_own_loss_and_displays_results(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    NotebookClient(notebook, timeout=300).execute(cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    neighbors, report, figure = (x.data for x in outputs if x.output_type == "execute_result")

    assert neighbors["text/plain"].count("('") == 5
    assert len(report["text/plain"]) < 100
    header, *rows = (
        re.sub("<.*?>", "\t", row).split("\t")
        for row in re.findall("<tr>(.*?)</tr>", report["text/html"].partition("</table>")[0])
    )
    columns = [list(filter(None, row)) for row in (header, *rows)]
    table = {title: values for title, *values in zip(*columns, strict=True)}
    assert (table["margin"], table["Seeds"]) == (["0.5", "2"], ["2", "2"])
    assert len(set(table["anisotropy"])) == 2
    assert all("±" in cell for cell in table["anisotropy"])
    assert base64.b64decode(figure["image/png"]).startswith(b"\x89PNG")
    assert [path.name for path in tmp_path.iterdir()] == ["ipython"]
