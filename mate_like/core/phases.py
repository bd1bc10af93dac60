"""The phases of a training run."""

from enum import StrEnum

from mate_like.core.checks import one_of


class RunPhase(StrEnum):
    """What episodes are for. Each phase equals its name in lower case."""

    HEATUP = "heatup"
    TRAIN = "train"
    TEST = "test"  # agents are told to be deterministic, and nothing is randomised

    @classmethod
    def of(cls, name: object) -> "RunPhase":
        return cls(one_of("phase", str(name).lower().replace("-", "").replace("_", ""), list(cls)))
