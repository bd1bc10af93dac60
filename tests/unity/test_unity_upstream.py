"""Our player and demos against the real ML-Agents. `make test-unity` sets that up."""

import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import ROOT, assert_same, rollout, run_cli
from image_player import stacked
from unity_helpers import executable, free_port

import mate_like as mate

UPSTREAM = Path(os.getenv("MLAGENTS", "")).absolute()
pytestmark = pytest.mark.skipif("MLAGENTS" not in os.environ, reason="see `make test-unity`")
RELEASES = pytest.mark.parametrize("release", ["1.1.0", "0.30"])
SEED = 1 << 20  # what the player makes of the trainer's seed 1


def upstream(folder, task, *arguments, release="1.1.0"):
    env = {**os.environ, "PYTHONPATH": str(UPSTREAM / "old") if release == "0.30" else ""}
    command = [
        UPSTREAM / "bin" / "python",
        ROOT / "tests" / "upstream.py",
        task,
        folder / "out",
        *map(str, arguments),
    ]
    subprocess.run(command, env=env, check=True, timeout=120)
    return pickle.loads((folder / "out").read_bytes())


@RELEASES
def test_upstream_decodes_our_vectors(tmp_path, release):
    options = "--options", '{"max_episode_steps": 3}'
    player = executable(
        tmp_path / "player", "-m", "mate_like", "unity-player", "MATE-4v8-9-v0", *options
    )
    history, statistics = upstream(tmp_path, "step_player", player, free_port(), release=release)
    local = mate.make_vec(
        "MATE-4v8-9-v0",
        2,
        wrappers=[mate.RescaledAction],
        max_episode_steps=3,
        autoreset_mode="SameStep",
    )
    local.set_parameters({"camera.max_sight_range": (1000, 1200)})
    steps = rollout(local, [(np.full((2, 4, 2), 0.5), np.full((2, 8, 2), 0.5))] * 4, SEED)
    for number, (theirs, ours) in enumerate(zip(history, steps, strict=True)):
        for team, name in enumerate(["camera?team=0", "target?team=1"]):
            (observations, rewards), (final, final_rewards) = theirs[name]
            assert_same(observations, np.concatenate(ours[0][team]))
            if number == 3:
                assert_same(final, np.concatenate([each[team] for each in ours[4]["final_obs"]]))
            if number:
                assert_same(
                    final_rewards if number == 3 else rewards,
                    ours[1][team].repeat(len(rewards) // 2),
                )
    assert "Game/num_delivered_cargoes" in statistics


@RELEASES
@pytest.mark.parametrize("mapping", [True, False])
@pytest.mark.parametrize("frames", [1, 2, 3])
def test_upstream_decodes_our_images(tmp_path, release, mapping, frames):
    player = executable(tmp_path / "player", ROOT / "tests" / "image_player.py", frames, mapping)
    history, _ = upstream(tmp_path, "step_player", player, free_port(), release=release)
    env = stacked(2, frames)
    steps = [env.reset(seed=SEED), *(env.step([np.zeros((2, 2, 1))] * 3) for _ in range(4))]
    for theirs, ours in zip(history, steps, strict=True):
        for team, channels in enumerate([1, 3, 4]):
            images = theirs[f"sees{channels}?team={team}"][0][0]
            images = images if release == "0.30" else images.transpose(0, 2, 3, 1)
            np.testing.assert_allclose(images, np.concatenate(ours[0][team]) / 255, atol=1e-6)


def test_upstream_loads_our_demo(tmp_path):
    assert (
        run_cli(
            "evaluate", "MATE-1v1-0-v0", "--episodes", 1, "--demo", tmp_path / "a.demo"
        ).returncode
        == 0
    )
    demo = mate.unity.load_demo(tmp_path / "a.demo")
    seen, answers = demo.decisions()
    assert_same(
        upstream(tmp_path, "load_demo", tmp_path / "a.demo"),
        (demo.observations[0][seen], demo.actions[answers]),
    )


POCA = """
default_settings:
  trainer_type: poca
  max_steps: 1200
  summary_freq: 400
  time_horizon: 16
  hyperparameters: {batch_size: 64, buffer_size: 256}
  network_settings: {hidden_units: 32, normalize: true}
environment_parameters:
  target.step_size: {sampler_type: uniform, sampler_parameters: {min_value: 10, max_value: 20}}
"""


def test_mlagents_learn_completes_a_poca_run(tmp_path):
    (tmp_path / "poca.yaml").write_text(POCA)
    options = "--options", '{"max_episode_steps": 40}'
    player = executable(
        tmp_path / "player", "-m", "mate_like", "unity-player", "MATE-2v2-0-v0", *options
    )
    flags = f"--env={player}", f"--base-port={free_port()}", "--num-areas=2", "--no-graphics"
    done = subprocess.run(
        [UPSTREAM / "bin" / "mlagents-learn", "poca.yaml", *flags],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=200,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert "Mean Group Reward" in done.stdout + done.stderr
    assert {path.name for path in (tmp_path / "results" / "ppo").glob("*.onnx")} == {
        "camera.onnx",
        "target.onnx",
    }
