"""What users' own policies and messages cost at 1,024 worlds, beside the built-in ones."""

import statistics
from typing import ClassVar

import numpy as np
import torch
from timing import calls_per_second

import mate_like as mate

ID, WORLDS, TARGETS, INPUTS = "MATE-MultiCamera-v0", 1024, 8, 131


class ToTheCentre(mate.Policy):
    def act(self, turn):
        return -0.1 * turn.observations[..., 13:15]


class Recurrent(mate.Policy):
    memory: ClassVar = {"hidden": np.zeros(64, np.float32)}

    def __init__(self):
        self.cell, self.head = torch.nn.GRUCell(INPUTS, 64), torch.nn.Linear(64, 2)

    @torch.no_grad()
    def forward(self, observations, hidden):
        hidden = self.cell(torch.from_numpy(observations), torch.from_numpy(hidden))
        return self.head(hidden), hidden

    def act(self, turn):
        memory = turn.memory["hidden"]
        actions, hidden = self.forward(
            turn.observations.reshape(-1, INPUTS), memory.reshape(-1, 64)
        )
        turn.memory["hidden"] = hidden.view(memory.shape)
        return actions.view(-1, TARGETS, 2)


def stepper(**options):
    env = mate.make_vec(ID, WORLDS, **options)
    env.reset(seed=0)
    action = env.action_space.sample()
    return lambda number: env.step(action)


def seconds(*calls):
    """Each call's median time. They take turns, because the machine's speed drifts."""
    rounds = [[1 / calls_per_second(call, 0.2) for call in calls] for _ in range(5)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


print("| case | ratio |\n|---|--:|")
greedy, simple = seconds(stepper(), stepper(opponent=ToTheCentre()))
print(f"| speed of a simple NumPy policy, over greedy's | {greedy / simple:.2f} |")

network = Recurrent()
seen = mate.make_vec("MATE-v0", WORLDS).reset(seed=0)[0][1].reshape(-1, INPUTS)
state = np.zeros((len(seen), 64), np.float32)
calls = stepper(), lambda number: network.forward(seen, state), stepper(opponent=network)
greedy, forward, seated = seconds(*calls)
ratio = seated / (greedy + forward)
print(f"| a GRU opponent, over its forward pass plus a greedy step | {ratio:.2f} |")

one, pool = (mate.MixtureAgent([mate.LearnedTargetAgent() for _ in range(n)]) for n in (1, 16))
alone, pooled = seconds(stepper(opponent=one), stepper(opponent=pool))
print(f"| a step against a pool of 16 networks, over one against one | {pooled / alone:.2f} |")

lossy = mate.make_vec(ID, WORLDS, wrappers=[mate.WrapperSpec(mate.RandomMessageDropout, 0.3)])
lossy.reset(seed=0)
contents = np.ones((WORLDS, 4, 64), np.float32)
exchange, writing = seconds(
    lambda number: lossy.exchange(contents),
    lambda number: np.full((WORLDS, 4, 4, 64), 1, np.float32),
)
ratio = exchange / writing
print(f"| `exchange` of 64 floats under dropout, in writes of the inbox | {ratio:.2f} |")
