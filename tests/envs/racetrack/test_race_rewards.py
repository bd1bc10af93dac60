"""A reward file's globals, random numbers and prints, across seeds, copies and threads."""

import copy
import pickle
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import rollout

import mate_like as mate

COUNTER = """
calls = 0
def reward_function(params):
    global calls
    calls += 1
    return calls
"""
REMEMBERING = {
    "global": COUNTER,
    "clock": "def reward_function(params):\n    return params['sim_time']",
    "class": """
class Memory:
    calls = 0
    @classmethod
    def count(cls):
        cls.calls += 1
        return cls.calls
def reward_function(params):
    return Memory.count()
""",
    "objects": """
from __future__ import annotations
import abc, collections, dataclasses, enum, functools, math
class Side(enum.Enum):
    LEFT = 1
    def twice(self):
        return 2 * self.value
Point = collections.namedtuple("Point", "x y")
class Base(abc.ABC):
    __slots__ = ("total",)
    def add(self, amount):
        self.total = getattr(self, "total", 0) + amount
@dataclasses.dataclass
class Memory(Base):
    side: Side = Side.LEFT
    seen: dict = dataclasses.field(default_factory=lambda: collections.defaultdict(lambda: 1))
    def add(self, amount):
        super().add(amount * self.seen[0])
        self.seen[0] += self.side is Side.LEFT
@functools.cache
def size(point):
    return math.hypot(*point)
memory, corner = Memory(), Point(3, 4)
def reward_function(params):
    memory.add(size(corner) + memory.side.twice())
    return memory.total
""",
    "closure": """
def make():
    calls = 0
    def reward(params, seen=[]):
        nonlocal calls
        calls += 1
        seen.append(reward)
        return calls * len(seen)
    return reward
reward_function = make()
""",
    "random": "import random\ndef reward_function(params):\n    return random.random()",
    "inner": "def reward_function(params):\n    import random\n    return random.gauss(0, 1)",
    "numpy": """
import numpy as np
from numpy.random import rand
from random import *
rng, offset = np.random.default_rng(), np.random.normal()
def reward_function(params):
    return np.sum([np.random.uniform(), rand(), rng.random(), random(), offset])
""",
}


@pytest.fixture
def file_of(tmp_path):
    def write(code):
        (tmp_path / "reward.py").write_text(code)
        return tmp_path / "reward.py"

    return write


def rewards(env, steps=3):
    return [env.step([0, 0])[1] for _ in range(steps)]


def test_globals_last_until_a_seeded_reset(file_of):
    env = mate.make("Racetrack-v0", reward_function=file_of(COUNTER))
    for seed, expected in [(0, [1, 2, 3]), (None, [4, 5, 6]), (0, [1, 2, 3])]:
        env.reset(seed=seed)
        assert rewards(env) == expected


def test_a_seed_renews_only_its_own_world(file_of):
    env = mate.make_vec("Racetrack-MultiRacer-v0", 2, reward_function=file_of(COUNTER))
    rollout(env, np.zeros((2, 2, 2, 2)))
    env.reset(seed=[None, 5])
    assert env.step(np.zeros((2, 2, 2)))[1].tolist() == [[3, 3], [1, 1]]


@pytest.mark.parametrize("name", REMEMBERING)
def test_an_evaluation_is_the_same_in_any_number_of_worlds(file_of, name):
    options = {"reward_function": file_of(REMEMBERING[name]), "max_episode_steps": 3}
    one, four = (
        mate.evaluate("Racetrack-v0", episodes=4, num_envs=worlds, **options).episodes
        for worlds in (1, 4)
    )
    assert one["racer_return"].tolist() == four["racer_return"].tolist()
    is_random = "random" in REMEMBERING[name]
    assert len(set(one["racer_return"])) == (4 if is_random else 1)


def test_the_generators_of_the_process_are_left_alone(file_of):
    env = mate.make("Racetrack-v0", reward_function=file_of(REMEMBERING["numpy"]))
    generators = random.random.__self__, np.random.rand.__self__
    before = pickle.dumps(generators)
    rollout(env, [[0, 0]] * 3)
    assert pickle.dumps(generators) == before


@pytest.mark.parametrize("name", REMEMBERING)
def test_copies_go_on_identically_and_apart(file_of, name):
    env = mate.make("Racetrack-v0", reward_function=file_of(REMEMBERING[name]))
    env.reset(seed=0)
    unbroken = rewards(env, 6)
    env.reset(seed=0)
    rewards(env)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(copy.deepcopy(env)))
    assert [rewards(each) for each in (env, *copies)] == [unbroken[3:]] * 3


def test_globals_that_cannot_be_copied_are_refused(file_of):
    env = mate.make("Racetrack-v0", reward_function=file_of(f"{COUNTER}odd = (n for n in [1])"))
    rollout(env, [[0, 0]])
    with pytest.raises(mate.RewardFunctionError, match=r"reward\.py.*cannot be copied.*generator"):
        copy.deepcopy(env)


def test_only_the_reward_functions_prints_are_hidden(capsys):
    entered, may_leave = ([threading.Event() for _ in range(2)] for _ in range(2))

    def play(number):
        def reward(params):
            entered[number].set()
            may_leave[number].wait(60)
            print("hidden")
            return 1

        rollout(mate.make("Racetrack-v0", reward_function=reward), [[0, 0]])

    stdout = sys.stdout
    with ThreadPoolExecutor(2) as pool:
        runs = []
        for number in range(2):
            runs.append(pool.submit(play, number))
            assert entered[number].wait(60)
        for number, run in enumerate(runs):  # the first in is the first out
            print("during")
            may_leave[number].set()
            run.result()
    print("after")
    assert sys.stdout is stdout
    assert capsys.readouterr().out == "during\nduring\nafter\n"


def test_threads_that_load_a_file_each_see_their_own_module(file_of):
    file = file_of(
        "import sys, time\n"
        "time.sleep(0.02)\n"
        "is_own = vars(sys.modules[__name__]) is globals()\n"
        "def reward_function(params):\n"
        "    return is_own"
    )

    def play(_):
        return rollout(mate.make("Racetrack-v0", reward_function=file), [[0, 0]])[-1][1]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(play, range(8))) == [1] * 8
