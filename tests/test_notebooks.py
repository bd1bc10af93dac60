"""The notebooks hold their outputs, as `make notebooks` stores them."""

import re

import nbformat
import pytest
from helpers import ROOT

TRACES = re.compile(r"(?<![\w/])/\w+/\w|~/|[A-Z]:\\|https?://|site-packages|warning", re.IGNORECASE)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_a_notebook_stores_pictures_and_no_trace_of_a_machine(path):
    assert path.stat().st_size <= 500_000
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.keys() == {"kernelspec", "language_info"}
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in cells] == list(range(1, len(cells) + 1))
    assert not any(cell.metadata for cell in cells)

    outputs = [output for cell in cells for output in cell.outputs]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    for output in outputs:
        assert output.output_type != "error"
        assert output.get("name") != "stderr"
        data = output.get("data", {})
        assert "image/gif" not in data or "image/png" in data  # a git browser may show no GIF
        texts = [text for kind, text in data.items() if not kind.startswith("image/")]
        assert not TRACES.search("\n".join([output.get("text", ""), *texts]))
