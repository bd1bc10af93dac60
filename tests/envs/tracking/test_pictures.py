"""Pictures, videos and the window."""

import signal
import subprocess
import sys

import gymnasium as gym
import imageio_ffmpeg
import numpy as np
import pytest
from helpers import assert_same, rollout, run_cli, sampled
from PIL import Image

import mate_like as mate


def pixel(picture, x, y):
    return picture[round(42 + (1000 - y) * 0.37), round(400 + x * 0.37)].astype(int)


def test_any_world_of_a_batch_is_drawn_as_it_is_alone(make_vec):
    vector = make_vec("MATE-v0", 3, render_mode="rgb_array")
    single = mate.make(render_mode="rgb_array")
    vector.reset(seed=0)
    single.reset(seed=2)
    picture = single.render()
    assert (picture.shape, picture.dtype) == ((800, 800, 3), np.uint8)
    assert_same(vector.render()[2], picture)
    assert np.any(vector.render(world=1) != picture)


def test_an_obstacle_casts_a_shadow():
    obstacle = {"location": [[200, 0]], "radius": 60}
    env = mate.make("MATE-1v1-0-v0", obstacle=obstacle, render_mode="rgb_array")
    env.reset(seed=0)
    state = env.state()
    state[16:19], state[22:24] = (750, 0, 120), (-500, -500)
    env.reset(options={"state": state})
    picture = env.render()
    lit, shaded, outside = (
        pixel(picture, *place) for place in [(450, 300), (450, 30), (-450, 300)]
    )
    assert_same(shaded, outside)
    assert lit.sum() > shaded.sum() + 30


@pytest.mark.parametrize("order", [1, -1])
def test_messages_are_arrows_that_fade(make, order):
    stack = [mate.WrapperSpec(mate.RenderCommunication, 3), mate.MultiTarget][::order]
    env, plain = (
        make(wrappers=each, render_mode="rgb_array") for each in (stack, [mate.MultiTarget])
    )
    env.reset(seed=0)
    plain.reset(seed=0)
    ink = []
    for action in sampled(env.action_space, 4):
        assert_same(env.step(action), plain.step(action))
        ink.append(np.abs(env.render().astype(int) - plain.render()).sum())
    assert ink[0] > ink[1] > ink[2] > ink[3] == 0


def test_the_window_shows_each_step():
    import pygame

    env, twin = (
        mate.make("MATE-MultiCamera-v0", render_mode=mode) for mode in ("human", "rgb_array")
    )
    for each in (env, twin):
        rollout(each, [np.ones((4, 2))] * 2)
    shown = pygame.surfarray.array3d(env.unwrapped.window.window.get_surface())
    assert_same(shown.swapaxes(0, 1), twin.render())
    env.close()
    env.close()


def test_gymnasium_records_a_video(tmp_path):
    env = gym.make("MATE-SingleTarget-v0", render_mode="rgb_array", config={"max_episode_steps": 4})
    env = gym.wrappers.RecordVideo(
        env, tmp_path / "videos", episode_trigger=lambda number: number == 0
    )
    rollout(env, sampled(env.action_space, 4))
    env.close()
    (video,) = (tmp_path / "videos").iterdir()
    assert imageio_ffmpeg.count_frames_and_secs(video)[0] == 5


def test_the_command_takes_mates_flags_and_writes_a_gif(tmp_path):
    flags = "--enhanced-observation --shared-field-of-view camera --no-communication target"
    flags += " --camera-discrete-levels 5 --target-discrete-levels 3 --render-communication"
    done = run_cli(
        "evaluate",
        *flags.split(),
        "--episodes",
        2,
        "--video",
        tmp_path / "a.gif",
        "--video-steps",
        10,
    )
    assert done.returncode == 0, done.stderr
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 6


def test_an_mp4_has_every_step(tmp_path):
    mate.save_video(mate.watch(max_episode_steps=6), tmp_path / "a.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "a.mp4")[0] == 7


@pytest.mark.parametrize("name", ["a.avi", "missing/a.gif"])
def test_a_bad_video_path_is_refused_before_any_play(tmp_path, name):
    done = run_cli("evaluate", "--video", tmp_path / name)
    assert (done.returncode, done.stdout) == (1, "")
    assert name in done.stderr


def test_a_window_leaves_sigterm_alone(monkeypatch):
    monkeypatch.delenv("SDL_NO_SIGNAL_HANDLERS", raising=False)
    code = "import mate_like, signal; mate_like.make(render_mode='human').reset(); "
    code += "signal.raise_signal(signal.SIGTERM)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == -signal.SIGTERM
