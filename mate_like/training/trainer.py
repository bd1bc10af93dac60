"""The loop of a run: collect and learn side by side, and keep the folder up to date."""

import contextlib
import copy
import importlib.metadata
import os
import pickle
import platform
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

import mate_like as mate
from mate_like import ConfigError, TrainingError
from mate_like.core.arrays import reuse_freed_memory
from mate_like.core.files import replacing
from mate_like.training import naming, runs
from mate_like.training.batch import Batch
from mate_like.training.collector import Collector
from mate_like.training.export import as_agent
from mate_like.training.plans import Plan
from mate_like.training.stopping import deferred_interrupt
from mate_like.training.worlds import Worlds

Progress = Callable[[float, Mapping[str, float]], None]

_ROWS = 200  # of the curves, at most, for a run's whole budget
_SAVING_SECONDS = 5.0
_LIBRARIES = "gymnasium", "numba", "numpy", "torch"


class Trainer:
    """Builds everything that can fail at once. Nothing is written until `run`."""

    def __init__(self, plan: Plan, env: Any, folder: Path) -> None:
        self.plan, self.settings, self.folder = plan, plan.settings, folder
        self.device, self.dtype = plan.settings.device, getattr(torch, str(plan.settings.precision))
        self.worlds = Worlds(env, plan.kind.CENTRAL)
        self.files = naming.digests(plan.options)
        self.steps, self.seconds, self.iterations = 0, 0.0, 0
        self.rows: list[dict[str, float]] = []
        self.losses: defaultdict[str, list[float]] = defaultdict(list)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(self._seed("weights"))
            self.learner = plan.kind(self.worlds.sizes, plan.settings).to(self.device)
        if (folder / runs.CHECKPOINT).exists():
            saved = self._load(folder)
            self.steps, self.seconds, self.iterations = saved["counts"]
            self.rows = saved["rows"]
        elif plan.settings.warm_start is not None:
            self._load(Path(plan.settings.warm_start))
        self.learner.progress = self.progress
        self.learner.random.manual_seed(self._seed("updates"))
        self.collector = Collector(self.worlds, self.learner, self.dtype, self._seed("episodes"))
        self.collector.scores.steps = self.steps
        self.last_good = copy.deepcopy(self.collector.actor.state_dict())
        try:
            self._collect(1)  # compiles the kernels, and shows faults of the game
        except FloatingPointError:
            raise ConfigError("The game's first observations are not finite.") from None
        if not self.iterations:
            self.worlds.adapt()
        as_agent(self.collector.actor, self.worlds).as_arrays()  # it must be possible to save it

    def _seed(self, purpose: str) -> int:
        """Seeds 0 and 1 share nothing, and a resumed run meets new episodes."""
        sources = [self.settings.seed, self.iterations, *purpose.encode()]
        return int(np.random.default_rng(sources).integers(2**63))

    def _load(self, folder: Path) -> dict[str, Any]:
        path = folder / runs.CHECKPOINT
        if not os.path.isfile(path):
            raise ConfigError(f"warm_start must be the folder of a run, with its {path.name}.")
        try:
            saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
            weights, sums = saved["learner"], saved["scales"]
        except (OSError, RuntimeError, EOFError, LookupError, ValueError, pickle.PickleError):
            raise ConfigError(f"{path} is damaged, or is no checkpoint.") from None
        try:
            self.learner.load_state_dict(weights)
            for name, scale in self.worlds.scales.items():
                scale.sums.copy_(sums[name])
        except (RuntimeError, LookupError, ValueError):
            raise ConfigError(
                f"{folder} has another network. Its algorithm, layers, observations, state and "
                "actions must be of the same sizes as here."
            ) from None
        self.worlds.adapt()
        return saved

    @property
    def progress(self) -> float:
        """The share of the budget that is spent."""
        by_steps = self.steps / self.settings.steps if self.settings.steps else 0.0
        by_clock = self.seconds / self.settings.seconds if self.settings.seconds else 0.0
        return min(max(by_steps, by_clock), 1.0)

    def run(self, report: Progress | None) -> None:
        """Train until the budget is spent. After Ctrl-C it ends its iteration and saves."""
        reuse_freed_memory()
        self._write_status()
        runs.write_json(self.folder / runs.SETTINGS, self.plan.as_data())
        self.save()
        # TensorBoard drops what a killed run had logged after its last checkpoint.
        board: Any = SummaryWriter(self.folder / "tensorboard", purge_step=self.steps + 1)
        with contextlib.closing(board), ThreadPoolExecutor(1) as pool, deferred_interrupt() as stop:
            try:
                self._train(pool, board, stop, report)
            except FloatingPointError:
                raise self._give_up() from None
            self.save()

    def _train(
        self, pool: ThreadPoolExecutor, board: Any, stop: threading.Event, report: Progress | None
    ) -> None:
        started, saved_at, logged = time.perf_counter() - self.seconds, self.seconds, -1
        batch = self._collect(self.settings.rollout)
        while self.progress < 1 and not stop.is_set():
            batch = self._iterate(batch, pool)
            self.seconds = time.perf_counter() - started
            self.steps, self.iterations = self.collector.scores.steps, self.iterations + 1
            if int(self.progress * _ROWS) > logged:
                logged = int(self.progress * _ROWS)
                self._log(board)
            if report is not None:
                report(self.progress, self.rows[-1])
            if self.seconds - saved_at > _SAVING_SECONDS:
                saved_at = self.seconds
                self.save()

    def _iterate(self, batch: Batch, pool: ThreadPoolExecutor) -> Batch:
        """Learn from one batch while the next is collected. One thread gives the same result."""
        self.learner.progress = self.progress
        learning = pool.submit(self._learn, batch)
        if self.plan.threads == 1:
            learning.result()
        upcoming = self._collect(self.settings.rollout)
        learning.result()
        self.last_good = copy.deepcopy(self.collector.actor.state_dict())
        self.collector.follow()
        self.worlds.adapt()
        return upcoming

    def _give_up(self) -> TrainingError:
        """Go back to the last weights from which a whole update had finite losses."""
        self.collector.actor.load_state_dict(self.last_good)
        as_agent(self.collector.actor, self.worlds).save(self.folder / runs.POLICY)
        return TrainingError(
            f"The loss or the policy is not finite after {self.steps:,} steps. Is a reward or an "
            "observation not finite, or is learning_rate too high? The last good policy is in "
            f"{self.folder / runs.POLICY}."
        )

    def _autocast(self) -> torch.autocast:
        kind = torch.device(self.device).type
        return torch.autocast(kind, torch.bfloat16, enabled=self.dtype is torch.bfloat16)

    def _collect(self, steps: int) -> Batch:
        with torch.no_grad(), self._autocast():
            return self.collector.collect(steps)

    def _learn(self, batch: Batch) -> None:
        with self._autocast():
            self.learner.units.update(batch, self.settings.gamma)
            for losses in self.learner.learn(batch):
                for name, value in losses.items():
                    self.losses[name].append(value.item())
        weights = torch.nn.utils.get_total_norm(self.learner.parameters(), foreach=True)
        if not (weights.isfinite() and all(np.isfinite(v).all() for v in self.losses.values())):
            raise FloatingPointError

    def _log(self, board: Any) -> None:
        figures = self.collector.scores.take()
        figures |= {name: float(np.mean(values)) for name, values in self.losses.items()}
        self.losses.clear()
        self.rows.append({"steps": self.steps, "seconds": round(self.seconds, 3), **figures})
        for name, value in figures.items():
            board.add_scalar(name, value, self.steps)

    def save(self) -> None:
        """The checkpoint comes first, because a resumed run writes all else again from it."""
        checkpoint = {
            "learner": self.learner.state_dict(),
            "scales": {name: scale.sums for name, scale in self.worlds.scales.items()},
            "counts": (self.steps, self.seconds, self.iterations),
            "rows": self.rows,
        }
        if self.iterations:
            with replacing(self.folder / runs.CHECKPOINT) as draft, draft.open("wb") as file:
                torch.save(checkpoint, file)
        as_agent(self.collector.actor, self.worlds).save(self.folder / runs.POLICY)
        runs.write_table(self.folder / runs.CURVES, self.rows)
        self._write_status()

    def _write_status(self) -> None:
        versions = {"mate_like": mate.__version__, "python": platform.python_version()}
        versions |= {name: importlib.metadata.version(name) for name in _LIBRARIES}
        status = {
            "steps": self.steps,
            "seconds": round(self.seconds, 3),
            "finished": self.progress == 1,
            "versions": versions,
            "options": list(self.plan.options),
            "files": self.files,
            "game": self.plan.game,
        }
        runs.write_json(self.folder / runs.STATUS, status)
