"""A Stable-Baselines3 callback that evaluates whole games."""

import inspect
import math
import os
import tempfile
from collections import defaultdict
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from mate_like.adapters.evaluation import Evaluation
from mate_like.core.checks import one_of, whole_number
from mate_like.core.errors import ConfigError, import_extra
from mate_like.kernels.randomness import spread_seeds

import_extra("stable_baselines3", "sb3")

from stable_baselines3.common.callbacks import BaseCallback  # noqa: E402
from stable_baselines3.common.vec_env import VecEnv, sync_envs_normalization, unwrap_vec_normalize  # noqa: E402

from mate_like.adapters.sb3 import SB3Adapter  # noqa: E402


class EvaluationCallback(BaseCallback):
    """Plays whole games now and then, logs their means under `eval/`, and keeps the best model.

    Stable-Baselines3's own `EvalCallback` takes each teammate for an episode. This one counts a
    game once, with its team's mean. Every evaluation plays the same games as `evaluate` would,
    each from a seed of its own that no training run meets. One more is made when training ends.

    Args:
        eval_env: Another `make_sb3` environment, in the same `VecEnv` wrappers as the model's.
        episodes: How many games each evaluation plays.
        every: The model's timesteps between evaluations.
        metric: What the best model has most of: `"return"`, `"length"` or an entry of `info`.
        best_model_path: Where the best model is saved. The statistics of a `VecNormalize` go
            beside it, with the suffix `.vecnormalize.pkl`.
        deterministic: Whether the model takes its likeliest actions.
        seed: Chooses the games.
        verbose: With 1, each result is printed.

    Attributes:
        evaluations: The `Evaluation` at each number of timesteps.
        best: The highest mean of `metric` so far.

    Raises:
        ConfigError: A bad argument. An unknown `metric` shows at the first evaluation.
    """

    def __init__(
        self,
        eval_env: VecEnv,
        episodes: int = 64,
        every: int = 100_000,
        metric: str = "return",
        best_model_path: str | os.PathLike[str] | None = None,
        deterministic: bool = True,
        seed: int = 0,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        adapter = getattr(eval_env, "unwrapped", None)
        if not isinstance(adapter, SB3Adapter):
            raise ConfigError("eval_env must come from make_sb3.")
        if adapter.batch.core.game.endless:
            raise ConfigError(
                "EvaluationCallback needs whole episodes, and here each agent has its own. Give "
                "PolicyAgent(model) to mate.evaluate."
            )
        self.eval_env, self.adapter = eval_env, adapter
        self.episodes = whole_number("episodes", episodes, 1)
        self.every = whole_number("every", every, 1)
        count = max(self.episodes, adapter.shape[0])
        self.seeds = spread_seeds(whole_number("seed", seed, 0), count, "validate").tolist()
        self.metric, self.deterministic = metric, deterministic
        self.path = None if best_model_path is None else Path(best_model_path)
        self.evaluations: dict[int, Evaluation] = {}
        self.best, self.due = -math.inf, self.every

    def _on_training_start(self) -> None:
        if self.training_env.unwrapped is self.adapter:
            raise ConfigError("eval_env is the training environment; make a second one.")
        self.due = self.model.num_timesteps + self.every
        if self.path is not None:
            self.path.parent.mkdir(parents=True, exist_ok=True)

    def _on_step(self) -> bool:
        if self.num_timesteps >= self.due:
            self.due = self.num_timesteps + self.every
            self._evaluate()
        return True

    def _on_training_end(self) -> None:
        self._evaluate()  # the last update came after the last step

    def _evaluate(self) -> None:
        if self.model.get_vec_normalize_env() is not None:
            sync_envs_normalization(self.training_env, self.eval_env)
        if (normalizer := unwrap_vec_normalize(self.eval_env)) is not None:
            normalizer.training = False  # or its statistics would drift during the games
        result = self.evaluations[self.model.num_timesteps] = self._play()
        for name, figures in result.summary().items():
            self.logger.record(f"eval/{name}", figures["mean"])
        score = float(result.mean(one_of("metric", self.metric, result.episodes)))
        if self.verbose:
            interval = result.interval(self.metric)
            print(f"{self.model.num_timesteps:,} steps: {self.metric} {score:.4g} ± {interval:.2g}")
        self.logger.dump(self.model.num_timesteps)
        if score > self.best:
            self.best = score
            if self.path is not None:
                self._save(self.path)

    def _play(self) -> Evaluation:
        """Each world plays a set number of games, so that short ones are not favoured."""
        worlds, agents = self.adapter.shape
        wanted = (self.episodes - np.arange(worlds) + worlds - 1) // worlds
        games: list[list[list[dict[str, Any]]]] = [[] for _ in range(worlds)]
        self.adapter.batch.core.is_evaluating = True
        self.adapter.next_seeds = self.seeds[:worlds]
        self.adapter.planned_seeds = [iter(self.seeds[worlds + i :: worlds]) for i in range(worlds)]
        observations: Any = self.eval_env.reset()
        states, starts = None, np.ones(self.eval_env.num_envs, bool)
        is_masked = "action_masks" in inspect.signature(self.model.predict).parameters
        while wanted.any():
            options = {}
            if is_masked:
                options["action_masks"] = np.stack(self.eval_env.env_method("action_masks"))
            actions, states = self.model.predict(
                observations, states, starts, self.deterministic, **options
            )
            observations, _, starts, infos = self.eval_env.step(actions)
            for world in np.flatnonzero(starts[::agents] & (wanted > 0)):
                games[world].append(infos[world * agents : (world + 1) * agents])
                wanted[world] -= 1
        return _summarised([games[game % worlds][game // worlds] for game in range(self.episodes)])

    def _save(self, path: Path) -> None:
        normalizer = self.model.get_vec_normalize_env()
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:  # files are replaced whole
            self.model.save(Path(folder, "model.zip"))
            if normalizer is not None:
                normalizer.save(str(Path(folder, "statistics")))
                Path(folder, "statistics").replace(path.with_suffix(".vecnormalize.pkl"))
            Path(folder, "model.zip").replace(path if path.suffix else path.with_suffix(".zip"))


def _summarised(games: list[list[dict[str, Any]]]) -> Evaluation:
    """From the last infos of each game's rows."""
    columns: dict[str, list[float]] = defaultdict(list)
    candidates: dict[str, list[int]] = defaultdict(list)
    for infos in games:
        columns["return"].append(np.mean([info["episode"]["r"] for info in infos]))
        columns["length"].append(infos[0]["episode"]["l"])
        for name, value in infos[0].items():
            if name.endswith("_candidate"):
                candidates[name.removesuffix("_candidate")].append(value)
            elif name not in ("seed", "TimeLimit.truncated") and isinstance(value, Real):
                columns[name].append(np.mean([info[name] for info in infos]))
    seeds = np.array([infos[0]["seed"] for infos in games], np.uint64)
    episodes = {name: np.array(values) for name, values in columns.items()}
    return Evaluation(episodes, seeds, {team: np.array(each) for team, each in candidates.items()})
