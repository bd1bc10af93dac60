"""Progress follows a car's own stretch of road, and a step earns no more than it can drive."""

import csv

import numpy as np
import pytest
from race_helpers import DATA, SAC, STRAIGHT, drive, states_at

import mate_like as mate
from mate_like import RacerStatus
from mate_like.envs.racetrack.tracks import BUILT_IN, built_in

LONGEST_STEP = 4 / 15 + 1e-9


def paperclip(gap=0.1):
    """Two straights of 10 m whose roads are `gap` apart. It starts at x = 0 on the lower one."""
    radius, turns = 0.5 + gap / 2, np.linspace(-np.pi / 2, np.pi / 2, 13)[:-1]
    straight = np.arange(0, 10, 0.25) - 1j * radius
    centre = np.append(straight, 10 + radius * np.exp(1j * turns))
    inward = np.append(np.full(len(straight), 1j), -np.exp(1j * turns))
    half = np.stack([centre, centre + inward / 2, centre - inward / 2], axis=1)
    return np.vstack([half, 10 - half, half[:1]]).view(float)


def triangle():
    """Corners of 120 degrees, with no rounding at all."""
    corners = np.exp(2j * np.pi * np.array([0, 1, 2, 0]) / 3)
    return np.stack([5 * corners, 4 * corners, 6 * corners], axis=1).view(float)


def state(x, y, heading, **more):
    return states_at(np.array([[x, y]], float), np.array([heading]), **more)[0]


@pytest.mark.parametrize("gap", [0.01, 0.1])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("x", [2, 5, 8])
def test_crossing_to_another_stretch_is_off_track(x, reverse, gap):
    env = mate.make("Racetrack-v0", track=paperclip(gap), model_metadata=SAC, reverse=reverse)
    _, first = env.reset(options={"state": state(x, -0.5, 90)})
    steps = drive(env, [0, 1])
    assert [step[4]["progress"] for step in steps] == pytest.approx(
        [first["progress"]] * len(steps)
    )
    assert steps[-1][4]["status"] == RacerStatus.OFF_TRACK
    assert env.unwrapped.state()[1] < 0.2  # its last wheel has only just left its own road


def test_a_state_keeps_its_stretch():
    env = mate.make("Racetrack-v0", track=paperclip(), model_metadata=SAC)
    along = 100 * 3 / env.track_length
    _, info = env.reset(options={"state": state(3, 0.1, 90, progress=along)})
    assert info["progress"] == pytest.approx(along)


def test_a_sharp_corner_can_be_cut_and_pays_over_several_steps():
    env = mate.make("Racetrack-v0", track=triangle(), model_metadata=SAC)
    env.reset(options={"state": state(4.2, -0.2, 90)})
    steps = [env.step([0, 0.5]) for _ in range(16)]
    rewards = [step[1] for step in steps]
    assert {step[4]["status"] for step in steps} == {RacerStatus.IN_PROGRESS}
    assert max(rewards) == pytest.approx(4 / 15)
    assert sum(rewards) > 2 * 0.8 * np.cos(np.pi / 6)


def test_an_open_track_is_raced_from_the_start_position_to_its_end():
    env = mate.make("Racetrack-v0", track=STRAIGHT, model_metadata=SAC, start_position=0.5)
    env.reset(seed=0)
    steps = drive(env, [0, 4])
    assert sum(step[1] for step in steps) == pytest.approx(10 - 0.14)
    assert np.diff([step[4]["progress"] for step in steps]).max() <= 10 * LONGEST_STEP
    assert (steps[-1][4]["progress"], steps[-1][4]["status"]) == (100, RacerStatus.LAP_COMPLETE)


def test_driving_laps_backwards_never_pays():
    turns = np.exp(2j * np.pi * (np.arange(61) % 60) / 60)
    ring = np.stack([turns, 0.2 * turns, 1.8 * turns], axis=1).view(float)
    env = mate.make("Racetrack-v0", track=ring, model_metadata=SAC, reverse_count=10**6)
    env.reset(options={"state": state(1, -0.14, -90)})
    steps = drive(env, [-14, 1], steps=250)
    assert max(step[1] for step in steps) <= 0
    assert steps[-1][4]["progress"] < -200
    assert env.unwrapped.state() in env.unwrapped.state_space


def test_metres_that_are_driven_twice_are_paid_once():
    options = {"object_positions": [(0.5, 1)], "number_of_resets": 1}
    env = mate.make("Racetrack-v0", track=STRAIGHT, model_metadata=SAC, **options)
    env.reset(seed=0)
    assert sum(step[1] for step in drive(env, [0, 1])) == pytest.approx(20 - 0.14 - 1)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "track",
    [
        pytest.param(paperclip(), id="paperclip"),
        pytest.param(triangle(), id="triangle"),
        pytest.param(built_in("oval")[:-1], id="nearly closed"),
        *BUILT_IN,
        *(pytest.param(path, id=path.stem) for path in sorted(DATA.glob("tracks/*.npy"))),
    ],
)
def test_no_driver_gains_more_than_a_step(track, reverse):
    options = {
        "reverse": reverse,
        "number_of_resets": 50,
        "randomize": {"start_position": (0, 0.9)},
    }
    env = mate.make_vec("Racetrack-v0", 128, track=track, **options)
    rng, (views, info) = np.random.default_rng(0), env.reset(seed=0)
    for step in range(400):
        if step % 20 == 0:  # each driver holds a line, often beside the road, at its own speed
            aside, speeds = rng.normal(0, 0.7, 128), rng.uniform(-1, 1, 128)
        before = info
        actions = np.stack([np.clip(2 * (views[:, 9] + aside), -1, 1), speeds], axis=1)
        views, rewards, _, _, info = env.step(actions)
        assert rewards.max() <= LONGEST_STEP
        driving = (info["status"] == RacerStatus.IN_PROGRESS) & (before["status"] <= 1)
        gained = (info["progress"] - before["progress"]) / 100 * env.unwrapped.track_length
        metres = gained * np.where(env.unwrapped.loops[0], 1, 1 - info["start_ndist"])
        np.testing.assert_allclose(metres[driving], rewards[driving], atol=1e-9)


def test_a_lap_change_pays_like_any_step():
    env = mate.make("Racetrack-v0", laps=3)
    view, _ = env.reset(seed=0)
    rewards, terminated = [], False
    while not terminated:
        view, reward, terminated, _, info = env.step([np.clip(2 * view[9], -1, 1), -0.2])
        rewards.append(reward)
    assert (info["lap_count"], info["progress"]) == (3, 100)
    assert max(rewards) < 1.2 * np.median(rewards)
    assert sum(rewards) == pytest.approx(3 * env.track_length - 0.14, abs=0.01)


def test_a_car_does_not_start_inside_an_object():
    options = {"num_obstacles": 2, "num_bots": 2, "randomize": {"start_position": (0, 1)}}
    env = mate.make_vec("Racetrack-v0", 500, **options)
    env.reset(seed=0)
    assert not env.step(np.zeros((500, 2)))[2].any()


@pytest.mark.parametrize(("mercy", "counts"), [(True, [1, 2, 0, 1, 2, 0]), (False, [0] * 6)])
def test_the_crash_counter_counts_towards_a_mercy_reset(tmp_path, mercy, counts):
    walls = [(share, lane) for share in (0.3, 0.7) for lane in (1, -1)]
    env = mate.make(
        "Racetrack-v0",
        track=STRAIGHT,
        model_metadata=SAC,
        object_positions=walls,
        number_of_resets=6,
        mercy_reset=mercy,
        wrappers=[mate.WrapperSpec(mate.RecordTraces, tmp_path)],
    )
    env.reset(seed=0)
    drive(env, [0, 1])
    rows = csv.DictReader((tmp_path / "training-simtrace/0-iteration.csv").read_text().splitlines())
    crashes = [row for row in rows if row["episode_status"] == "crashed"]
    assert [int(row["obstacle_crash_counter"]) for row in crashes[:6]] == counts
