"""Plays a batch of worlds with a copy of the actor, and keeps what happens."""

import copy
from typing import Any

import numpy as np
import torch
from torch import Generator, Tensor

from mate_like.training.batch import Batch
from mate_like.training.learner import Learner
from mate_like.training.networks import Mail
from mate_like.training.scores import Scores
from mate_like.training.worlds import Outcome, Worlds

_OLDEST = 256  # a message whose stamp is older has been edited on its way


class Collector:
    """Its actor changes only in `follow`, so that it can run while the learner trains."""

    def __init__(self, worlds: Worlds, learner: Learner, dtype: torch.dtype, seed: int) -> None:
        self.worlds, self.learner, self.dtype = worlds, learner, dtype
        self.actor = copy.deepcopy(learner.actor).requires_grad_(False)
        self.device = learner.units.mean.device
        self.random = Generator(self.device).manual_seed(seed)
        self.scores, self.clock = Scores(worlds), 2 * _OLDEST
        shape = worlds.count, 1, worlds.sizes.agents
        self.nothing = torch.zeros(worlds.count, 1, 0, device=self.device)
        self.memory = torch.zeros(*shape, self.actor.memory_size, device=self.device)
        self.fresh = torch.ones(shape, dtype=torch.bool, device=self.device)
        self.latest: Batch | None = None
        self.seed = seed

    def follow(self) -> None:
        """Take the learner's present weights."""
        self.actor.load_state_dict(self.learner.actor.state_dict())

    def collect(self, steps: int) -> Batch:
        """The latest step again, and `steps` more."""
        if self.latest is None:
            outcome = self.worlds.reset(self.seed)
            self.latest, self.scores.acting = self._answer(outcome), outcome.acting
        taken = [self.latest]
        for _ in range(steps):
            outcome = self.worlds.step(taken[-1].actions[:, 0].cpu().numpy())
            self.scores.add(outcome)
            taken.append(self._answer(outcome))
        self.latest = taken[-1]
        return Batch.joined(taken)

    def _tensor(self, values: Any, dtype: torch.dtype) -> Tensor:
        if values is None:
            return self.nothing
        return torch.from_numpy(values).to(self.device, dtype)[:, None]

    def _answer(self, outcome: Outcome) -> Batch:
        """One step of experience, in which the actor has looked, talked and chosen."""
        actor, nothing = self.actor, self.nothing
        step = Batch(
            observations=self._tensor(outcome.observations, self.dtype),
            states=self._tensor(outcome.states, self.dtype),
            masks=self._tensor(outcome.masks, torch.bool),
            rewards=self._tensor(outcome.rewards, torch.float32),
            terminated=self._tensor(outcome.terminated, torch.bool),
            ended=self._tensor(outcome.ended, torch.bool),
            acting=self._tensor(outcome.acting, torch.bool),
            fresh=self.fresh,
            memory=self.memory,
            **dict.fromkeys(["inbox", "arrived", "ages", "actions", "log_probs"], nothing),
        )
        features, self.memory = actor.encode(step)
        self.fresh, self.clock, heard = step.ended, self.clock + 1, None
        if actor.talk is not None:
            step.inbox, step.arrived, step.ages = actor.talk.converse(features, self._send)
            heard = actor.talk.listen(features, step.inbox, step.arrived)
        latent = actor.think(features, heard)
        if not latent.sum().isfinite():
            raise FloatingPointError
        policy = actor.policy(latent, step.masks)
        step.actions = self.learner.explore(policy, self.random)
        if self.learner.ON_POLICY:
            step.log_probs = policy.log_prob(step.actions)
        return step

    def _send(self, messages: Tensor, reply: bool) -> Mail:
        """Each message carries a stamp of its step, by which a gradient finds a delayed one."""
        clock = self.clock % 2**22 + _OLDEST
        stamped = torch.nn.functional.pad(messages[:, 0].float(), (0, 1), value=clock)
        inbox, arrived = self.worlds.env.exchange(stamped.cpu().numpy(), reply=reply)
        ages = clock - np.rint(inbox[..., -1])
        ages = np.where((ages >= 0) & (ages < _OLDEST), ages, 0)
        arrived &= ~np.eye(arrived.shape[1], dtype=bool)  # an agent knows what it said itself
        return Mail(
            self._tensor(inbox[..., :-1], self.dtype),
            self._tensor(arrived, torch.bool),
            self._tensor(ages, torch.int64),
        )
