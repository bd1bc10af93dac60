"""Options that could have no effect are refused."""

import numpy as np
import pytest
from helpers import run_cli

import mate_like as mate


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: mate.make(ca_file="ca.pem"), "grpcs"),
        (lambda: mate.make(simulator="grpc://127.0.0.1:1", ca_file="ca.pem"), "grpcs"),
        (lambda: mate.make(pause_physics=False), "real time"),
        (lambda: next(mate.watch(render_mode="human")), "For a window"),
        (lambda: mate.PolicyAgent(np.copy, leave_behind=["FrameSkip"]), "give that too"),
        (lambda: mate.PolicyAgent(mate.Policy(), deterministic=False), "turn.deterministic"),
    ],
)
def test_in_python(call, cause):
    with pytest.raises(mate.ConfigError, match=cause):
        call()


def test_in_a_command():
    assert "no wrappers" in run_cli("evaluate", "--options", '{"wrappers": []}').stderr


@pytest.mark.parametrize("name", ["empty.gif", "empty.mp4"])
def test_a_video_of_nothing(name, tmp_path):
    with pytest.raises(mate.ConfigError, match="at least one picture"):
        mate.save_video([], tmp_path / name)
    assert not list(tmp_path.iterdir())
