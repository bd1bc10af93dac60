"""What every run can be told. Each algorithm adds settings of its own."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter, ValidationError

from mate_like.core.config import AnyCase, Count, Number, Section


def _listed(value: object) -> object:
    return value.split(",") if isinstance(value, str) else value


def _reward(value: object) -> object:
    if isinstance(value, str) and value.strip().lower() == "given":
        return "given"
    try:
        return TypeAdapter(dict[str, Number]).validate_python(value)
    except ValidationError:
        raise ValueError(
            "expected given, or terms with numbers, such as {coverage_rate: 1}"
        ) from None


Share = Annotated[Number, Field(ge=0, le=1)]
Weight = Annotated[Number, Field(ge=0)]
Positive = Annotated[Number, Field(gt=0)]
Size = Annotated[Count, Field(ge=1, le=2**20)]
Width = Annotated[Count, Field(ge=1, le=4096)]
Layers = Annotated[tuple[Width, ...], Field(max_length=16), BeforeValidator(_listed)]
Hidden = Annotated[Layers, Field(min_length=2)]


class Settings(Section):
    """The settings that all algorithms share. Where the default is None, the game decides."""

    id: str = "MATE-4v8-9-v0"
    team: str | None = None
    seed: Annotated[Count, Field(ge=0, lt=2**63)] = 0
    seconds: Positive | None = None
    steps: Annotated[Count, Field(ge=1)] | None = None
    device: str = "cpu"
    threads: Annotated[Count, Field(ge=1, le=1024)] | None = None
    precision: Annotated[Literal["bfloat16", "float32"], AnyCase] | None = None
    warm_start: str | None = None  # the folder of a run whose weights it begins with

    # How the game is shown to the learner.
    messages: bool = False
    hierarchical: bool = False
    inputs: Annotated[Literal["forecast", "egocentric", "rescaled", "given"], AnyCase] | None = None
    reward: Annotated[Any, BeforeValidator(_reward)] = None  # "given", or weights by term
    frame_skip: Annotated[Count, Field(ge=1, le=1000)] | None = None
    levels: Annotated[Count, Field(ge=0, le=1001)] | None = None  # 0 keeps actions continuous

    recurrent: bool = False
    hidden: Hidden = (256, 128)
    memory_size: Width = 64

    num_envs: Size = 1024
    rollout: Annotated[Count, Field(ge=1, le=4096)] = 8
    batch_size: Size = 4096  # agents' decisions in one step of the optimiser
    gamma: Share = 0.99
    trace_decay: Share = 0.9  # the lambda of lambda-returns
    optimizer: Annotated[Literal["muon", "adam"], AnyCase] = "muon"
    learning_rate: Positive = 8e-3  # it falls to zero over the run
