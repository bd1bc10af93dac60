"""The code in the docs runs, and their links lead somewhere."""

import re

import pytest
from helpers import ROOT

pytestmark = pytest.mark.slow

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run.*-->\n)?```python\n((?:.*\n)*?)```")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_code_runs_and_its_links_hold(page, tmp_path, monkeypatch):
    text = page.read_text()
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "docs"}
    for skipped, code in BLOCK.findall(text):
        compiled = compile(code, page.name, "exec")
        if not skipped:
            exec(compiled, namespace)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []
