"""Installs the package as a stranger would. `make test-install` runs this file."""

import json
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STEP = """
import gymnasium as gym
env = gym.make("mate_like:MATE-MultiCamera-v0")
env.reset(seed=0)
print(env.step(0 * env.action_space.low)[0].sum())
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def wheel(folder):
    run(sys.executable, "-m", "build", "--outdir", folder, ROOT)  # the sdist, and a wheel from it
    (built,) = folder.glob("*.whl")
    installed = {name.split("/")[0] for name in zipfile.ZipFile(built).namelist()}
    assert {name for name in installed if not name.endswith(".dist-info")} == {"mate_like"}
    return built


def git_url(folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.timeout(900)
@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_install_plays_in_process_and_over_grpc(source, tmp_path):
    venv.create(tmp_path / "env", with_pip=True)
    scripts = tmp_path / "env" / "bin"
    run(scripts / "pip", "install", "-q", source(tmp_path))
    evaluate = scripts / "mate-like", "evaluate", "--episodes", "2", "--json", "--simulator"
    local, remote = (json.loads(run(*evaluate, way, cwd=tmp_path)) for way in ("local", "grpc"))
    assert local["episodes"] == remote["episodes"]
    assert float(run(scripts / "python", "-c", STEP, cwd=tmp_path)) != 0
