"""One server's share of a batch, which can ride out the loss of that server."""

import time
from collections.abc import Iterable, Sequence

import numpy as np

from mate_like.core.arrays import Array
from mate_like.core.simulator import Episodes, Wanted
from mate_like.core.spec import GameSpec
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.changes import for_steps
from mate_like.rpc.images import packer_for
from mate_like.rpc.link import Link, LinkError
from mate_like.rpc.protocol import CHANGES, PNG, REAL_TIME
from mate_like.rpc.wire import LOST, TICKS


class Shard:
    """`slots` are the arrays of its frames. Those that the client makes up come last."""

    def __init__(self, link: Link, spec: GameSpec, worlds: range, threads: int | None) -> None:
        self.link, self.spec, self.threads, self.options = link, spec, threads, link.options
        self.rows, self.size = slice(worlds.start, worlds.stop), len(worlds)
        self.actions = wire.Packer(wire.action_slots(spec), self.size)
        self.wanted: Wanted | None = None
        self.lost = np.zeros(self.size, bool)  # shown as truncated until they are reset
        self.last_seen: dict[str, Array] = {}
        self.replies: list[tuple[Array | slice, wire.Packer, bytes]] = []  # since the last step

    def select(self, wanted: Wanted) -> None:
        if wanted != self.wanted:
            slots = wire.selection(self.spec, wanted)
            self.slots = slots if self.options.pause_physics else [*slots, TICKS]
            remote = self.slots if REAL_TIME in self.link.capabilities else slots
            self.compressed = self.options.compress_images and PNG in self.link.capabilities
            self.frames = packer_for(remote, self.size, self.compressed)
            if CHANGES in self.link.offered and CHANGES in self.link.capabilities:
                self.frames = for_steps(self.frames, self.threads)
            if self.options.reconnect:
                self.slots = [*self.slots, LOST]
            self.is_plain = len(self.slots) == len(remote)
        self.wanted = wanted

    def send_step(self, actions: Iterable[Array]) -> None:
        try:
            with self.link:
                self.link.select(self.frames.slots)
                self.link.send(self.actions.pack(actions))
        except LinkError as error:
            self._lose(error)

    def receive_step(self) -> Iterable[Array]:
        arrays: Iterable[Array] = ()
        try:
            with self.link:
                if self.link.stream is not None:
                    reply, arrays = self.link.receive_arrays(self.frames)
                    if self.is_plain:
                        return arrays
                    self.replies = [(slice(None), self.frames, reply)]
        except LinkError as error:
            self._lose(error)
        named = self._completed(arrays, self.size, ticks=1)
        if self.lost.any():
            for name, array in named.items():
                array[self.lost] = self.last_seen[name][self.lost] if name in self.last_seen else 0
        return named.values()

    def reset(self, episodes: Episodes, wanted: Wanted) -> Iterable[Array]:
        """`episodes` counts worlds from this shard's first."""
        give_up = time.monotonic() + self.options.timeout
        whole, was_open = len(episodes.worlds) == self.size, self.link.is_open
        while True:
            try:
                return self._reset(episodes, wanted, may_connect=whole or self.options.reconnect)
            except LinkError as error:
                # The server may have been restarted since its last answer.
                fresh_try, was_open = whole and was_open and error.passing, False
                if not fresh_try:
                    self._lose(error)
                    if not (self.last_seen and error.passing and time.monotonic() < give_up):
                        raise
                    time.sleep(0.1)

    def _reset(self, episodes: Episodes, wanted: Wanted, may_connect: bool) -> Iterable[Array]:
        link, rows = self.link, len(episodes.worlds)
        connecting = may_connect and not link.is_open
        if connecting:
            link.join(self.spec, self.size, self.threads)
            self.wanted = None
        self.select(wanted)
        with link:
            link.select(self.frames.slots)
            if connecting and rows < self.size:  # stand-ins for the worlds that stay lost
                link.ask(
                    _request(Episodes(np.arange(self.size), np.zeros(self.size, np.uint64))),
                    "arrays",
                )
            packer = packer_for(self.frames.slots, rows, self.compressed)
            link.send(_request(episodes).SerializeToString())
            reply, arrays = link.receive_arrays(packer)
        self.lost[episodes.worlds] = False
        if self.options.reconnect:
            if rows == self.size:
                self.replies = []
            self.replies.append((episodes.worlds, packer, reply))
        return self._completed(arrays, rows, ticks=0).values()

    def _completed(self, arrays: Iterable[Array], rows: int, ticks: int) -> dict[str, Array]:
        named = dict(zip(self.frames.names, arrays, strict=False))
        for slot in self.slots[len(named) :]:
            named[slot.name] = np.full((rows, *slot.shape), ticks * (slot == TICKS), slot.dtype)
        return named

    def _lose(self, error: LinkError) -> None:
        """Keep what these worlds last showed, as the end of their episodes."""
        if not self.options.reconnect or self.wanted is None:
            raise error
        seen = {
            name: self.last_seen.get(name, a)
            for name, a in self._completed((), self.size, 0).items()
        }
        for worlds, packer, reply in self.replies:
            fresh = np.zeros(self.size, bool)
            fresh[worlds] = True
            for name, array in zip(packer.names, packer.unpack(reply) or (), strict=True):
                if name in seen:
                    updated = seen[name].copy()
                    updated[worlds] = array
                    seen[name][fresh & ~self.lost] = updated[fresh & ~self.lost]
        _end(seen, self.slots, self.spec)
        if self.replies or self.last_seen:
            self.last_seen = seen
        self.replies = []
        self.lost[:] = True


def _end(arrays: dict[str, Array], slots: Sequence[wire.Slot], spec: GameSpec) -> None:
    for slot in slots:
        info = (spec if slot.team is None else spec.teams[slot.team]).info
        earned = (
            slot.attribute == "info"
            and slot.keys[0] in info
            and info[slot.keys[0]].summary == "sum"
        )
        if earned or slot == TICKS or slot.attribute in ("reward", "acting"):
            arrays[slot.name][:] = 0
        elif slot.attribute == "truncated":
            arrays[slot.name][:] = ~arrays[slot.name.removesuffix("truncated") + "terminated"]
    arrays[LOST.name][:] = arrays["truncated"]


def _request(episodes: Episodes) -> pb.Request:
    def values(array: Array) -> pb.Values:
        return pb.Values(float64=np.asarray(array, np.float64).tobytes())

    reset = pb.Reset(
        worlds=episodes.worlds.tolist(),
        keys=episodes.keys.tolist(),
        parameters={name: values(array) for name, array in episodes.parameters.items()},
        states=None if episodes.states is None else values(episodes.states),
    )
    return pb.Request(reset=reset)
