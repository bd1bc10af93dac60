"""A BenchMARL task for any of our ids, on top of the TorchRL adapter."""

import contextlib
import functools
import pickle
import pkgutil
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.errors import ConfigError, import_extra

import_extra("benchmarl", "benchmarl")

import torch  # noqa: E402
from benchmarl.environments import TaskClass  # noqa: E402
from benchmarl.experiment import Callback  # noqa: E402
from tensordict import TensorDictBase  # noqa: E402
from torchrl.data import Composite  # noqa: E402
from torchrl.envs import EnvBase, ObservationNorm, Transform  # noqa: E402

from mate_like.adapters.torchrl import TorchRLAdapter  # noqa: E402

_FACTORY = "mate_like.factories:make_torchrl"  # an entry point, like those of our ids
_NO_REAL_BOUND = 1e9  # such as that of a rule's memory


class BenchMARLTask(TaskClass):  # type: ignore[misc]
    """A task for BenchMARL's `Experiment` and `Benchmark`. Each team that you play is a group.

    The wrappers decide whether actions are continuous or discrete. Evaluation plays other episodes
    than training, and makes a video if `render_mode` is "rgb_array".

    Args:
        id: A registered id.
        scale_state: Divide the state, which central critics and mixers see, by its bounds.
        options: Those of `make_torchrl`, without `num_envs`. BenchMARL pickles them.

    Attributes:
        name: What BenchMARL files the results under; at first the id.
        config: The options.

    Raises:
        ConfigError: The id or an option cannot work, or BenchMARL cannot learn in this game.
        MissingExtraError: BenchMARL is not installed.
    """

    def __init__(self, id: str, *, scale_state: bool = True, **options: Any) -> None:
        super().__init__(id, options)
        self.id, self.scale_state = id, scale_state
        if "num_envs" in options:
            raise ConfigError(
                "BenchMARL decides num_envs. Set on_policy_n_envs_per_worker, "
                "off_policy_n_envs_per_worker and evaluation_episodes in its ExperimentConfig."
            )
        if options.get("render_mode") not in (None, "rgb_array"):
            raise ConfigError("BenchMARL only records videos. Use render_mode='rgb_array'.")
        try:
            pickle.dumps(options)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            raise ConfigError(
                f"BenchMARL pickles a task's options, and cannot here: {error}. Use a WrapperSpec, "
                "a file, or classes and functions from the top level of a module."
            ) from error
        self._make(1).close()

    def _make(self, num_envs: int, seed: int | None = None) -> TorchRLAdapter:
        env: TorchRLAdapter = pkgutil.resolve_name(_FACTORY)(self.id, num_envs, **self.config)
        try:
            _check_actions(env)
            _check_episodes(env)
        except ConfigError:
            env.close()
            raise
        if seed is not None:
            env.set_seed(seed)
        return env

    def get_env_fun(
        self, num_envs: int, continuous_actions: bool, seed: int | None, device: str | torch.device
    ) -> Callable[[], TorchRLAdapter]:
        """A function that makes `num_envs` worlds, whose episodes follow from `seed`.

        Raises:
            ConfigError: `device` is not the CPU, or `continuous_actions` does not fit the wrappers.
        """
        if torch.device(device).type != "cpu":
            raise ConfigError("Our games run on sampling_device='cpu'. Set train_device instead.")
        if continuous_actions != self.supports_continuous_actions():
            raise ConfigError(f"continuous_actions={continuous_actions} does not fit {self}.")
        return functools.partial(self._make, num_envs, seed)

    def supports_continuous_actions(self) -> bool:
        """Whether the actions are a `Box`."""
        with contextlib.closing(self._make(1)) as env:
            return isinstance(env.teams[0].action_space, spaces.Box)

    def supports_discrete_actions(self) -> bool:
        """Whether the actions are `Discrete`."""
        return not self.supports_continuous_actions()

    def max_steps(self, env: EnvBase) -> int:
        """The most decisions in an episode. From now on, `env` plays evaluation's episodes."""
        # BenchMARL makes both of its environments with one seed, and asks this only of evaluation's
        adapter = getattr(env, "base_env", env)
        adapter.seed_purpose = "validate"
        view = adapter.game_view
        return int(-(-view.game.config["max_episode_steps"] // view.period))

    def has_render(self, env: EnvBase) -> bool:
        """Whether `env` was made with a `render_mode`."""
        return env.render_mode is not None

    def group_map(self, env: EnvBase) -> dict[str, list[str]]:
        """The names of each team's agents."""
        return dict(env.group_map)

    def observation_spec(self, env: EnvBase) -> Composite:
        """Each group's `observation`."""
        return _of_groups(env, "observation")

    def action_spec(self, env: EnvBase) -> Composite:
        """Each group's `action`."""
        return env.full_action_spec_unbatched.clone()

    def action_mask_spec(self, env: EnvBase) -> Composite | None:
        """Each group's `action_mask`, if there are masks."""
        return _of_groups(env, "action_mask") if env.teams[0].masked else None

    def state_spec(self, env: EnvBase) -> Composite | None:
        """The game's `state`, if it has one."""
        spec = env.full_observation_spec_unbatched
        return Composite(state=spec["state"]) if env.batch.wanted else None

    def info_spec(self, env: EnvBase) -> None:
        """Groups have no info. The game's metrics are at the root, where BenchMARL logs them."""

    def get_env_transforms(self, env: EnvBase) -> list[Transform]:
        """The scaling of the state, which no wrapper reaches."""
        if not self.scale_state or self.state_spec(env) is None:
            return []
        core = env.batch.core
        space = getattr(core, "state_space", core.game.state_space)  # the tighter, if there are two
        bounds = np.maximum(abs(space.low), abs(space.high))
        scale = np.where((bounds > 0) & (bounds < _NO_REAL_BOUND), bounds, 1).astype(np.float32)
        return [ObservationNorm(0.0, torch.from_numpy(scale), ["state"], standard_normal=True)]

    @staticmethod
    def env_name() -> str:
        """What BenchMARL files all of our tasks under."""
        return "mate_like"

    @staticmethod
    def log_info(batch: TensorDictBase) -> dict[str, float]:
        """The mean of each metric over the last steps of the episodes that end in `batch`."""
        ended = batch["next", "done"].squeeze(-1)
        if not ended.any():
            return {}
        last = batch["next", "info"][ended]
        return {f"collection/final/{name}": value.mean().item() for name, value in last.items()}

    @staticmethod
    def metrics_callback() -> Callback:
        """A callback that logs the game's metrics in evaluations, under `eval/info/`.

        As in `evaluate`, an episode counts with a rate's mean, a reward's sum, or the last value.
        """
        return _EvaluationMetrics()

    def __repr__(self) -> str:
        return f"BenchMARLTask({self.id!r}, **{self.config!r})"

    def __str__(self) -> str:
        """BenchMARL shows this when it refuses an algorithm for its kind of actions."""
        return (
            f"{self.name}, whose actions are continuous or discrete as its wrappers make them "
            "(add or remove one such as DiscreteCamera or DiscreteTarget)"
        )


class _EvaluationMetrics(Callback):  # type: ignore[misc]
    def on_evaluation_end(self, rollouts: list[TensorDictBase]) -> None:
        """BenchMARL has cut each rollout to its first episode."""
        means = {}
        for name, field in self.experiment.test_env.game_view.game.info.items():
            episodes = [rollout["next", "info", name] for rollout in rollouts]
            values = [_summarized(steps, field.summary) for steps in episodes]
            means[f"eval/info/{name}"] = torch.stack(values).mean().item()
        self.experiment.logger.log(means, step=self.experiment.n_iters_performed)


def _summarized(steps: torch.Tensor, summary: str) -> torch.Tensor:
    if summary == "last":
        return steps[-1]
    return steps.sum(0) if summary == "sum" else steps.mean(0)


def _of_groups(env: EnvBase, key: str) -> Composite:
    spec = env.full_observation_spec_unbatched
    groups = {name: spec[name] for name in env.group_map}
    return Composite(
        {name: Composite({key: group[key]}, shape=group.shape) for name, group in groups.items()}
    )


def _check_actions(env: TorchRLAdapter) -> None:
    for team in env.teams:
        space = team.action_space
        is_vector = isinstance(space, spaces.Box) and len(space.shape) == 1
        if not (is_vector or isinstance(space, spaces.Discrete)):
            raise ConfigError(
                f"BenchMARL takes a Discrete or a flat Box, but a {team.name}'s action is {space}. "
                "Use make_torchrl or, with HierarchicalCamera, add DiscreteMultiSelection or give "
                "multi_selection=False."
            )
    if len({isinstance(team.action_space, spaces.Box) for team in env.teams}) > 1:
        raise ConfigError(
            "BenchMARL needs all teams' actions to be continuous, or all discrete. Use both "
            "DiscreteCamera and DiscreteTarget or neither, or play one team with team=."
        )
    if len({team.masked for team in env.teams}) > 1:
        raise ConfigError(
            "BenchMARL needs action masks for all teams or for none. Play one team with team=."
        )


def _check_episodes(env: TorchRLAdapter) -> None:
    if "max_episode_steps" not in env.game_view.game.config:
        raise ConfigError(
            "BenchMARL needs the length of the longest episode. Put max_episode_steps in the "
            "config of this game's spec, or use make_torchrl."
        )
    ending_apart = sum(team.size for team in env.teams if team.ends_apart)
    if ending_apart > 1 and env.batch.core.done_condition == "all":
        raise ConfigError(
            "Under done_condition='all' a finished agent waits for the others, and BenchMARL would "
            "learn from its idle steps. Use done_condition='any', parallel_env or make_torchrl."
        )
