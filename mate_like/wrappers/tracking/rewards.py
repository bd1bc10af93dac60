"""Rewards for each agent, as weighted sums of terms."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from mate_like.core.arrays import Array, per_agent
from mate_like.core.checks import one_of, real_number
from mate_like.core.errors import ConfigError, RewardFunctionError
from mate_like.core.frame import Frame
from mate_like.core.spec import Summary
from mate_like.kernels.jit import kernel
from mate_like.stack.layer import Env
from mate_like.stack.reward_wrapper import RewardWrapper
from mate_like.stack.team_wrapper import Station
from mate_like.stack.turn import Turn
from mate_like.stack.view import View

# A number, or a function of (agent index, episode from 0, step from 1, raw reward, the term).
Weight = float | Callable[[int, int, int, float, float], float]

_OF_TEAM = "raw_reward", "coverage_rate", "real_coverage_rate", "mean_transport_rate", "baseline"
_REDUCTIONS = "none", "mean", "sum", "max", "min"
_MEAN, _SUM, _MAX = map(_REDUCTIONS.index, ("mean", "sum", "max"))
_LARGEST = 1e300


@kernel
def _reduce(reduction: int, rewards: Array, size: int, shared: Array) -> None:
    """By its place in `_REDUCTIONS`. A lone column stands for all `size` agents."""
    for world, row in enumerate(rewards):
        total, most, least = 0.0, row[0], row[0]
        for reward in row:
            total, most, least = total + reward, max(most, reward), min(least, reward)
        if reduction == _MEAN:
            shared[world] = total / len(row)
        elif reduction == _SUM:
            shared[world] = total * (size // len(row))
        else:
            shared[world] = most if reduction == _MAX else least


class _AuxiliaryRewards(RewardWrapper):
    GAME = "tracking"
    reads, pure, checked = None, True, True
    OF_AGENT: ClassVar[Mapping[str, str]]  # terms, and the game's fields that hold them

    def __init__(
        self, env: Env, coefficients: Mapping[str, Weight], reduction: str = "none"
    ) -> None:
        if not isinstance(coefficients, Mapping):
            raise ConfigError(f"coefficients must map terms to weights, not {coefficients!r}.")
        self.coefficients = {
            one_of("reward term", key, [*_OF_TEAM, *self.OF_AGENT]): weight
            if callable(weight)
            else real_number(f"The weight of {key}", weight, -_LARGEST, _LARGEST)
            for key, weight in coefficients.items()
        }
        self.reduction = one_of("reduction", reduction, _REDUCTIONS)
        super().__init__(env)

    def show(self, view: View, station: Station) -> View:
        self.own = station.team
        terms = [term for term in self.OF_AGENT if term in self.coefficients]
        self.sources = {term: f"{self.TEAM}.{self.OF_AGENT[term]}" for term in terms}
        self.fields = tuple(self.sources.values())
        if any(map(callable, self.coefficients.values())):
            self.fields += ("episode_step",)
        self.names = [
            (k, f"auxiliary_reward_{k}", f"reward_coefficient_{k}") for k in self.coefficients
        ]
        self.episodes = np.full(self.core.num_worlds, -1)
        summaries: dict[str, Summary] = {"num_tracked": "mean", "unique_coverage": "mean"}
        summaries |= {"reward": "sum", "shared_reward": "sum"}
        for _, earned, weight in self.names:
            summaries |= {earned: "sum", weight: "mean"}
        return replace(super().show(view, station), summaries={**view.summaries, **summaries})

    def begin(self, turn: Turn) -> None:
        self.episodes[turn.worlds] += 1
        if self.core.is_evaluating:  # there, an episode follows from its seed alone
            self.episodes[:] = 0
        self._pay(turn.frame, np.zeros(len(turn.worlds)))

    def reward(self, turn: Turn, rewards: Array) -> Array:
        assert turn.resting is not None
        return self._pay(turn.frame, 1.0 - turn.resting)

    def _pay(self, frame: Frame, playing: Array) -> Array:
        """`playing` is 1 for the worlds that took a step, and 0 for those that earn nothing."""
        part, size = frame.teams[self.own.index], self.own.size
        total = None
        for key, earned_name, weight_name in self.names:
            term, weight = self._term(key, frame), self.coefficients[key]
            weights = (
                self._ask(key, weight, term, frame, playing)
                if callable(weight)
                else playing * weight
            )
            earned = _combine(np.multiply, weights, term, size)
            total = earned if total is None else _combine(np.add, total, earned, size)
            part.info[earned_name], part.info[weight_name] = earned, weights
            if key not in frame.info:
                part.info[key] = term
        part.info["reward"] = total = 0 * playing if total is None else total
        if self.reduction != "none" and size:
            shared = np.empty(len(total))
            _reduce(_REDUCTIONS.index(self.reduction), total.reshape(len(total), -1), size, shared)
            part.info["shared_reward"] = total = shared
        rewards: Array = total.copy()
        return rewards

    def _term(self, key: str, frame: Frame) -> Array:
        if key in self.sources:
            return frame.fields[self.sources[key]]
        if key == "baseline":
            return np.ones(len(frame.over))
        return frame.teams[self.own.index].info[key] if key == "raw_reward" else frame.info[key]

    def _ask(self, key: str, weight: Any, term: Array, frame: Frame, playing: Array) -> Array:
        terms, raw = per_agent(term, self.own.size), self._term("raw_reward", frame)
        weights = np.zeros(terms.shape)
        for world in playing.nonzero()[0].tolist():
            when = self.episodes.item(world), frame.fields["episode_step"].item(world)
            for agent, value in enumerate(terms[world].tolist()):
                weights[world, agent] = weight(agent, *when, raw.item(world), value)
                if not math.isfinite(weights[world, agent]):
                    raise RewardFunctionError(
                        f"The weight of {key} came out as {weights[world, agent]}."
                    )
        return weights


def _combine(operation: np.ufunc, first: Array, second: Array, size: int) -> Array:
    if first.ndim != second.ndim:
        first, second = per_agent(first, size), per_agent(second, size)
    combined: Array = operation(first, second)
    return combined


class AuxiliaryCameraRewards(_AuxiliaryRewards):
    """Each camera's reward is a weighted sum of terms, which `reduction` shares across the team.

    Args:
        env: The environment to wrap.
        coefficients: The weight of each term: a number, or a function of (agent index, episode
            from 0, step from 1, raw reward, the term).
        reduction: `"none"`, or the `"mean"`, `"sum"`, `"max"` or `"min"` that all agents then earn.
    """

    TEAM = "camera"
    OF_AGENT: ClassVar = {
        name: name for name in ("soft_coverage_score", "num_tracked", "unique_coverage")
    }


class AuxiliaryTargetRewards(_AuxiliaryRewards):
    """Each target's reward is a weighted sum of terms, which `reduction` shares across the team.

    Args:
        env: The environment to wrap.
        coefficients: The weight of each term: a number, or a function of (agent index, episode
            from 0, step from 1, raw reward, the term).
        reduction: `"none"`, or the `"mean"`, `"sum"`, `"max"` or `"min"` that all agents then earn.
    """

    TEAM = "target"
    OF_AGENT: ClassVar = {
        "soft_coverage_score": "soft_coverage_score",
        "is_tracked": "is_tracked",
        "is_colliding": "is_colliding",
        "lost_bounty": "lost_bounty",
        "goal_progress": "goal_progress",
        "sparse_delivery": "individual_done",
        "normalized_goal_distance": "normalized_goal_distance",
    }
