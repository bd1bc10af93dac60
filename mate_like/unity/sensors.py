"""Observations, between arrays and the wire. Images are `(height, width, channels)` here."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError
from mate_like.transport import png
from mate_like.transport.framing import field_head
from mate_like.unity import mlagents_pb2 as pb

MAX_VALUES = 2**24  # of one observation
_CHANNELS_FIRST, _CHANNELS_LAST = (1, 2, 2), (2, 2, 1)


def observations_of(record: pb.Record) -> Sequence[pb.Observation]:
    """A record's observations. Up to API-11, pictures and the vector had fields of their own."""
    if not (record.old_vector or record.old_pictures):
        return record.observations
    pictures = [
        pb.Observation(shape=[*png.size_of(data), 3], png=data) for data in record.old_pictures
    ]
    floats = pb.Floats(values=record.old_vector).SerializeToString()
    vector = [pb.Observation(shape=[len(record.old_vector)], floats=floats)] * bool(floats)
    return [*pictures, *record.observations, *vector]


class SensorReader:
    """Reads one of a behavior's observations. `first` is its first message."""

    def __init__(
        self, first: pb.Observation, channels_first: bool | None, override: bool | None = None
    ) -> None:
        self.name, sent = first.name, tuple(first.shape)
        self.size = math.prod(sent)
        if not 1 <= len(sent) <= 3 or min(sent) < 0 or max(self.size, *sent) > MAX_VALUES:
            raise ValueError(
                f"an observation's shape {sent[:4]} is past the limit of {MAX_VALUES:,} values"
            )
        self.is_image = len(sent) == 3
        self.transposed = self.is_image and (
            _is_first(first, channels_first) if override is None else override
        )
        self.sent = sent
        self.shape = (*sent[1:], sent[0]) if self.transposed else sent
        self.head = field_head(1, 4 * self.size) if self.size else b""

    @property
    def space(self) -> spaces.Box:
        low, high = (0.0, 1.0) if self.is_image else (-np.inf, np.inf)
        return spaces.Box(low, high, self.shape, np.float32)

    def read(self, observations: Sequence[pb.Observation]) -> Array:
        """One row for each."""
        if not self.is_image:
            return self._floats([each.floats for each in observations])
        images = np.empty((len(observations), *self.shape), np.float32)
        for image, each in zip(images, observations, strict=True):
            if data := each.png:
                np.divide(
                    png.decode(data, self.shape, list(each.channel_mapping)),
                    np.float32(255),
                    out=image,
                )
            else:
                (values,) = self._floats([each.floats])
                image[:] = values.transpose(1, 2, 0) if self.transposed else values
        return images

    def _floats(self, messages: list[bytes]) -> Array:
        head, length = self.head, len(self.head) + 4 * self.size
        packed = [
            m if len(m) == length and m.startswith(head) else self._repacked(m) for m in messages
        ]
        table = np.frombuffer(b"".join(packed), np.uint8).reshape(len(packed), length)
        values = table[:, len(head) :].copy().view("<f4").reshape(len(packed), *self.sent)
        if not np.isfinite(values).all():
            raise ValueError("an observation holds NaN or infinity")
        return values

    def _repacked(self, message: bytes) -> bytes:
        values = pb.Floats.FromString(message).values
        if len(values) != self.size:
            raise ValueError(f"an observation of shape {self.sent} has {len(values)} values")
        return pb.Floats(values=values).SerializeToString()


def _is_first(image: pb.Observation, by_version: bool | None) -> bool:
    """Whether channels come first. No version of the protocol says, so this takes the best hint."""
    shape, properties = tuple(image.shape), tuple(image.dimension_properties)
    if properties in (_CHANNELS_FIRST, _CHANNELS_LAST):
        return properties == _CHANNELS_FIRST
    if image.png and (shape[1:] == png.size_of(image.png)) != (shape[:2] == png.size_of(image.png)):
        return shape[1:] == png.size_of(image.png)
    return bool(by_version)


class SensorWriter:
    """Writes observations of one space for a peer. `frames` of them are stacked in it."""

    def __init__(
        self, name: str, space: Any, frames: int, channels_first: bool, peer: pb.Capabilities
    ) -> None:
        if not isinstance(space, spaces.Box) or not 1 <= len(space.shape) <= 3:
            raise ConfigError(f"ML-Agents has no observations like {space}.")
        shape, rank = space.shape, len(space.shape)
        self.transposed = rank == 3 and channels_first
        self.is_bytes = rank == 3 and space.dtype == np.uint8
        image = _CHANNELS_FIRST if channels_first else _CHANNELS_LAST
        self.fixed: dict[str, Any] = {
            "name": name if frames == 1 else f"StackingSensor_size{frames}_{name}",
            "shape": (shape[2], *shape[:2]) if self.transposed else shape,
            "dimension_properties": [(1,), (4, 1), image][rank - 1],
        }
        if rank == 2 and not peer.variable_length_observations:
            raise ConfigError(
                "This trainer is too old for observations that are lists of entities."
            )
        self.encoder = png.Encoder(shape[2] // frames, frames) if self.is_bytes else None
        if self.encoder is not None:
            several, mapped = len(self.encoder.mapping) > 3, self.encoder.needs_mapping
            if (several and not peer.concatenated_png) or (mapped and not peer.channel_mapping):
                warnings.warn(
                    f"The trainer cannot read '{name}' as PNG, so it goes as floats.", stacklevel=2
                )
                self.encoder = None
            else:
                self.fixed |= {
                    "compression": 1,
                    "channel_mapping": self.encoder.mapping * peer.channel_mapping,
                }

    def write(self, rows: Array) -> list[pb.Observation]:
        if self.encoder is not None:
            return [pb.Observation(png=data, **self.fixed) for data in self.encoder.encode(rows)]
        values = np.asarray(rows / np.float32(255) if self.is_bytes else rows, "<f4")
        head = field_head(1, 4 * math.prod(rows.shape[1:]))
        values = values.transpose(0, 3, 1, 2) if self.transposed else values
        return [pb.Observation(floats=head + row.tobytes(), **self.fixed) for row in values]
