"""A message between teammates."""

from dataclasses import dataclass
from typing import Any

from gymnasium.utils.env_checker import data_equivalence


@dataclass(eq=False)
class Message:
    """What one agent says to a teammate. `AgentBase.pack_message` fills in all but the content.

    Attributes:
        sender: The agent's index in its team.
        recipient: An index, or None for a broadcast: a copy for every teammate, the sender too.
        content: Anything.
        team: The name of the team.
        broadcasting: Whether it is part of a broadcast.
        world: Which world of a batch.
        is_response: Whether it was sent in the second round.
    """

    sender: int
    recipient: int | None
    content: Any
    team: str
    broadcasting: bool = False
    world: int = 0
    is_response: bool = False

    def __eq__(self, other: object) -> bool:
        """Contents may hold arrays."""
        if not isinstance(other, Message):
            return NotImplemented
        same_envelope = vars(self) | {"content": None} == vars(other) | {"content": None}
        return same_envelope and data_equivalence(self.content, other.content, exact=True)
