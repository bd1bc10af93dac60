"""The two teams."""

from enum import Enum


class Team(str, Enum):  # noqa: UP042 - a StrEnum's value could not be the index
    """Equal to its name, with its place in the game's tuples as `value`."""

    CAMERA = 0, "camera"
    TARGET = 1, "target"

    def __new__(cls, index: int, name: str = "") -> "Team":
        member = str.__new__(cls, name)
        member._value_ = index
        return member

    __str__ = str.__str__
    __repr__ = str.__repr__

    @classmethod
    def _missing_(cls, value: object) -> "Team | None":
        return next((team for team in cls if team == value), None)
