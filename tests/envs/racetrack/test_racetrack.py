"""The rules of the racetrack."""

import json

import numpy as np
import pytest
import shapely
from deepracer.logs import DeepRacerLog
from helpers import assert_same, assert_world_matches, rollout, run_cli, sampled
from race_helpers import SAC, STRAIGHT, drive, recorded, states_at
from unity_helpers import executable

import mate_like as mate
from mate_like import RacerStatus
from mate_like.envs.racetrack.simulator import RacetrackSimulator
from mate_like.envs.racetrack.tracks import built_in
from mate_like.testing import check_simulator

BUSY = {
    "num_racers": 2,
    "num_bots": 2,
    "num_obstacles": 2,
    "lane_change": True,
    "randomize_obstacles": True,
}
AHEAD = [0, 1]


def test_params_have_deepracers_keys_and_types(simulator, closing):
    env, calls = recorded(
        track=STRAIGHT,
        model_metadata=SAC,
        simulator=simulator,
        object_positions=["0.1, 1", (0.9, -1)],
    )
    closing(env).reset(seed=0)
    env.step([-12.3, 1.1])
    (params,) = calls
    assert params.pop("waypoints") == [(x / 2, 0) for x in range(41)]
    objects = [
        params.pop(f"objects_{key}")
        for key in (
            "location",
            "distance",
            "distance_from_center",
            "left_of_center",
            "heading",
            "speed",
        )
    ]
    for found, expected in zip(
        objects,
        [[[2, 0.25], [18, -0.25]], [2, 18], [0.25] * 2, [True, False], [0, 0], [0, 0]],
        strict=True,
    ):
        np.testing.assert_allclose(found, expected)
    floats = {
        "x": 0.14,
        "y": 0,
        "heading": 0,
        "speed": 1.1,
        "steering_angle": -12.3,
        "steps": 1,
        "progress": 0.7,
        "projection_distance": 0.14,
        "distance_from_center": 0,
        "track_width": 1,
        "track_length": 20,
        "sim_time": 1 / 15,
    }
    assert {type(params[key]) for key in floats} == {float}
    assert {key: params.pop(key) for key in floats} == pytest.approx(floats)
    flags = {
        "is_left_of_center": False,
        "all_wheels_on_track": False,
        "is_offtrack": False,
        "is_crashed": False,
        "is_reversed": False,
        "object_in_camera": True,
    }
    assert params == {**flags, "closest_waypoints": [0, 1], "closest_objects": [1, 0]}
    assert {type(params[key]) for key in flags} == {bool}


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize(
    "rows",
    [built_in("hairpins"), built_in("kidney")[::-1], built_in("oval")[:70].repeat(2, axis=0)],
    ids=["anticlockwise", "clockwise", "open"],
)
def test_the_tables_give_exact_geometry_everywhere(rows, reverse):
    rng, count = np.random.default_rng(0), 1500
    noses = rows[rng.integers(len(rows), size=count), :2] + rng.normal(
        0, 1, (count, 2)
    ) * rng.choice([0.3, 2], (count, 1))
    states = states_at(noses, rng.uniform(-180, 180, count))
    env, calls = recorded(factory=mate.make_vec, num_envs=count, track=rows, reverse=reverse)
    env.reset(options={"state": states})
    env.step(np.zeros((count, 2)))
    found = {
        key: np.array([params[key] for params in calls]) for key in calls[0] if key != "waypoints"
    }

    rows = rows[::-1] if reverse else rows
    centre, inner, outer = (shapely.LineString(rows[:, i : i + 2]) for i in (0, 2, 4))
    arcs = shapely.line_locate_point(centre, shapely.points(noses))
    np.testing.assert_allclose(found["projection_distance"], arcs, atol=1e-9)
    feet = [line.interpolate(line.project(centre.interpolate(arcs))) for line in (inner, outer)]
    np.testing.assert_allclose(found["track_width"], shapely.distance(*feet), atol=1e-9)
    waypoint_arcs = np.append(0, np.linalg.norm(np.diff(rows[:, :2], axis=0), axis=1).cumsum())
    clear = abs(arcs[:, None] - waypoint_arcs).min(axis=1) > 1e-9
    assert_same(
        found["closest_waypoints"][clear, 1], waypoint_arcs.searchsorted(arcs[clear], side="right")
    )
    road = (
        shapely.Polygon(outer, [inner])
        if centre.is_closed
        else shapely.Polygon([*inner.coords, *outer.coords[::-1]])
    )
    turns = np.exp(1j * np.radians(states[:, 2:3])) * [
        0.0823 + 0.0796j,
        0.0823 - 0.0796j,
        -0.0817 + 0.0811j,
        -0.0817 - 0.0811j,
    ]
    wheels = shapely.contains_xy(road, states[:, :1] + turns.real, states[:, 1:2] + turns.imag)
    assert_same(
        (found["all_wheels_on_track"], found["is_offtrack"]),
        (wheels.all(axis=1), ~wheels.any(axis=1)),
    )
    ways = shapely.get_coordinates(centre.interpolate(arcs + 0.01)) - shapely.get_coordinates(
        centre.interpolate((arcs - 0.01).clip(0))
    )
    aside = noses - shapely.get_coordinates(centre.interpolate(arcs))
    lefts = (ways[:, 0] * aside[:, 1] - ways[:, 1] * aside[:, 0] > 0)[
        wheels.all(axis=1) & (found["distance_from_center"] > 0.02)
    ]
    assert_same(
        found["is_left_of_center"][wheels.all(axis=1) & (found["distance_from_center"] > 0.02)],
        lefts,
    )


def test_duplicate_waypoints_are_kept_unless_asked():
    for drop, count in [(False, 82), (True, 41)]:
        env, calls = recorded(track=STRAIGHT.repeat(2, axis=0), drop_duplicate_waypoints=drop)
        rollout(env, [AHEAD])
        assert (len(calls[0]["waypoints"]), calls[0]["closest_waypoints"]) == (
            count,
            [0, 1] if drop else [1, 2],
        )


@pytest.mark.parametrize(
    ("action", "options", "status"),
    [
        (AHEAD, {}, RacerStatus.LAP_COMPLETE),
        ([10, 1], {}, RacerStatus.OFF_TRACK),
        (AHEAD, {"object_positions": [(0.5, 1)]}, RacerStatus.CRASHED),
        (AHEAD, {"race_duration": 2}, RacerStatus.TIME_UP),
        (
            [30, 1],
            {"track": STRAIGHT * (1, 1, 1, 9, 1, 9), "start_position": 0.5},
            RacerStatus.REVERSED,
        ),
        (
            AHEAD,
            {
                "randomize": {"car.acceleration": 0.01, "car.speed_lag": 10},
                "model_metadata": {
                    **SAC,
                    "action_space": {**SAC["action_space"], "speed": {"low": 0, "high": 0.01}},
                    "version": 1,
                },
            },
            RacerStatus.IMMOBILIZED,
        ),
    ],
)
def test_each_end_rule(action, options, status):
    env = mate.make("Racetrack-v0", **{"track": STRAIGHT, "model_metadata": SAC, **options})
    env.reset(seed=0)
    *_, (_, reward, terminated, truncated, info) = drive(env, action)
    assert (terminated, truncated, info["status"]) == (True, False, status)
    assert (reward < -0.5) == (RacerStatus.CRASHED <= status <= RacerStatus.REVERSED)


@pytest.mark.parametrize(("phase", "paused"), [("train", 1), ("test", 75)])
def test_a_crash_with_resets_left_pauses_behind_the_obstacle(phase, paused):
    env, calls = recorded(
        track=STRAIGHT,
        model_metadata=SAC,
        object_positions=[(0.5, 1)],
        number_of_resets=1,
        phase=phase,
    )
    env.reset(seed=0)
    steps = drive(env, AHEAD)
    crash = next(number for number, params in enumerate(calls) if params["is_crashed"])
    assert (calls[crash + 1]["x"], calls[crash + 1]["y"]) == pytest.approx((9.14, -0.25))
    assert calls[crash + 1]["steps"] - calls[crash]["steps"] == paused + 1
    assert [step[1] for step in steps if step[4]["status"] == RacerStatus.PAUSE] == [0] * paused
    assert steps[-1][4]["status"] == RacerStatus.LAP_COMPLETE


def test_starts_advance_and_alternate_only_in_training():
    env, calls = recorded(alternate_direction=True)

    def start(**seed):
        share = env.reset(**seed)[1]["start_ndist"]
        env.step(AHEAD)
        assert calls[-1]["progress"] == pytest.approx(14 / env.track_length, abs=0.02)
        return share, calls[-1]["is_reversed"]

    assert [start(seed=0), start(), start()] == [(0, False), (0.05, True), (0.1, False)]
    env.set_phase("test")
    assert start() == (0, False)
    env.set_phase("train")
    assert [start(), start(seed=0)] == [(0.15, True), (0, False)]


def test_several_laps():
    one, three = (mate.evaluate("Racetrack-v0", episodes=1, laps=laps) for laps in (1, 3))
    assert three.mean("racer_return") == pytest.approx(3 * one.mean("racer_return"), rel=0.03)


def test_bots_keep_their_speed_and_change_lanes():
    env, calls = recorded(
        track=STRAIGHT, model_metadata=SAC, num_bots=1, bot_speed=1, lane_change=True
    )
    env.reset(seed=0)
    drive(env, [0, 0.1], steps=200)
    x, y = np.array([params["objects_location"][0] for params in calls]).T
    np.testing.assert_allclose(np.diff(x), 1 / 15)
    crossing = np.flatnonzero(abs(y) < 0.25 - 1e-6)
    assert 45 <= crossing[0] <= 77
    assert (y[0], y[crossing[0] + 15]) == pytest.approx((0.25, -0.25))
    assert calls[0]["objects_speed"] == [1]


def test_only_the_car_behind_is_at_fault():
    env = mate.make(
        "Racetrack-MultiRacer-v0", track=STRAIGHT, model_metadata=SAC, done_condition="all"
    )
    env.reset(options={"state": states_at(np.array([[3, 0], [2, 0.05]]), np.zeros(2)).ravel()})
    *_, last = drive(env, [[0, 0.5], [0, 2]])
    assert last[4]["status"].tolist() == [RacerStatus.LAP_COMPLETE, RacerStatus.CRASHED]
    assert last[4]["crashed_object"].tolist() == [-1, 0]


def test_bots_do_not_start_inside_obstacles():
    env, calls = recorded(num_obstacles=2, num_bots=2)
    env.reset(seed=0)
    env.step([0, 0])
    boxes, bots = np.reshape(calls[0]["objects_location"], (2, 2, 2))
    assert np.linalg.norm(boxes[:, None] - bots, axis=-1).min() > 0.3


def test_the_scripted_racer_gets_past_obstacles():
    assert (
        mate.evaluate("Racetrack-v0", episodes=50, num_obstacles=3, randomize_obstacles=True).mean(
            "finish_rate"
        )
        > 0.8
    )


def sense(sensors, thing, **config):
    env = mate.make(
        "Racetrack-v0",
        track=STRAIGHT,
        model_metadata={**SAC, "sensor": sensors, **config},
        object_positions=[(0.5, 1)],
    )
    observation, _ = env.reset(
        seed=0, options={"state": [10 - thing[0], 0.25 - thing[1], 0, 0, 0, 0]}
    )
    assert observation in env.observation_space
    return observation


def test_lidars_see_things_beside_and_behind():
    ranges = sense(["FRONT_FACING_CAMERA", "LIDAR"], (0, 0.6))["LIDAR"]
    assert ranges[13] == pytest.approx(0.4, abs=0.04)  # ray 13 points left
    assert np.all(ranges[24:] == 1)
    assert np.all(sense(["FRONT_FACING_CAMERA", "LIDAR"], (0.9, 0))["LIDAR"] == 1)
    assert sense(["LEFT_CAMERA", "SECTOR_LIDAR"], (-0.65, 0))["SECTOR_LIDAR"].tolist() == [
        0,
        0,
        0,
        1,
        1,
        0,
        0,
        0,
    ]
    lidar = {"num_sectors": 2, "num_values_per_sector": 4, "clipping_dist": 2}
    assert sense(["observation", "DISCRETIZED_SECTOR_LIDAR"], (0, 0.9), lidar_config=lidar)[
        "DISCRETIZED_SECTOR_LIDAR"
    ].tolist() == [0, 1, 0, 0, 0, 0, 0, 0]


def test_cameras_see_the_road_and_things_on_it():
    image = sense(["FRONT_FACING_CAMERA"], (1.5, 0.3))
    sky, box, road = (image[place].tolist() for place in [(0, 150), (25, 45), (110, 110)])
    assert (sky, box, road) == ([176, 206, 232], [196, 150, 96], [48, 52, 60])
    left, right = (
        np.flatnonzero(eye[20] != eye[0, 0]).mean()
        for eye in np.moveaxis(sense(["STEREO_CAMERAS"], (1.5, 0.3)), -1, 0)
    )
    assert left - right == pytest.approx(0.06 * 126 / 1.2, abs=2)


@pytest.mark.parametrize("id", ["Racetrack-v0", "Racetrack-MultiRacer-v0"])
@pytest.mark.parametrize("condition", ["any", "all"])
def test_a_world_of_a_batch_is_a_single_race(make_vec, id, condition):
    options = {
        **BUSY,
        "done_condition": condition,
        "randomize": {"bot_speed": (0.2, 1)},
        "alternate_direction": True,
    }
    assert (
        assert_world_matches(make_vec(id, 5, **options), mate.make(id, **options), 3, steps=250)
        >= 2
    )


def test_it_passes_the_compliance_suite(address):
    config = {**BUSY, "model_metadata": {**SAC, "sensor": ["STEREO_CAMERAS", "LIDAR"]}}
    assert (
        len(check_simulator(RacetrackSimulator, config))
        == len(check_simulator(address, BUSY, game_name="racetrack"))
        == 12
    )


def test_sensors_are_stacked_and_sent_as_png(make):
    options = {
        "model_metadata": {**SAC, "sensor": ["STEREO_CAMERAS", "LIDAR"]},
        "wrappers": [mate.StackObservations],
        **BUSY,
    }
    env = make("Racetrack-v0", compress_images=True, **options)
    local = mate.make("Racetrack-v0", **options)
    history = rollout(env, [AHEAD] * 3)
    assert history[-1][0]["STEREO_CAMERAS"].shape == (120, 160, 4)
    assert_same(history, rollout(local, [AHEAD] * 3))


def test_the_unity_player_plays_it(tmp_path, closing):
    player = executable(
        tmp_path / "player", "-m", "mate_like", "unity-player", "Racetrack-MultiRacer-v0"
    )
    remote = closing(mate.make("Unity-v0", file_name=player, warm_up_steps=0))
    local = mate.make("Racetrack-MultiRacer-v0")
    actions = sampled(local.action_space, 8)
    for theirs, ours in zip(
        rollout(remote, [(action,) for action in actions]), rollout(local, actions), strict=True
    ):
        np.testing.assert_allclose(theirs[0][0], ours[0], atol=1e-6)


def test_deepracer_utils_loads_our_traces(tmp_path):
    for _ in range(2):  # a second run adds to the first
        env = mate.make(
            "Racetrack-v0",
            wrappers=[mate.WrapperSpec(mate.RecordTraces, tmp_path, 2)],
            max_episode_steps=10,
        )
        steps = [step for step in rollout(env, sampled(env.action_space, 43)) if len(step) == 5]
    log = DeepRacerLog(str(tmp_path))
    log.load_training_trace(ignore_metadata=True)
    table = log.dataframe()
    assert table.groupby("episode").size().to_dict() == dict.fromkeys(range(8), 10)
    np.testing.assert_allclose(
        table.sort_values(["episode", "steps"])["reward"][:40], [step[1] for step in steps[:40]]
    )


def test_the_command_evaluates_and_films_a_race(tmp_path):
    (tmp_path / "reward.py").write_text("def reward_function(params):\n    return 1")
    flags = (
        "--track",
        "kidney",
        "--reward-function",
        "reward.py",
        "--video",
        "race.gif",
        "--video-steps",
        4,
    )
    episodes = json.loads(
        run_cli("evaluate", "Racetrack-v0", "--episodes", 2, "--json", *flags, cwd=tmp_path).stdout
    )["episodes"]
    assert episodes["racer_return"] == episodes["length"]
    assert (tmp_path / "race.gif").exists()
