"""Frames that carry only what has changed since the last step. Most of an observation has not."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array
from mate_like.kernels.jit import kernel
from mate_like.kernels.simd import count_bits, differing, lowest_bit
from mate_like.kernels.threads import Splitter
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.protocol import ProtocolError
from mate_like.rpc.wire import Packer, Slot, row_bytes, wrong_shape
from mate_like.transport.framing import field_head

_BLOCK = 64  # the words that one mark stands for
_PART = 128  # the marks in one piece of a thread's work
_WIDE_BYTES = 256  # for each world; narrower arrays always travel whole
_LEAST_BYTES = 2**16  # of all wide arrays together


def for_steps(packer: Packer, threads: int | None) -> Packer:
    """One that sends changes, unless `packer` compresses images or its frames are small."""
    wide_bytes = packer.rows * row_bytes([slot for slot in packer.slots if _is_wide(slot)])
    if type(packer) is not Packer or wide_bytes < _LEAST_BYTES:
        return packer
    return ChangesPacker(packer.slots, packer.rows, threads)


def _is_wide(slot: Slot) -> bool:
    return slot.dtype.itemsize >= 4 and row_bytes([slot]) >= _WIDE_BYTES


@kernel
def _find(
    start: int, stop: int, words: Array, kept: Array, marks: Array, found: Array, counts: Array
) -> None:
    """Bring `kept` up to date. Each part's new words go to the start of its own row of `found`."""
    for part in range(start, stop):
        count, own = 0, found[part]
        for block in range(part * _PART, min((part + 1) * _PART, len(marks))):
            first, bits = block * _BLOCK, 0
            if first + _BLOCK <= len(words):
                bits = differing(words, kept, first)
            else:
                for place in range(first, len(words)):
                    bits |= (words[place] != kept[place]) << (place - first)
            marks[block] = bits
            while bits:
                at = np.uint64(first + lowest_bit(bits))
                own[np.uint64(count)] = kept[at] = words[at]
                count, bits = count + 1, bits & (bits - 1)
        counts[part] = count


@kernel
def _count(marks: Array, starts: Array) -> int:
    """Where each part's words start, and how many there are in all."""
    total = 0
    for part in range(len(starts)):
        starts[part] = total
        for bits in marks[part * _PART : (part + 1) * _PART]:
            total += count_bits(bits)
    return total


@kernel
def _apply(
    start: int, stop: int, marks: Array, starts: Array, words: Array, kept: Array, out: Array
) -> None:
    for part in range(start, stop):
        count, first = starts[part], part * _PART
        for block in range(first, min(first + _PART, len(marks))):
            bits = marks[block]
            while bits:
                kept[np.uint64(block * _BLOCK + lowest_bit(bits))] = words[np.uint64(count)]
                count, bits = count + 1, bits & (bits - 1)
        source, copied = kept[first * _BLOCK :], out[first * _BLOCK :][: _PART * _BLOCK]
        for place in range(len(copied)):
            copied[place] = source[place]


class _Mirror:
    """One array as both ends last saw it, in 32-bit words."""

    def __init__(self, slot: Slot, rows: int, threads: int | None) -> None:
        self.slot, self.shape, self.size = slot, (rows, *slot.shape), rows * row_bytes([slot]) // 4
        self.blocks, self.splitter = -(-self.size // _BLOCK), Splitter(threads)
        self.kept = np.zeros(self.blocks * _BLOCK, np.int32)  # so that no mark can point past it
        self.counts = np.empty(-(-self.blocks // _PART), np.int64)

    @cached_property
    def found(self) -> Array:
        return np.empty((len(self.counts), _PART * _BLOCK), np.int32)

    def changes_to(self, array: Array) -> list[Array]:
        """Its marks and then its new words, in pieces."""
        words = np.ascontiguousarray(array, self.slot.dtype).reshape(-1).view(np.int32)
        marks, found, counts = np.empty(self.blocks, np.int64), self.found, self.counts
        self.splitter.run(_find, len(counts), (words, self.kept, marks, found, counts))
        return [marks, *(found[part, :count] for part, count in enumerate(counts.tolist()))]

    def after(self, changes: bytes) -> Array:
        """A new array."""
        count, rest = divmod(len(changes) - 8 * self.blocks, 4)
        if rest or count < 0:
            raise ProtocolError(f"its changes of '{self.slot.name}' have {len(changes):,} bytes")
        marks = np.frombuffer(changes, np.int64, self.blocks)
        if _count(marks, self.counts) != count:
            raise ProtocolError(f"its changes of '{self.slot.name}' do not fit their marks")
        words, out = (
            np.frombuffer(changes, np.int32, offset=marks.nbytes),
            np.empty(self.size, "i4"),
        )
        self.splitter.run(_apply, len(self.counts), (marks, self.counts, words, self.kept, out))
        return out.view(self.slot.dtype).reshape(self.shape)


class ChangesPacker(Packer):
    """For the replies to steps. Each end must pass every such reply through it, once."""

    def __init__(self, slots: Sequence[Slot], rows: int, threads: int | None = None) -> None:
        super().__init__(slots, rows)
        self.others = Packer([slot for slot in slots if not _is_wide(slot)], rows)
        self.mirrors = [_Mirror(slot, rows, threads) if _is_wide(slot) else None for slot in slots]

    def pack(self, arrays: Iterable[Array]) -> bytes:
        pieces: list[Any] = []
        others, size = [], 0
        for mirror, array in zip(self.mirrors, arrays, strict=True):
            if mirror is None:
                others.append(array)
                continue
            if array.shape != mirror.shape:
                raise wrong_shape(mirror.slot.name, array, mirror.shape)
            changes = mirror.changes_to(array)
            head = field_head(2, length := sum(piece.nbytes for piece in changes))
            pieces += head, *changes
            size += len(head) + length
        whole = self.others.pack(others)  # its head is that of `Changes.arrays`, too
        return b"".join([field_head(7, len(whole) + size), whole, *pieces])

    def unpack(self, message: bytes) -> Iterator[Array] | None:
        try:
            reply = pb.Reply.FromString(message)
        except DecodeError:
            return None
        if not reply.HasField("changes"):
            return super().unpack(message)
        others = self.others.unpack(self.others.head + reply.changes.arrays)
        wide = iter(reply.changes.wide)
        if others is None or len(reply.changes.wide) != len(self.slots) - len(self.others.slots):
            raise ProtocolError("its changes are not those of the selected arrays")
        return iter([each.after(next(wide)) if each else next(others) for each in self.mirrors])
