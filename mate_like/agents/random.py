"""The opponent that every game has."""

from typing import Any

from mate_like.agents.base import AgentBase
from mate_like.stack.infos import Info, sampling_mask


class RandomAgent(AgentBase):
    """Draws each action from its space, within the action mask if there is one."""

    def act(
        self, observation: Any, info: Info | None = None, deterministic: bool | None = None
    ) -> Any:
        mask = (info or {}).get("action_mask")
        return self.action_space.sample(
            None if mask is None else sampling_mask(self.action_space, mask)
        )
