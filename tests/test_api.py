"""What an editor shows: the options' types, and the public docstrings."""

import ast
import dataclasses
import enum
import inspect
import re
import subprocess
import sys

import pytest

import mate_like as mate
from mate_like import building, options, testing, unity
from mate_like.envs.game import GameEnv
from mate_like.envs.racetrack import scenario as races
from mate_like.envs.tracking.scenarios.schema import Scenario
from mate_like.rpc.options import RemoteOptions
from mate_like.unity.env import UnityEnv

NEED_EXTRAS = {"BenchMARLTask": "benchmarl", "EvaluationCallback": "stable_baselines3"}


def keys(*classes):
    return {key for each in classes for key in each.__annotations__}


def parameters(function):
    named = inspect.signature(function).parameters.values()
    return {each.name for each in named if each.kind is not each.VAR_KEYWORD}


def test_the_typed_options_are_the_real_ones():
    seats = {"team", "opponent", "teammate"}
    common = keys(options.CommonOptions)
    built = parameters(building.build_env) - {"game", "seat", "stack"}
    game = parameters(GameEnv) - {"simulator_class"}
    assert common | {"game_name", "num_worlds"} == game | built | seats | {"max_episode_steps"}
    assert keys(options.ConnectionOptions) == {f.name for f in dataclasses.fields(RemoteOptions)}

    tracking = {*Scenario.model_fields, *parameters(mate.MultiAgentTracking)}
    assert keys(options.TrackingOptions) == tracking - common
    race = {*races.Race.model_fields, *races._Reading.model_fields, *parameters(mate.RacetrackEnv)}
    assert keys(options.RacetrackOptions) == race - common - {"defaults"}
    shared = common | {"timeout", "seed", "num_worlds", "use"}
    assert keys(options.UnityOptions) == parameters(UnityEnv) - shared

    assert keys(options.MakeOptions) >= game | tracking | parameters(UnityEnv) - {"use"}
    vector = parameters(building.build_vector_env) - {"num_envs"}
    assert keys(options.VectorOptions) - keys(options.EnvOptions) == vector


def test_each_option_is_documented_once():
    documented = []
    for node in ast.parse(inspect.getsource(options)).body:
        if isinstance(node, ast.ClassDef):
            for key, text in zip(node.body[1::2], node.body[2::2], strict=True):
                assert isinstance(text.value.value, str)
                documented.append(key.target.id)
    every = keys(options.MakeOptions, options.VectorOptions, options.PettingZooOptions)
    assert sorted(documented) == sorted(every)


def test_another_game_takes_its_own_keys():
    class Foggy(mate.MultiAgentTracking):
        def __init__(self, fog, **others):
            self.fog = fog
            super().__init__(**others)

    spec = building.find_spec("MATE-v0", {"game": Foggy})
    with mate.make(spec, fog=0.5) as env:
        assert env.fog == 0.5


def test_the_factories_load_no_extra():
    extras = {"torch", "stable_baselines3", "torchrl", "ray", "benchmarl", "matplotlib"}
    code = f"import sys; from mate_like import *; assert not {extras} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


def public_names():
    yield from ((mate, name) for name in [*mate.__all__, *NEED_EXTRAS])
    yield from ((unity, name) for name in unity.__all__)
    for name, value in vars(testing).items():
        if not name.startswith("_") and getattr(value, "__module__", "") == testing.__name__:
            yield testing, name


@pytest.mark.parametrize(
    ("module", "name"), [pytest.param(*each, id=each[1]) for each in public_names()]
)
def test_a_public_name_documents_its_parameters(module, name):
    if name in NEED_EXTRAS:
        pytest.importorskip(NEED_EXTRAS[name])
    value = getattr(module, name)
    if not callable(value):
        return
    is_class = inspect.isclass(value)
    text = value.__doc__  # a class does not inherit it, but a dataclass makes one up
    assert text
    assert not text.startswith((f"{name}(", "partial(", "Create a new function"))
    if is_class and (issubclass(value, enum.Enum) or not inspect.isfunction(value.__init__)):
        return
    names = set(inspect.signature(value).parameters) - ({"env", "seed"} if is_class else set())
    assert {each for each in names if not re.search(rf"\b{each}\b", text)} == set()
