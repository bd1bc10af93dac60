"""Trained policies as agents."""

import os
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.crew import Crew
from mate_like.agents.mlp import Mlp
from mate_like.agents.pipeline import Recipe
from mate_like.agents.player import Player, PolicyCrew
from mate_like.agents.sb3_policy import ModelPolicy
from mate_like.core.arrays import Space, Tree, take
from mate_like.core.errors import ConfigError, ResetNeededError
from mate_like.core.message import Message
from mate_like.core.spec import GameSpec
from mate_like.games import GAMES, game_class
from mate_like.stack.infos import Info
from mate_like.stack.layer import Layer
from mate_like.stack.mail import Mail
from mate_like.stack.transforms import Setting
from mate_like.stack.view import Channel, TeamView, View


class PolicyAgent(AgentBase):
    """Seats a Stable-Baselines3 model, or a function from observations to actions, in batches.

    `env` is the environment that the policy was trained on; a model knows its own. The agent
    carries that environment's observation transforms, action set and frame skip. Without one, the
    policy gets the game's own observations. With `deterministic=False`, a model samples.
    One that was trained under `SharedFieldOfView` shares its view through messages.
    """

    def __init__(
        self,
        policy: Any,
        env: Any = None,
        *,
        deterministic: bool = True,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self.policy = _as_policy(policy)
        self.deterministic = deterministic
        self.recipe: Recipe = ()
        self.game_name: str | None = None
        self.config: dict[str, Any] = {}
        self.joint = False  # the policy sees and plays the whole team at once
        self._player: Player | None = None
        self._seat: tuple[GameSpec, int] | None = None
        if env is None and isinstance(self.policy, ModelPolicy):
            env = self.policy.training_env()
            if env is None:
                raise ConfigError("Give PolicyAgent the environment that the model was trained on.")
        if env is not None:
            self._learn_from(_view_of(env))

    def _learn_from(self, view: View) -> None:
        if len(view.teams) != 1:
            raise ConfigError("PolicyAgent needs an environment with a seat for one team.")
        (team,) = view.teams
        self.TEAM, self.recipe = view.game.teams[team.index].name, team.recipe
        self.game_name, self.config = view.game.name, dict(view.game.config)
        if isinstance(self.policy, ModelPolicy):
            shape = self.policy.model.observation_space.shape
            self.joint = (
                shape == (team.size, *(team.observation_space.shape or ())) and view.seat != "agent"
            )
        Player(self, Setting(view.game, View.of(view.game).teams[team.index], 1, team.size))

    def behind(self, view: View, team: str) -> Self:
        """A copy that sees and acts as the user of `view` does, if that user plays `team`."""
        twin = self.clone()
        for played in view.teams:
            if played.name == team:
                # Below a seat, views are shared already.
                twin.recipe = [step for step in played.recipe if step[0] != "SharedFieldOfView"]
        return twin

    def frozen(self) -> Self:
        """A copy that no longer follows the model, and runs without torch."""
        twin = self.clone()
        twin.policy = self._mlp()
        return twin

    def _mlp(self) -> Mlp:
        if isinstance(self.policy, _Function):
            raise ConfigError("Only an MLP model can be saved, not a function.")
        return self.policy if isinstance(self.policy, Mlp) else self.policy.as_mlp()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, at exactly `path`, for `load_agent`."""
        from mate_like.agents.policy_file import Description, write_policy

        mlp = self._mlp()
        description = Description(
            game=self.game_name,
            config=self.config,
            team=self.TEAM and str(self.TEAM),
            recipe=[(name, dict(arguments)) for name, arguments in self.recipe],
            joint=self.joint,
            deterministic=self.deterministic,
            activations=mlp.activations,  # type: ignore[arg-type]
            squashed=mlp.squashed,
        )
        write_policy(path, description, mlp)

    def load(self, path: str | os.PathLike[str]) -> Self:
        from mate_like.agents.policy_file import read_policy

        description, self.policy = read_policy(path)
        self.TEAM, self.recipe, self.joint = description.team, description.recipe, description.joint
        self.game_name, self.config = description.game, description.config
        self.deterministic = description.deterministic
        return self

    def crew(self, env: Layer, team: TeamView) -> Crew:
        crew = PolicyCrew(self, env, team)  # this checks that the policy fits
        needs_messages = crew.player.pipeline.hearsay and env.view.channel is Channel.PYTHON
        by_agent = needs_messages or self.has_python_beyond(PolicyAgent)
        return super().crew(env, team) if by_agent else crew

    # One agent at a time

    def join(self, game: GameSpec, team: TeamView, world: int) -> None:
        super().join(game, team, world)
        self._seat = game, team.index

    def reset(self, observation: Any) -> None:
        super().reset(observation)
        if self.joint:
            raise ConfigError("This policy plays a whole team at once, so it needs a seat.")
        game, index = self._seat or self._infer_seat(observation)
        self._player = Player(self, Setting(game, View.of(game).teams[index]))
        seeds = np.array([[self.next_seed()]], np.uint64)
        self._player.begin(np.arange(1), self._player.checked(observation), seeds)

    def _infer_seat(self, observation: Any) -> tuple[GameSpec, int]:
        if self.game_name is None or self.TEAM is None:
            raise ConfigError("Outside a seat, PolicyAgent needs the environment of its training.")
        game = game_class(self.game_name).game_for(self.config, self.TEAM, observation)
        return game, game.team_index(self.TEAM)

    @property
    def player(self) -> Player:
        if self._player is None:
            raise ResetNeededError("Call PolicyAgent.reset(observation) first.")
        return self._player

    def send_requests(self) -> list[Message]:
        if not len(self.player.talking(np.arange(1))):
            return []
        return [self.pack_message({"observation": self.last_observation})]

    def receive_requests(self, messages: Sequence[Message]) -> None:
        super().receive_requests(messages)
        here = np.zeros(1, np.intp)
        for message in messages if self.player.pipeline.hearsay else ():
            if isinstance(message.content, dict) and "observation" in message.content:
                row = self.player.checked(message.content["observation"])[0]
                self.player.inbox.append(Mail(0, False, here, here, here, row))

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        rows = self.player.checked(observation)
        return take(self.player.act(rows, np.arange(1), deterministic), (0, 0))


def load_agent(path: str | os.PathLike[str], seed: int | None = None) -> PolicyAgent:
    """The agent that `PolicyAgent.save` wrote. No code in the file is run."""
    agent = PolicyAgent(np.copy, seed=seed).load(path)
    if agent.game_name in GAMES and agent.TEAM is not None:  # a bad recipe should show now
        try:
            game = game_class(agent.game_name).SIMULATOR.describe(agent.config)
            team = View.of(game).teams[game.team_index(agent.TEAM)]
            Player(agent, Setting(game, team, 1, team.size if agent.joint else 1))
        except ConfigError as error:
            raise ConfigError(f"{path}: {error}") from None
    return agent


class _Function:
    def __init__(self, function: Callable[[Tree], Tree]) -> None:
        self.function = function

    def __deepcopy__(self, memo: Any) -> "_Function":
        return self

    def check(self, observation_space: Space, action_space: Space) -> None:
        pass

    def __call__(self, observations: Tree, *_: Any) -> Tree:
        return self.function(observations)


def _as_policy(policy: Any) -> Mlp | ModelPolicy | _Function:
    if isinstance(policy, Mlp):
        return policy
    if hasattr(policy, "predict") and hasattr(policy, "observation_space"):
        return ModelPolicy(policy)
    if not callable(policy):
        raise ConfigError(f"PolicyAgent needs a model or a function, not {policy!r}.")
    return _Function(policy)


def _view_of(env: Any) -> View:
    """Of the topmost layer of ours, looking through adapters and other people's wrappers."""
    outside = []
    while not isinstance(env, Layer):
        outside.append(env)
        inner = (
            [vars(env).get(name) for name in ("venv", "env", "envs")]
            if hasattr(env, "__dict__")
            else []
        )
        env = next((each for each in inner if each is not None), None)
        env = env[0] if isinstance(env, Sequence) else env
        if env is None:
            raise ConfigError(f"Expected an environment of mate_like, got {outside[0]!r}.")
    return env.view
