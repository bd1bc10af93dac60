"""Frames whose images travel as PNG, for clients that ask."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array
from mate_like.kernels.abandonment import stop_if_abandoned
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.protocol import ProtocolError
from mate_like.rpc.wire import Packer, Slot
from mate_like.transport import png

_IMAGES_AT_ONCE = 256


def packer_for(slots: Sequence[Slot], rows: int, compressed: bool) -> Packer:
    return (
        PngPacker(slots, rows) if compressed and any(map(_is_image, slots)) else Packer(slots, rows)
    )


def _is_image(slot: Slot) -> bool:
    return slot.attribute == "observation" and slot.dtype == np.uint8 and len(slot.shape) == 4


def _encode(images: Array) -> list[bytes]:
    encoder = png.Encoder(images.shape[-1])
    encoded: list[bytes] = []
    for start in range(0, len(images), _IMAGES_AT_ONCE):
        stop_if_abandoned()
        encoded += encoder.encode(images[start : start + _IMAGES_AT_ONCE])
    return encoded


class PngPacker(Packer):
    def __init__(self, slots: Sequence[Slot], rows: int) -> None:
        super().__init__(slots, rows)
        self.others = Packer([slot for slot in slots if not _is_image(slot)], rows)

    def pack(self, arrays: Iterable[Array]) -> bytes:
        others, images = [], []
        for slot, array in zip(self.slots, arrays, strict=True):
            if _is_image(slot):
                images += _encode(array.reshape(-1, *slot.shape[1:]))
            else:
                others.append(array)
        rest = self.others.pack(others)[len(self.others.head) :]
        return pb.Reply(compressed=pb.Compressed(arrays=rest, images=images)).SerializeToString()

    def unpack(self, message: bytes) -> Iterator[Array] | None:
        try:
            compressed = pb.Reply.FromString(message).compressed
        except DecodeError:
            return None
        others = self.others.unpack(self.others.head + compressed.arrays)
        images = iter(compressed.images)
        if others is None or len(compressed.images) != self.rows * sum(
            s.shape[0] for s in self.slots if _is_image(s)
        ):
            return super().unpack(message)
        return iter(
            [self._decode(slot, images) if _is_image(slot) else next(others) for slot in self.slots]
        )

    def _decode(self, slot: Slot, images: Iterator[bytes]) -> Array:
        array = np.empty((self.rows, *slot.shape), np.uint8)
        try:
            for image in array.reshape(-1, *slot.shape[1:]):
                image[:] = png.decode(next(images), image.shape)
        except ValueError as error:
            raise ProtocolError(str(error)) from None
        return array
