"""Trained policies as agents."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self, cast

from mate_like.agents.behind import Behind
from mate_like.agents.crew import Crew
from mate_like.agents.hooks import Place
from mate_like.agents.member import Member
from mate_like.agents.network_policy import NetworkPolicy
from mate_like.agents.networks.base import Network
from mate_like.agents.networks.lookup import as_network, training_env
from mate_like.agents.networks.mlp import Mlp
from mate_like.agents.networks.model import ModelNetwork
from mate_like.agents.networks.outside import chain_of
from mate_like.agents.networks.team import TeamNetwork
from mate_like.agents.policy import Policy
from mate_like.agents.recipes import Carried, recipe_of, unwrap
from mate_like.agents.talking import Asking, Broadcasting
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.core.spec import GameSpec
from mate_like.games import GAMES, game_class
from mate_like.stack.mail import Mailbox
from mate_like.stack.view import TeamView, View

if TYPE_CHECKING:
    from mate_like.agents.networks.file import Description


class PolicyAgent(Member):
    """Seats a trained policy, with the wrappers of its training.

    It plays as it did in `env`: the agent carries that environment's observation wrappers, action
    wrappers and frame skip, and a model's normalisation and recurrent state.

    Args:
        policy: A Stable-Baselines3 model, a `Policy`, a `TeamNetwork`, a torch module, or a
            function from rows of observations to rows of actions.
        env: The environment that it was trained on; a model knows its own. Without one, the
            policy gets the game's own observations.
        deterministic: With False, a model samples.
        seed: Combined with each episode's own seed.
        leave_behind: The names of wrappers that it should play without.

    Raises:
        ConfigError: The policy does not fit `env`, or a wrapper cannot follow it into a seat.
    """

    def __init__(
        self,
        policy: Any,
        env: Any = None,
        *,
        deterministic: bool = True,
        seed: int | None = None,
        leave_behind: Collection[str] = (),
    ) -> None:
        super().__init__(getattr(policy, "given_seed", None) if seed is None else seed)
        self.deterministic = deterministic
        self.recipe: list[Carried] = []
        self.game_name: str | None = None
        self.config: dict[str, Any] = {}
        self.joint = False  # the policy sees and plays the whole team at once
        if env is None and hasattr(policy, "predict") and hasattr(policy, "observation_space"):
            env = training_env(policy)
            if env is None:
                raise ConfigError("Give PolicyAgent the environment that the model was trained on.")
        view, outside = (None, []) if env is None else unwrap(env)
        self.policy: Policy | Network
        if leave_behind and view is None:
            raise ConfigError("leave_behind names wrappers of an environment, so give that too.")
        if isinstance(policy, Policy):
            if not deterministic:
                raise ConfigError("deterministic is for models. A Policy reads turn.deterministic.")
            self.policy, self.TEAM = policy, policy.TEAM
        else:
            self.policy = as_network(policy, outside)
        if view is not None:
            names = [leave_behind] if isinstance(leave_behind, str) else leave_behind
            self._learn_from(view, [*outside, *chain_of(training_env(policy))], names)

    def _learn_from(self, view: View, outside: list[Any], leave_behind: Collection[str]) -> None:
        if len(view.teams) != 1:
            names = " or ".join(repr(each.name) for each in view.teams)
            raise ConfigError(
                f"PolicyAgent needs an environment for one team. Give it team={names}."
            )
        (team,) = view.teams
        if self.TEAM not in (None, team.name):
            raise ConfigError(f"This policy is for the {self.TEAM} team, not the {team.name} team.")
        self.TEAM, self.recipe = (
            view.game.teams[team.index].name,
            recipe_of(view, outside, leave_behind),
        )
        if isinstance(self.policy, ModelNetwork):
            self.recipe += [Carried(name, {}) for name in self.policy.wrappers_lacking(team)]
        self.game_name, self.config = view.game.name, dict(view.game.config)
        whole_team = team.size, *(team.observation_space.shape or ())
        if isinstance(self.policy, Network) and view.seat != "agent":
            self.joint = self.policy.observation_shape == whole_team
        self.check_fit(view.game)

    def check_fit(self, game: GameSpec) -> None:
        """Raise `ConfigError` now if it could not play in `game`."""
        team, mailbox = View.of(game).teams[game.team_index(self.TEAM)], Mailbox()
        policy = self.make_policy()
        policy.is_trial = True
        Crew(policy, Place(game, team, self.TEAM, 1, 1, mailbox.accept, mailbox))

    def make_policy(self) -> Behind:
        policy = self.policy
        if isinstance(policy, TeamNetwork) and policy.talks:
            policy = (Asking if policy.asks else Broadcasting)(policy, False, self.deterministic)
        elif isinstance(policy, Network):
            policy = NetworkPolicy(policy, self.joint, self.deterministic)
        behind = Behind(policy, self.recipe, self.game_name, self.given_seed)
        behind.knows_rules = self.game_name is None or bool(self.config.get("rules"))
        return behind

    def shared_parts(self) -> Iterable[object]:
        return [self.policy, self.recipe]

    def behind(self, view: View, team: str) -> Self:
        """A copy that sees and acts as the user of `view` does, if that user plays `team`."""
        twin = self.clone()
        for played in view.teams:
            if played.name == team:
                twin.recipe = [
                    Carried.of(each) for each in played.recipe if not isinstance(each, str)
                ]
        return twin

    def frozen(self) -> Self:
        """A copy that no longer follows the model, and runs without torch.

        Raises:
            ConfigError: The policy is not a network that can be copied.
        """
        twin = self.clone()
        twin.policy = self._network().frozen()
        return twin

    def _network(self) -> Network:
        if not isinstance(self.policy, Network):
            raise ConfigError(
                "Only a model's weights can be saved or frozen, and not a Policy's code."
            )
        return self.policy

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, at exactly `path`, for `load_agent`. It names its wrappers' classes.

        Raises:
            ConfigError: The network cannot be copied, or a wrapper's argument is not plain data.
        """
        from mate_like.agents.networks.file import write_archive

        write_archive(path, self.as_arrays())

    def as_arrays(self) -> dict[str, Array]:
        """The contents of its file."""
        from mate_like.agents.networks.file import Description, policy_arrays

        if self.game_name in GAMES:  # such as a rule's arguments, which must be data to be loaded
            game_class(self.game_name).SIMULATOR.describe(self.config)
        description = Description(
            game=self.game_name,
            config=self.config,
            team=self.TEAM and str(self.TEAM),
            recipe=[each.as_data() for each in self.recipe],
            joint=self.joint,
            deterministic=self.deterministic,
        )
        return policy_arrays(description, cast(Mlp | TeamNetwork, self._network().frozen()))

    def load(self, path: str | os.PathLike[str]) -> Self:
        """Become the agent in a file that `save` wrote."""
        from mate_like.agents.networks.file import read_policy

        return self.become(*read_policy(path))

    def become(self, description: "Description", network: Network) -> Self:
        """Take on what a file holds."""
        self.policy, self.TEAM, self.joint = network, description.team, description.joint
        self.recipe = [Carried.from_data(*each) for each in description.recipe]
        self.game_name, self.config = description.game, description.config
        self.deterministic = description.deterministic
        return self

    def reset(self, observation: Any) -> None:
        if self.joint:
            raise ConfigError("This policy plays a whole team at once, so it needs a seat.")
        super().reset(observation)

    def lone_team(self, observation: Any) -> tuple[GameSpec, TeamView]:
        if self.game_name is None or self.TEAM is None:
            raise ConfigError("Outside a seat, PolicyAgent needs the environment of its training.")
        game = game_class(self.game_name).game_for(self.config, self.TEAM, observation)
        team = View.of(game).teams[game.team_index(self.TEAM)]
        size = max(team.size, self._team_size, self.index + 1)
        return game, replace(team, size=size, rows=size)
