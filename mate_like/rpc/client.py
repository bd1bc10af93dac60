"""A `Simulator` whose worlds are on one or several servers."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from mate_like.core.arrays import Array, Tree
from mate_like.core.errors import ConfigError
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.core.spec import Field, GameSpec
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc import wire
from mate_like.rpc.link import Link
from mate_like.rpc.options import RemoteOptions, addresses_in
from mate_like.rpc.protocol import PAUSE, ProtocolError
from mate_like.rpc.shard import Shard
from mate_like.rpc.wire import LOST, TICKS


def describe_remote(
    simulator: str | Sequence[str], name: str, config: Mapping[str, object], options: RemoteOptions
) -> GameSpec:
    """Ask a server what its game is like, and hang up."""
    return Link(addresses_in(simulator)[0], options, None).describe(name, config)


class RemoteSimulator(Simulator):
    """It connects at the first reset. `game` is the game's own class, if this side has it."""

    def __init__(
        self,
        spec: GameSpec,
        num_worlds: int,
        threads: int | None,
        simulator: str | Sequence[str],
        options: RemoteOptions,
        game: type[Simulator] | None = None,
    ) -> None:
        info = dict(spec.info)
        if not options.pause_physics:
            info[TICKS.keys[0]] = Field(dtype="int64", summary="sum")
        if options.reconnect:
            info[LOST.keys[0]] = Field(dtype="bool")
        super().__init__(replace(spec, info=info), num_worlds, threads)
        self.game, self.num_teams = game, len(spec.teams)
        addresses = addresses_in(simulator)[:num_worlds]
        edges = [num_worlds * part // len(addresses) for part in range(len(addresses) + 1)]
        self.shards = [
            Shard(Link(address, options, game), spec, range(*span), threads)
            for address, span in zip(addresses, itertools.pairwise(edges), strict=True)
        ]

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        if self.game is not None:  # so that no server starts what another refuses
            self.game.check(self.spec, episodes)
        parts, order = [], []
        try:
            for shard in self.shards if len(episodes.worlds) == self.num_worlds else ():
                shard.link.prepare()
            for shard in self.shards:
                first, stop = shard.rows.start, shard.rows.stop
                rows = np.flatnonzero((episodes.worlds >= first) & (episodes.worlds < stop))
                if len(rows):
                    own = episodes.select(rows)
                    parts.append(shard.reset(replace(own, worlds=own.worlds - first), wanted))
                    order.append(rows)
                    slots = shard.slots
        except BaseException as error:
            if parts or not isinstance(error, ConfigError):
                self.close()
            raise
        # A server that is lost and found would forget a pause.
        self.can_pause = all(
            PAUSE in shard.link.capabilities and not shard.options.reconnect
            for shard in self.shards
        )
        arrays = _joined(parts)
        if len(parts) > 1:
            places = np.argsort(np.concatenate(order))
            arrays = [array[places] for array in arrays]
        return wire.build_frame(self.num_teams, slots, arrays)

    def pause(self, worlds: Array) -> None:
        try:
            for shard in self.shards:
                if (flags := worlds[shard.rows]).any():
                    with shard.link:
                        shard.link.ask(pb.Request(pause=flags.tobytes()), "done")
        except BaseException:
            self.close()  # some servers may have heard it
            raise

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        shards = self.shards
        try:
            for shard in shards:  # all are at work before the first is waited for
                if wanted is not shard.wanted:
                    shard.select(wanted)
                rows = None if len(shards) == 1 else shard.rows
                shard.send_step(wire.action_arrays(shard.actions.slots, actions, rows))
            parts = list(map(Shard.receive_step, shards))
        except BaseException:
            self.close()  # some worlds may have stepped and others not
            raise
        return wire.build_frame(self.num_teams, shard.slots, _joined(parts))

    def read(self, wanted: Wanted) -> dict[str, Array]:
        names, slots, parts = sorted(wanted), wire.frame_slots(self.spec), []
        for shard in self.shards:
            with shard.link:
                shard.link.send(pb.Request(read=pb.Names(names=names)).SerializeToString())
                packer = wire.Packer([slots[name] for name in names], shard.size)
                parts.append(shard.link.receive_arrays(packer)[1])
        return dict(zip(names, _joined(parts), strict=True))

    def render(self, world: int) -> Array:
        shard = next(shard for shard in self.shards if world < shard.rows.stop)
        with shard.link:
            picture = shard.link.ask(pb.Request(render=world - shard.rows.start), "picture")
            rgb, shape = np.frombuffer(picture.rgb, np.uint8), (picture.height, picture.width, 3)
            if not rgb.size or rgb.size != 3 * picture.height * picture.width:
                raise ProtocolError(f"its picture of shape {shape} has {rgb.size:,} bytes")
        return rgb.reshape(shape).copy()

    def close(self) -> None:
        for shard in self.shards:
            shard.link.close()
            shard.wanted = None


def _joined(parts: Sequence[Iterable[Array]]) -> Iterable[Array]:
    return (
        parts[0] if len(parts) == 1 else [np.concatenate(each) for each in zip(*parts, strict=True)]
    )
