"""Lap tables, races, their traces and their pictures."""

import json

import numpy as np
import pytest
from deepracer.logs import DeepRacerLog, FSFileHandler
from helpers import run_cli
from PIL import Image
from race_helpers import DATA, SAC, STRAIGHT, deepracer_folder, needs_data

import mate_like as mate

ID = "Racetrack-v0"


def evaluation_trace(folder):
    log = DeepRacerLog(filehandler=FSFileHandler(str(folder)))
    log.load_evaluation_trace()
    return log


@pytest.mark.parametrize("racer", ["random", "line_follower"])
def test_the_lap_table_agrees_with_the_traces(tmp_path, simulator, racer):
    options = {"laps": 2, "number_of_resets": 100, "num_obstacles": 3, "mercy_reset": True}
    options["wrappers"] = [mate.WrapperSpec(mate.RecordTraces, tmp_path)]
    result = mate.evaluate(ID, {"racer": racer}, 3, num_envs=1, simulator=simulator, **options)
    for episode, rows in evaluation_trace(tmp_path).dataframe().groupby("episode"):
        own = {name: values[episode] for name, values in result.episodes.items()}
        statuses, progress = rows["episode_status"], rows["progress"].to_numpy()
        laps = np.diff(np.flatnonzero(progress == 100) + 1, prepend=0) / 15
        assert own["off_tracks"] == (statuses == "off_track").sum()
        assert own["crashes"] == (statuses == "crashed").sum()
        assert own["laps"] == len(laps) == 2
        assert (own["lap_time"], own["best_lap"]) == pytest.approx((laps.mean(), laps.min()))
    assert (result.mean("off_tracks") > 0) == (racer == "random")


def test_an_unfinished_lap_has_no_time():
    result = mate.evaluate(ID, {"racer": mate.MixtureAgent(["random", mate.LineFollower()])}, 20)
    times, finished = result.episodes["lap_time"], result.candidates["racer"] == 1
    assert (np.isnan(times) == ~finished).all()
    alone = mate.Evaluation({"lap_time": result.episodes["length"][finished] / 15})
    assert result.summary()["lap_time"] == pytest.approx(alone.summary()["lap_time"])


def test_each_agent_of_a_list_drives_its_own_car():
    slow, fast = mate.LineFollower(top_speed=1), mate.LineFollower(top_speed=2)
    steady = mate.PolicyAgent(lambda rows: np.tile([0, -0.8], (len(rows), 1)))
    env = mate.make(
        ID, track=STRAIGHT, num_racers=4, opponent=[fast, slow, mate.LineFollower(top_speed=0.3)]
    )
    env.reset()
    for _ in range(8):
        env.step([0, -1])
    speeds = env.state()[3::6]
    assert speeds[0] > speeds[1] > speeds[2]
    with pytest.raises(mate.ConfigError, match="1 scripted members, and the list has 2"):
        mate.make(ID, num_racers=2, opponent=[fast, steady]).reset()
    with pytest.raises(mate.ConfigError, match="sends messages"):
        mate.evaluate("MATE-2v4-0-v0", {"camera": ["greedy", "naive"]})


def test_the_faster_car_wins_from_every_place():
    cars = {f"{speed} m/s": mate.LineFollower(top_speed=speed) for speed in (0.8, 2.5, 1.5)}
    standings = mate.race(cars, episodes=4, track=["oval", "kidney"], laps=2)
    assert (standings.winner, [*standings.results]) == (
        "2.5 m/s",
        ["2.5 m/s", "1.5 m/s", "0.8 m/s"],
    )
    for own in standings.results.values():
        assert sorted(own.episodes["grid"]) == [0] * 4 + [1] * 4 + [2] * 4
        assert own.episodes["finished"].all()
    assert standings.figures("2.5 m/s")["won"] >= 10
    assert str(standings).endswith("The winner is 2.5 m/s.")


def test_equal_cars_have_no_winner():
    standings = mate.race(["line_follower", "line_follower"], episodes=3)
    assert (standings.winner, standings.figures("line_follower (2)")["won"]) == (None, 3)
    assert mate.race(["random"], number_of_resets=0).winner is None


def test_evaluations_and_training_share_a_folder(tmp_path):
    record = mate.WrapperSpec(mate.RecordTraces, tmp_path)
    env = mate.make(
        ID, model_metadata=SAC, observation="features", wrappers=[record], max_episode_steps=5
    )
    for phase in "train", "test", "train", "test":
        env.set_phase(phase)
        env.reset()
        for _ in range(5):
            env.step([0, 1])
    log = evaluation_trace(tmp_path)
    assert log.dataframe().groupby("stream").size().tolist() == [5, 5]
    assert (log.action_space(), log.agent_and_network()["simapp_version"]) == (
        SAC["action_space"],
        "6",
    )
    assert len((tmp_path / "training-simtrace" / "0-iteration.csv").read_text().splitlines()) == 11
    with pytest.raises(mate.ConfigError, match="other actions"):
        mate.make(ID, wrappers=[record])


def test_lines_are_coloured_by_speed_or_reward(tmp_path):
    def reward(params):
        return -params["x"]

    record = mate.WrapperSpec(mate.RecordTraces, tmp_path)
    rising = mate.PolicyAgent(lambda rows: np.stack([0 * rows[:, 0], rows[:, 0] * 3.3 - 1], axis=1))
    mate.evaluate(
        ID, {"racer": rising}, 1, track=STRAIGHT, reward_function=reward, wrappers=[record]
    )
    for colour, start_is_blue in ("speed", True), ("reward", False):
        road = mate.draw_traces(tmp_path, color=colour)[300:350].astype(int)
        redness = (road[..., 0] - road[..., 2])[
            np.abs(road[..., 0] - road[..., 1]).argmax(axis=0), range(800)
        ]
        assert (redness[35:45].min() < -60) == start_is_blue
        assert (redness[740:765].min() < -60) != start_is_blue
    with pytest.raises(mate.ConfigError, match=r"track of 20\.00 m"):
        mate.draw_traces(tmp_path, track="oval")


@needs_data
@pytest.mark.parametrize(
    ("name", "track"),
    [("v5_FS_June2020_time_trial.log", "FS_June2020"), ("v6_Spain_track_0.csv", "Spain_track")],
)
def test_deepracers_own_traces_are_drawn(name, track):
    picture = mate.draw_traces(DATA / "traces" / name, track=track, track_folder=DATA / "tracks")
    assert ((picture[50:, :, 0] > 200) & (picture[50:, :, 1] < 120)).any()


def test_from_a_folder_to_a_race_result(tmp_path):
    folder, run = deepracer_folder(tmp_path / "model"), tmp_path / "run"
    trained = run_cli(
        "train", ID, "--from", folder, "--steps", 80_000, "--out", run, "--episodes", 0
    )
    assert "loss_type" in trained.stderr
    settings = mate.Run(run).settings
    assert (settings["gamma"], settings["batch_size"], settings["epochs"]) == (0.98, 256, 3)

    traces = tmp_path / "traces"
    raced = run_cli("race", run, "line_follower", "--from", folder, "--traces", traces, "--json")
    results = json.loads(raced.stdout)["results"]
    assert results[str(run)]["finished"] == results["line_follower"]["finished"] == 20
    assert results[str(run)]["off_tracks"] == 0
    log = evaluation_trace(traces / "run")
    assert log.agent_and_network()["network"] == "DEEP_CONVOLUTIONAL_NETWORK"
    assert (log.dataframe()["progress"] == 100).sum() == 2 * 20

    run_cli("draw", run, "--color", "reward", "--out", tmp_path / "lines.png")
    assert Image.open(tmp_path / "lines.png").size == (800, 608)
