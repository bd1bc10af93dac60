"""Games small enough to learn in a second, whose best returns are known."""

import numpy as np
from gymnasium import spaces

import mate_like as mate

STEPS = 4
CUES = 3
ACTIONS = {
    "box": spaces.Box(0, 6, (1,)),
    "discrete": spaces.Discrete(CUES),
    "offset": spaces.Discrete(CUES, start=5),
    "hybrid": spaces.Dict({"answer": spaces.Discrete(CUES), "idle": spaces.Box(-1, 1, (1,))}),
}
DEFAULTS = {"task": "match", "actions": "box", "pay": 1.0, "dict": False, "spoil_after": 0}


class Cues(mate.Simulator):
    """Two agents each get one of three cues, and are paid for naming the right one.

    match: its own, on each of four steps. memory: its own, on the last step, though it is shown
    only on the first. talk: its teammate's. patience: if the first agent says 0, both get 2
    and the game ends. Otherwise they get 0.5, which is better only if time limits are
    bootstrapped.
    """

    @classmethod
    def describe(cls, config):
        config = {**DEFAULTS, **config}
        seen = spaces.Box(0, 100, (CUES + 1,))
        if config["dict"]:
            seen = spaces.Dict({"cue": spaces.Discrete(CUES), "late": spaces.Box(0, 100, (1,))})
        team = mate.TeamSpec("pair", 2, seen, ACTIONS[config["actions"]])
        return mate.GameSpec("cues", (team,), config)

    def __init__(self, spec, num_worlds=1, threads=None):
        super().__init__(spec, num_worlds, threads)
        self.task, self.calls = spec.config["task"], 0
        self.cues = np.zeros((num_worlds, STEPS + 1, 2), int)
        self.steps, self.quit = np.zeros(num_worlds, int), np.zeros(num_worlds, bool)

    def reset(self, episodes, wanted):
        powers = CUES ** np.arange(2 * STEPS + 2, dtype=np.uint64)
        digits = episodes.keys[:, None] // powers % CUES
        self.cues[episodes.worlds] = digits.reshape(-1, STEPS + 1, 2)
        self.steps[episodes.worlds], self.quit[episodes.worlds] = 0, False
        return self.frame(episodes.worlds, np.zeros((len(episodes.worlds), 2)))

    def step(self, actions, wanted):
        worlds, answers = np.arange(self.num_worlds), self.answers(actions[0])
        playing, cues = (self.steps < STEPS) & ~self.quit, self.cues[worlds, self.steps]
        if self.task == "memory":
            rewards = (answers == self.cues[:, 0]) * (self.steps == STEPS - 1)[:, None]
            self.quit |= self.steps == STEPS - 1
        elif self.task == "patience":
            rewards = np.where(answers[:, [0, 0]] == 0, 2.0, 0.5)
            self.quit |= playing & (answers[:, 0] == 0)
        else:
            rewards = answers == (cues[:, ::-1] if self.task == "talk" else cues)
        self.steps += playing
        self.calls += 1
        is_spoilt = 0 < self.spec.config["spoil_after"] < self.calls
        pay = np.nan if is_spoilt else self.spec.config["pay"]
        return self.frame(worlds, pay * rewards * playing[:, None])

    def answers(self, actions):
        kind = self.spec.config["actions"]
        if kind == "box":
            return (actions[..., 0] // 2).clip(0, CUES - 1)
        return actions["answer"] if kind == "hybrid" else actions - ACTIONS[kind].start

    def frame(self, worlds, rewards):
        steps, cues = self.steps[worlds], self.cues[worlds, self.steps[worlds]]
        seen = np.zeros((len(worlds), 2, CUES + 1), np.float32)
        if self.task != "patience":
            seen[..., :CUES] = 100 * (cues[..., None] == np.arange(CUES))
        if self.task == "memory":
            seen[steps > 0] = [0, 0, 0, 100]
        if self.spec.config["dict"]:
            seen = {"cue": cues, "late": seen[..., CUES:]}
        truncated = (steps == STEPS) & ~self.quit[worlds]
        return mate.Frame([mate.TeamFrame(seen, rewards)], self.quit[worlds], truncated)


mate.register("Cues-v0", Cues)

SMALL = {"num_envs": 64, "rollout": 8, "batch_size": 256, "hidden": (32, 32), "threads": 1}


def train(folder, algorithm="ippo", steps=12_000, **options):
    return mate.train(algorithm, "Cues-v0", steps=steps, out=folder, **SMALL | options)


def score(run, **changes):
    return mate.evaluate(**run.match(**changes), episodes=300).mean("pair_return")
