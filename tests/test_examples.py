"""The examples and notebooks run, at a small size."""

import nbformat
import pytest
from helpers import ROOT, run_example
from nbclient import NotebookClient

import mate_like as mate

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("team", ["camera", "target"])
def test_training_writes_an_agent_at_exactly_that_path(team, tmp_path):
    run_example(f"train_{team}s", "--seconds", 1, "--seed", 1, "--out", "my agent", cwd=tmp_path)
    assert team == mate.load_agent(tmp_path / "my agent").TEAM


def test_self_play_plots_its_table(tmp_path):
    run_example("self_play", "--rounds", 2, "--seconds", 0.3, "--episodes", 2, cwd=tmp_path)
    assert (tmp_path / "payoffs.png").read_bytes().startswith(b"\x89PNG")


def test_the_quickstart_runs(tmp_path):
    assert "coverage after" in run_example("quickstart_sb3", "--steps", 1, cwd=tmp_path)


def test_mappo_runs(tmp_path):
    assert "iteration 1" in run_example(
        "mappo_torchrl", "--iterations", 2, "--worlds", 4, cwd=tmp_path
    )


@pytest.mark.parametrize(
    "path", sorted((ROOT / "examples").glob("*.ipynb")), ids=lambda path: path.stem
)
def test_a_notebook_runs_and_shows_pictures(path, tmp_path, monkeypatch):
    monkeypatch.setenv("QUICK", "1")
    notebook = nbformat.read(path, as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    kinds = {
        kind
        for cell in notebook.cells
        for out in cell.get("outputs", [])
        for kind in out.get("data", {})
    }
    assert {"image/png", "image/gif"} <= kinds
