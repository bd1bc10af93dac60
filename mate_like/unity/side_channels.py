"""The side channels: frames of a UUID, a length and a payload of little-endian items."""

import struct
from collections.abc import Iterator, Sequence
from uuid import UUID

import numpy as np

from mate_like.core.checks import one_of, real_number, whole_number
from mate_like.core.errors import ConfigError
from mate_like.core.samplers import Gaussian, MultiRangeUniform, Sampler, Uniform

ENGINE = UUID("e951342c-4f7e-11ea-b238-784f4387d1f7")
PARAMETERS = UUID("534c891e-810f-11ea-a9d0-822485860400")
STATISTICS = UUID("a1d8f7b7-cec8-50f9-b78b-d3e165a78520")
FLOAT_PROPERTIES = UUID("60ccf7d0-4f7e-11ea-b238-784f4387d1f7")

AGGREGATIONS = "mean", "latest", "sum", "histogram"
_ENGINE_SETTINGS = (
    "resolution",
    "quality_level",
    "time_scale",
    "target_frame_rate",
    "capture_frame_rate",
)


def frame(channel: UUID, payload: bytes) -> bytes:
    return channel.bytes_le + struct.pack("<i", len(payload)) + payload


def frames(data: bytes) -> Iterator[tuple[UUID, bytes]]:
    at = 0
    while at < len(data):
        end = at + 20 + int.from_bytes(data[at + 16 : at + 20], "little")
        if end > len(data):
            raise ValueError("a side channel's frame is cut off")
        yield UUID(bytes_le=data[at : at + 16]), data[at + 20 : end]
        at = end


def pack(*items: str | int | float) -> bytes:
    parts = []
    for item in items:
        if isinstance(item, str):
            if not item.isascii():
                raise ConfigError(f"A side channel carries only ASCII, not {item!r}.")
            parts += [struct.pack("<i", len(item)), item.encode()]
        else:
            parts.append(struct.pack("<i" if isinstance(item, int) else "<f", item))
    return b"".join(parts)


class Items:
    """Reads a payload. Past its end come defaults, so that later releases can append items."""

    def __init__(self, payload: bytes) -> None:
        self.payload, self.at = payload, 0

    def _take(self, size: int, may_end: bool = False) -> bytes:
        if may_end and self.at == len(self.payload):
            return bytes(size)
        if not 0 <= size <= len(self.payload) - self.at:
            raise ValueError("an item of a side channel is cut off")
        self.at += size
        return self.payload[self.at - size : self.at]

    def integer(self) -> int:
        return int.from_bytes(self._take(4, may_end=True), "little", signed=True)

    def number(self) -> float:
        return float(np.frombuffer(self._take(4, may_end=True), "<f4")[0])

    def text(self) -> str:
        return self._take(self.integer()).decode("ascii")

    def numbers(self) -> list[float]:
        return list(np.frombuffer(self._take(4 * self.integer()), "<f4").tolist())


def engine_frame(name: str, value: float | Sequence[int]) -> bytes:
    kind = _ENGINE_SETTINGS.index(one_of("engine setting", name, _ENGINE_SETTINGS))
    if name == "time_scale":
        return frame(ENGINE, pack(kind, real_number(name, value, 0, 1e6)))
    if np.shape(value) != ((2,) if name == "resolution" else ()):
        raise ConfigError(f"{name} cannot be {value!r}; only resolution is a (width, height).")
    return frame(
        ENGINE, pack(kind, *(whole_number(name, n, -1, 2**31 - 1) for n in np.ravel(value)))
    )


def parameter_frame(key: str, sampler: Sampler, seed: int) -> bytes:
    if isinstance(sampler, Gaussian):
        return frame(
            PARAMETERS, pack(key, 1, seed, 1, float(sampler.mean), float(sampler.deviation))
        )
    ends = [float(end) for interval in sampler.intervals for end in interval]
    if len(set(ends)) == 1:
        return frame(PARAMETERS, pack(key, 0, ends[0]))
    kind = [0] if len(ends) == 2 else [2, len(ends)]
    return frame(PARAMETERS, pack(key, 1, seed, *kind, *ends))


def read_parameter(payload: bytes) -> tuple[str, Sampler]:
    items = Items(payload)
    key, kind = items.text(), items.integer()
    if kind == 0:
        value = items.number()
        return key, Uniform(value, value)
    _, distribution = items.integer(), items.integer()  # our draws follow each world's own seed
    if kind != 1 or distribution not in (0, 1, 2):
        raise ValueError(f"the parameter '{key}' is of an unknown kind")
    if distribution < 2:
        return key, (Gaussian if distribution else Uniform)(items.number(), items.number())
    ends = items.numbers()
    return key, MultiRangeUniform(list(zip(ends[::2], ends[1::2], strict=True)))


def statistic_frame(key: str, value: float) -> bytes:
    return frame(STATISTICS, pack(key, float(value), AGGREGATIONS.index("mean")))


def read_statistic(payload: bytes) -> tuple[str, float, str]:
    items = Items(payload)
    key, value, aggregation = items.text(), items.number(), items.integer()
    if aggregation not in range(len(AGGREGATIONS)):
        raise ValueError(f"the statistic '{key}' has an unknown aggregation")
    return key, value, AGGREGATIONS[aggregation]
