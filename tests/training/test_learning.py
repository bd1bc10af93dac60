"""Each algorithm, through its saved policy, on games whose best return is known."""

import pytest
from tiny_games import STEPS, score, train

import mate_like as mate
from mate_like.training.plans import ALGORITHMS

pytestmark = pytest.mark.slow

SILENCE = [mate.NoCommunication]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_each_algorithm_finds_the_best_return(algorithm, tmp_path):
    assert score(train(tmp_path, algorithm)) == STEPS


@pytest.mark.parametrize(
    ("algorithm", "options"),
    [
        ("ippo", {"actions": "discrete", "pay": 1e4, "precision": "float32"}),
        ("ippo", {"actions": "hybrid", "dict": True, "optimizer": "adam", "critic_hidden": [32]}),
        ("iql", {"actions": "offset", "pay": 1e-3}),
        ("maddpg", {"actions": "discrete"}),
    ],
)
def test_any_spaces_and_sizes_of_reward_are_learned(algorithm, options, tmp_path):
    best = STEPS * options.get("pay", 1)
    assert score(train(tmp_path, algorithm, **options)) == pytest.approx(best)


@pytest.mark.parametrize("algorithm", ["ippo", "qmix"])
def test_memory_solves_a_game_that_needs_it(algorithm, tmp_path):
    options = {"task": "memory", "actions": "discrete", "steps": 20_000}
    assert score(train(tmp_path / "a", algorithm, recurrent=True, **options)) == 1
    assert score(train(tmp_path / "b", algorithm, recurrent=False, **options)) < 0.45


@pytest.mark.parametrize(("algorithm", "options"), [("tarmac", {}), ("i2c", {"asked_share": 1})])
def test_messages_solve_a_game_that_needs_them_and_feel_the_channel(algorithm, options, tmp_path):
    run = train(tmp_path, algorithm, task="talk", actions="discrete", steps=20_000, **options)
    assert score(run) == STEPS
    half = [mate.WrapperSpec(mate.RandomMessageDropout, 0.5)]
    assert STEPS / 3 + 0.3 < score(run, wrappers=half) < STEPS - 0.5
    assert score(run, wrappers=SILENCE) == pytest.approx(STEPS / 3, abs=0.2)


@pytest.mark.parametrize(("algorithm", "wrappers"), [("mappo", []), ("tarmac", SILENCE)])
def test_without_messages_in_training_that_game_is_not_solved(algorithm, wrappers, tmp_path):
    run = train(tmp_path, algorithm, task="talk", actions="discrete", wrappers=wrappers)
    assert run.curves["episode_return"][-1] == pytest.approx(STEPS / 3, abs=0.3)


@pytest.mark.parametrize("algorithm", ["ippo", "iql", "maddpg"])
def test_a_time_limit_is_bootstrapped(algorithm, tmp_path):
    run = train(tmp_path, algorithm, task="patience", actions="discrete", gamma=0.95, steps=20_000)
    assert score(run) == 0.5 * STEPS
    assert mate.evaluate(**run.match(), episodes=4).mean("length") == STEPS


def test_messages_alone_choose_tarmac_where_views_cannot_be_merged(tmp_path):
    assert train(tmp_path, None, steps=1, messages=True).settings["algorithm"] == "tarmac"
