"""Leagues, their mixtures as files, and comparisons."""

import csv
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from scipy import stats
from tiny_games import train

import mate_like as mate
from mate_like.training.leagues.payoffs import exploitability, mixtures

SMALL = {"num_envs": 8, "rollout": 4, "hidden": (32, 32), "max_episode_steps": 100}
LEAGUE = {"rounds": 2, "steps": 2000, "episodes": 6, **SMALL}
SHORT = {"id": "MATE-2v4-0-v0", "max_episode_steps": 100}


def test_the_mixtures_of_a_known_game_and_their_exploitability():
    # Rock, paper and scissors, in which a win with rock counts double.
    payoffs = np.array([[0.0, 1, -2], [-1, 0, 1], [2, -1, 0]])
    for weights in mixtures(payoffs, "nash"):
        assert weights == pytest.approx([0.25, 0.5, 0.25])
    found = [exploitability(payoffs, *mixtures(payoffs, k)) for k in ("nash", "uniform", "latest")]
    assert found == pytest.approx([0, 1 / 3, 2])
    rows, columns = mixtures(np.array([[1.0, 2], [3, 4]]), "nash")
    assert (rows.tolist(), columns.tolist()) == ([1, 0], [0, 1])


@pytest.fixture(scope="module")
def league(tmp_path_factory):
    folder = tmp_path_factory.mktemp("league")
    return mate.league(out=folder, mixture="uniform", start=["random", "greedy"], **LEAGUE)


def test_the_table_has_what_evaluate_gives_and_each_round_answers_the_last(league):
    assert league.members["target"] == ["random", "greedy", "round-1", "round-2"]
    agents = {"camera": "greedy", "target": league.folder / "round-2/target/policy.agent"}
    result = mate.evaluate(agents=agents, episodes=6, **SHORT)
    assert league.payoffs[1, 3] == result.mean("normalized_target_return")
    table = league.payoffs
    expected = (table[:3].mean(0).max() - table[:, :3].mean(1).min()) / 2
    assert league.exploitability[1] == pytest.approx(expected)
    with (league.folder / "payoffs.csv").open() as file:
        assert [list(map(float, row[1:])) for row in [*csv.reader(file)][1:]] == table.tolist()
    settings = mate.Run(league.folder / "round-2/camera").settings
    assert settings["warm_start"] == str(league.folder / "round-1/camera")
    assert len(mate.load_agent(settings["opponent"]).candidates) == 3
    assert Image.open(league.folder / "league.png").width > 500


def test_a_mixture_is_one_file_that_plays_as_its_members_do(league, tmp_path):
    path = shutil.copy(league.folder / "target.agent", tmp_path)
    assert league.agent("target").weights.tolist() == [0.25] * 4
    mixed = mate.evaluate(agents={"target": path}, episodes=40, **SHORT)
    alone = mate.evaluate(agents={"target": league.player("target", 3)}, episodes=40, **SHORT)
    own = mixed.candidates["target"] == 3
    assert set(mixed.candidates["target"]) == {0, 1, 2, 3}
    assert (mixed.episodes["coverage_rate"][own] == alone.episodes["coverage_rate"][own]).all()
    with pytest.raises(mate.ConfigError, match="cannot take a camera seat"):
        mate.evaluate(agents={"camera": path}, episodes=1)


@pytest.mark.parametrize(
    ("candidates", "weights", "cause"),
    [
        (["greedy"], [1, 2], "weights must be 1 numbers"),
        ([mate.GreedyTargetAgent()], [1], "policies and built-in names"),
        ([mate.LearnedCameraAgent()], [1], "camera agent cannot be in a mixture"),
    ],
)
def test_a_mixture_that_could_not_be_loaded_is_not_saved(candidates, weights, cause, tmp_path):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.save_mixture(tmp_path / "file", candidates, weights, "target")
    assert not list(tmp_path.iterdir())


def test_a_mixture_file_imports_nothing(tmp_path):
    header = {"format": "mate_like mixture", "game": "tracking", "team": "target", "weights": [1]}
    text = json.dumps({**header, "candidates": ["this:Agent"]})
    np.savez(tmp_path / "file.npz", json=np.frombuffer(text.encode(), np.uint8))
    with pytest.raises(mate.ConfigError, match="Unknown agent 'this:Agent'"):
        mate.load_agent(tmp_path / "file.npz")
    assert "this" not in sys.modules


@pytest.mark.slow
def test_a_league_that_is_stopped_and_moved_goes_on(league, tmp_path):
    def stop(share, row):
        if share > 0.75:  # before the last response has saved anything
            raise KeyboardInterrupt

    options = {"mixture": "uniform", "start": ["random", "greedy"], **LEAGUE}
    with pytest.raises(KeyboardInterrupt):
        mate.league(out=tmp_path / "a", progress=stop, **options)
    assert mate.League(tmp_path / "a").payoffs.tolist() == league.payoffs[:3, :3].tolist()
    folder = (tmp_path / "a").rename(tmp_path / "b")
    with pytest.raises(mate.ConfigError, match="has mixture='uniform', not 'nash'"):
        mate.league(out=folder, resume=True, mixture="nash")
    assert mate.league(out=folder / "../b", resume=True).payoffs.tolist() == league.payoffs.tolist()
    with pytest.raises(mate.ConfigError, match="Give more rounds"):
        mate.league(out=folder, resume=True, steps=9000)
    longer = mate.league(out=folder, resume=True, rounds=3)
    assert longer.payoffs[:4, :4].tolist() == league.payoffs.tolist()
    assert len(longer.exploitability) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"id": "MATE-MultiCamera-v0"}, "without a seat"),
        ({"opponent": "greedy"}, "takes no opponent"),
        ({"mixture": "best"}, "mixture"),
        ({"start": ["waypoint"]}, "no camera agent"),
        ({"hierarchical": True}, "for the cameras"),
        ({"gama": 0.9}, "Did you mean 'gamma'"),
    ],
)
def test_a_bad_league_is_refused_before_anything_is_written(arguments, cause, tmp_path):
    with pytest.raises(mate.ConfigError, match=cause):
        mate.league(out=tmp_path / "league", **arguments)
    assert not list(tmp_path.iterdir())


def test_compare_groups_seeds_and_gives_all_the_same_episodes(tmp_path):
    runs = [train(tmp_path / f"a{seed}", steps=500, seed=seed) for seed in range(3)]
    train(tmp_path / "b", steps=500, recurrent=True)
    result = mate.compare([tmp_path, runs[0], "random"], episodes=50)
    counts = {name: len(seeds) for name, seeds in result.results.items()}
    assert counts == {"ippo": 3, "ippo recurrent": 1, "random": 1}
    assert len({each.seeds.tobytes() for seeds in result.results.values() for each in seeds}) == 1
    means = [mate.evaluate(**r.match(), episodes=50, seed=10**6).mean("pair_return") for r in runs]
    interval = stats.t.ppf(0.975, 2) * stats.sem(means)
    assert result.figure("ippo") == pytest.approx((np.mean(means), interval), rel=1e-3)
    assert result.figure("random")[1] == result.results["random"][0].interval("pair_return")


def test_compare_keeps_precisions_apart(tmp_path):
    runs = [train(tmp_path / each, steps=1, precision=each) for each in ("float32", "bfloat16")]
    names = list(mate.compare(runs, episodes=2).results)
    assert names == ["ippo precision=float32", "ippo precision=bfloat16"]


def test_compare_refuses_runs_of_different_games_until_told_which_to_play(tmp_path):
    runs = [train(tmp_path / task, steps=1, task=task) for task in ("match", "talk")]
    with pytest.raises(mate.ConfigError, match="Give the task"):
        mate.compare(runs)
    assert list(mate.compare(runs, task="talk", episodes=2).results) == [
        "ippo task=match",
        "ippo task=talk",
    ]
    with pytest.raises(mate.ConfigError, match="different teams"):
        mate.compare([mate.GreedyCameraAgent(), mate.GreedyTargetAgent()])


@pytest.mark.slow
def test_the_commands_train_record_and_compare(tmp_path):
    def run(*arguments):
        command = [sys.executable, "-m", "mate_like", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)

    small = ["--set", "num_envs=8", "--options", '{"max_episode_steps": 50}', "--steps", "600"]
    flags = ["--team", "target", "--dropout", "0.5", "--rule", "Fog", "--opponent", "naive"]
    shown = run(
        "train", "tarmac", "MATE-2v4-0-v0", *small, *flags, "--out", "a", "--video", "a.gif"
    )
    assert "100%" in shown.stderr
    assert "greedy" in shown.stdout
    assert Image.open(tmp_path / "a.gif").n_frames > 5
    settings = mate.Run(tmp_path / "a").settings
    assert settings["wrappers"] == [{"name": "RandomMessageDropout", "dropout_rate": 0.5}]
    assert (settings["rules"], settings["opponent"]) == ([{"name": "Fog"}], "naive")

    odd = shutil.copy(tmp_path / "a/policy.agent", tmp_path / "[bold]$x_$.agent").name
    figures = json.loads(run("compare", "a", odd, "greedy", "--episodes", "4", "--json").stdout)
    assert figures["tarmac"] == figures[odd] != figures["greedy"]
    assert Image.open(tmp_path / "comparison.png").width > 500
    assert "round-1" in run("league", "--rounds", "1", "--episodes", "2", *small).stdout


def test_saved_agents_are_compared_in_the_game_of_their_training(league, tmp_path):
    path = league.folder / "camera.agent"
    expected = mate.evaluate(agents={"camera": path}, episodes=4, seed=10**6, **SHORT)
    result = mate.compare([path], episodes=4)
    assert result.figure(str(path))[0] == expected.mean("coverage_rate")
    assert "2v4" in result.game
    mate.train(id="Racetrack-v0", steps=1, out=tmp_path, **SMALL)
    race = mate.compare([tmp_path / "policy.agent"], episodes=2, max_episode_steps=20)
    assert (race.team, race.metric) == ("racer", "racer_return")
