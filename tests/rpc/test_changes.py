"""Steps that travel as what has changed."""

import numpy as np
import pytest

import mate_like as mate
from mate_like.rpc import simulator_pb2 as pb
from mate_like.rpc.changes import ChangesPacker
from mate_like.rpc.protocol import ProtocolError
from mate_like.rpc.wire import Packer, Slot

SLOTS = [
    Slot("flags", (3,), np.dtype(bool), None, "fields"),
    Slot("floats", (67,), np.dtype(np.float32), None, "fields"),
    Slot("counts", (5, 7), np.dtype(np.int64), None, "fields"),
]


def frames(rows):
    """Of random bits, so with NaN and -0 too."""
    rng = np.random.default_rng(rows)
    arrays = [np.zeros((rows, *slot.shape), slot.dtype) for slot in SLOTS]
    for share in 0, 0.1, 1, 0, 0.5:
        for array in arrays[1:]:
            words = array.reshape(-1).view(np.uint32)
            chosen = rng.random(len(words)) < share
            words[chosen] = rng.integers(2**32, size=chosen.sum())
        yield [rng.random((rows, 3)) < 0.5, arrays[1].copy(), np.asfortranarray(arrays[2])]


@pytest.mark.parametrize("rows", [1, 64, 123, 2000])
def test_every_bit_arrives_as_the_protocol_says(rows):
    server, client = ChangesPacker(SLOTS, rows), ChangesPacker(SLOTS, rows)
    kept = np.zeros(rows * 67, np.uint32)
    for arrays in frames(rows):
        message = server.pack(arrays)
        received = list(client.unpack(message))
        assert [each.tobytes() for each in received] == [each.tobytes() for each in arrays]
        received[1][:] = 7  # the user's own

        entry, size = pb.Reply.FromString(message).changes.wide[0], -(-len(kept) // 64) * 8
        bits = np.unpackbits(np.frombuffer(entry[:size], np.uint8), bitorder="little")
        kept[np.flatnonzero(bits)] = np.frombuffer(entry[size:], np.uint32)
        assert kept.tobytes() == arrays[1].tobytes()
    assert list(client.unpack(Packer(SLOTS, rows).pack(arrays)))[1].tobytes() == kept.tobytes()


@pytest.mark.parametrize("damage", [lambda e: e[:-4], lambda e: e + b"1234", lambda e: e[:5], None])
def test_damaged_changes_are_refused(damage):
    reply = pb.Reply.FromString(ChangesPacker(SLOTS, 9).pack(list(frames(9))[2]))
    if damage is None:
        del reply.changes.wide[0]
    else:
        reply.changes.wide[0] = damage(reply.changes.wide[0])
    with pytest.raises(ProtocolError, match="changes"):
        ChangesPacker(SLOTS, 9).unpack(reply.SerializeToString())


def test_a_large_remote_batch_plays_as_a_local_one(closing):
    local, remote = (
        closing(mate.make_vec("MATE-MultiCamera-v0", 100, simulator=each, max_episode_steps=7))
        for each in ("local", "grpc")
    )
    for seed in 0, 1:
        assert np.array_equal(local.reset(seed=seed)[0], remote.reset(seed=seed)[0])
        for step in range(20):
            action = local.action_space.sample()
            assert np.array_equal(local.step(action)[0], remote.step(action)[0])
            if step == 10:
                assert np.array_equal(local.state(), remote.state())
    assert isinstance(remote.batch.core.simulator.shards[0].frames, ChangesPacker)
