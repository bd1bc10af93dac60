"""The phases of a step, for a group of agents."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from mate_like.agents.base import AgentBase
from mate_like.agents.policy import Policy
from mate_like.core.arrays import Tree, leaves_of, map_tree, take
from mate_like.core.errors import ActionError, ConfigError, MessageError, ResetNeededError
from mate_like.core.message import Message
from mate_like.stack.infos import Info

Infos = Sequence[Info] | Mapping[str, Any] | None
Group = Sequence[AgentBase] | Policy


def group_reset(agents: Group, joint_observation: Tree) -> None:
    """Begin an episode for each agent.

    Args:
        agents: A team's agents in order, or a `Policy` that plays them all.
        joint_observation: A row for each agent.

    Raises:
        ConfigError: The numbers of agents and of rows differ.
    """
    if isinstance(agents, Policy):
        vars(agents)["_members"] = agents.spawn(len(leaves_of(joint_observation)[0]))
    agents = _members(agents)
    for agent, observation in zip(agents, _rows(agents, joint_observation), strict=True):
        call(agent, agent.reset, observation)


def group_observe(agents: Group, joint_observation: Tree, infos: Infos = None) -> None:
    """Show each agent its row.

    Args:
        agents: The team's agents, or one policy.
        joint_observation: A row for each agent.
        infos: A dict for each agent, or an environment's `info`.
    """
    agents = _members(agents)
    inputs = zip(agents, _rows(agents, joint_observation), _infos(agents, infos), strict=True)
    for agent, observation, info in inputs:
        call(agent, agent.observe, observation, info)


def group_communicate(env: Any, agents: Group) -> None:
    """Play both rounds of messages.

    Args:
        env: The environment whose channel carries them.
        agents: The team's agents, or one policy.
    """
    agents = _placed(env, agents)
    send, receive = env.get_wrapper_attr("send_messages"), env.get_wrapper_attr("receive_messages")
    for responses in (False, True):
        if outgoing := [message for agent in agents for message in _messages(agent, responses)]:
            send(outgoing)
        mailbox = env.unwrapped.mailbox
        for agent in agents:
            incoming = receive(agent=agent, responses=responses) if mailbox.unread else []
            call(agent, agent.receive_responses if responses else agent.receive_requests, incoming)


def group_act(
    agents: Group,
    joint_observation: Tree,
    infos: Infos = None,
    deterministic: bool | None = None,
) -> Tree:
    """Ask each agent for its action.

    Args:
        agents: The team's agents, or one policy.
        joint_observation: A row for each agent.
        infos: A dict for each agent, or an environment's `info`.
        deterministic: Passed on to each agent.

    Returns:
        The actions, stacked.
    """
    agents = _members(agents)
    inputs = zip(agents, _rows(agents, joint_observation), _infos(agents, infos), strict=True)
    actions = [call(agent, agent.act, row, info, deterministic) for agent, row, info in inputs]
    try:
        return map_tree(lambda *leaves: np.array(leaves), *actions) if actions else np.empty(0)
    except (KeyError, TypeError, ValueError) as error:
        name = type(agents[0]).__name__
        raise ActionError(f"The actions of a team of {name} differ in shape: {actions}") from error


def group_step(
    env: Any,
    agents: Group,
    joint_observation: Tree,
    infos: Infos = None,
    deterministic: bool | None = None,
) -> Tree:
    """Observe, communicate and act.

    Args:
        env: The environment whose channel carries the messages.
        agents: What `group_reset` was given.
        joint_observation: A row for each agent.
        infos: A dict for each agent, or the environment's `info`.
        deterministic: Passed on to the agents.

    Returns:
        The team's action for `env.step`.

    Raises:
        ActionError: The agents' actions differ in shape.
        MessageError: An agent sends as another.
    """
    agents = _placed(env, agents)
    rows, infos = _rows(agents, joint_observation), _infos(agents, infos)
    group_observe(agents, rows, infos)
    group_communicate(env, agents)
    return group_act(agents, rows, infos, deterministic)


def call(agent: AgentBase, method: Callable[..., Any], *arguments: Any) -> Any:
    """Call an agent's method, and name the agent if it raises."""
    try:
        return method(*arguments)
    except Exception as error:
        error.add_note(f"Raised by {type(agent).__name__}, playing {agent.agent_id}.")
        raise


def _members(agents: Group) -> Sequence[AgentBase]:
    if not isinstance(agents, Policy):
        return agents
    if "_members" not in vars(agents):
        raise ResetNeededError("Call group_reset with this policy first.")
    members: Sequence[AgentBase] = vars(agents)["_members"]
    return members


def _placed(env: Any, group: Group) -> Sequence[AgentBase]:
    """The agents. Those that suit any team are told which one they play."""
    agents = _members(group)
    if agents and agents[0].TEAM is None:
        view = env.get_wrapper_attr("view")
        teams = [team for team in view.teams if team.size == len(agents)]
        if len(teams) != 1:
            raise ConfigError(
                f"Set TEAM on {type(agents[0]).__name__}: its team is not clear here."
            )
        for agent in agents:
            agent.join(view.game, replace(teams[0], decoders=()), agent.world)
    return agents


def _messages(agent: AgentBase, responses: bool) -> list[Message]:
    sent = call(agent, agent.send_responses if responses else agent.send_requests) or ()
    messages = [sent] if isinstance(sent, Message) else call(agent, list, sent)
    for message in messages:
        is_message = isinstance(message, Message)
        if not is_message or (message.team, message.sender) != (agent.TEAM, agent.index):
            raise MessageError(
                f"{type(agent).__name__} may only send messages as {agent.agent_id} to its own "
                f"team; use pack_message. Got {message!r}."
            )
        message.world, message.is_response = agent.world, responses
    return messages


def _rows(agents: Sequence[AgentBase], joint: Tree) -> list[Any]:
    if isinstance(joint, dict):
        return [take(joint, row) for row in range(len(agents))]
    if len(joint) != len(agents):
        raise ConfigError(f"Got {len(joint)} observations for {len(agents)} agents.")
    return list(joint)


def _infos(agents: Sequence[AgentBase], infos: Infos) -> Sequence[Info]:
    if infos is None or not agents:
        return [{} for _ in agents]
    if not isinstance(infos, Mapping):
        return infos
    shared, own = {}, {}
    for name, value in {**infos, **infos.get(agents[0].TEAM, {})}.items():
        is_array = isinstance(value, list | np.ndarray) and name not in agents[0].SHARED_INFO
        if is_array and len(value) == len(agents):
            own[name] = value
        elif not isinstance(value, Mapping):
            shared[name] = value
    return [shared | {name: own[name][row] for name in own} for row in range(len(agents))]
