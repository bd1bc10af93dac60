"""Lap tables, races, their traces and their pictures."""

import json

import numpy as np
import pytest
from deepracer.logs import AnalysisUtils, DeepRacerLog, FSFileHandler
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
@pytest.mark.slow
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
    standings = mate.race(cars, episodes=2, track=["oval", "kidney"], laps=2)
    assert (standings.winner, [*standings.results]) == (
        "2.5 m/s",
        ["2.5 m/s", "1.5 m/s", "0.8 m/s"],
    )
    for own in standings.results.values():
        assert sorted(own.episodes["grid"]) == [0] * 4 + [1] * 4 + [2] * 4
        assert own.episodes["finished"].all()
        assert own.episodes["track"].tolist() == [0] * 6 + [1] * 6
    assert [label for label, _ in standings.rows()][:3] == ["2.5 m/s", "  oval", "  kidney"]
    assert standings.figures("0.8 m/s", 0)["lap_time"] < standings.figures("0.8 m/s", 1)["best_lap"]
    assert standings.figures("2.5 m/s")["won"] >= 10
    assert str(standings).endswith("The winner is 2.5 m/s.")


def test_equal_cars_have_no_winner():
    standings = mate.race(["line_follower", "line_follower"], episodes=3)
    assert (standings.winner, standings.figures("line_follower (2)")["won"]) == (None, 3)
    assert mate.race(["random"], number_of_resets=0).winner is None


def test_deepracer_utils_times_the_laps_of_a_race(tmp_path):
    cars = {"slow": mate.LineFollower(top_speed=1.5), "fast": "line_follower"}
    times = mate.race(cars, episodes=2, traces=tmp_path).results["slow"].episodes["lap_time"]
    steps = evaluation_trace(tmp_path / "slow").dataframe()
    laps = AnalysisUtils.simulation_agg(steps, "stream", is_eval=True)
    assert sorted(laps["time"]) == pytest.approx(sorted(times), abs=0.07)


def test_a_race_knows_the_files_and_objects_of_its_runs(tmp_path):
    (tmp_path / "helper.py").write_text("PAY = 7.0")
    reward = tmp_path / "reward.py"
    reward.write_text("from helper import PAY\ndef reward_function(params): return PAY")
    np.save(tmp_path / "long.npy", STRAIGHT)
    small = {"id": ID, "steps": 64, "num_envs": 4, "track": "oval", "track_folder": tmp_path}
    paid = mate.train(out=tmp_path / "paid", reward_function=reward, num_obstacles=2, **small)
    other = mate.train(out=tmp_path / "other", num_bots=1, bot_penalty=9, reverse=True, **small)
    short = {"episodes": 1, "max_episode_steps": 5}

    with pytest.raises(mate.ConfigError, match=r"reverse \(False for .*num_bots .*num_obstacles"):
        mate.race([paid, other])
    plain = {"reverse": False, "num_bots": 0, "num_obstacles": 0, "track": "long"}
    mate.race([paid.folder, other], traces=tmp_path / "logs", **plain, **short)
    rewards = [
        evaluation_trace(tmp_path / "logs" / n).dataframe()["reward"] for n in ("paid", "other")
    ]
    assert (rewards[0].max(), rewards[1].max() < 1) == (7, True)
    time_trial = deepracer_folder(tmp_path / "model")
    assert mate.race([paid, other], from_folder=time_trial, reverse=False, **short).winner is None
    assert (
        mate.compare([paid.folder / "policy.agent"], episodes=1, max_episode_steps=5).team
        == "racer"
    )

    (tmp_path / "helper.py").write_text("PAY = 100.0")
    with pytest.raises(mate.ConfigError, match="or a file that it imports, has changed"):
        mate.train(out=paid.folder, resume=True, steps=128)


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
        red, green, blue = mate.draw_traces(tmp_path, color=colour)[50:].astype(int).T
        is_blue, is_red = (blue - green > 80) & (blue - red > 80), (red - green > 150)
        blue_at, red_at = (np.median(each.nonzero()[0]) for each in (is_blue, is_red))
        assert (blue_at < 50 < 400 < red_at) if start_is_blue else (red_at < 200 < 600 < blue_at)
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


@pytest.mark.slow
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
