"""Plays through a server with nothing but the .proto: python proto_client.py FOLDER HOST:PORT"""

import queue
import struct
import sys

import grpc

sys.path.insert(0, sys.argv[1])
import simulator_pb2 as pb
import simulator_pb2_grpc

requests = queue.SimpleQueue()
with grpc.insecure_channel(sys.argv[2]) as channel:
    replies = simulator_pb2_grpc.SimulatorStub(channel).Play(iter(requests.get, None))

    def ask(**request):
        requests.put(pb.Request(**request))
        return next(replies)

    config = '{"max_episode_steps": 3}'
    game = ask(open=pb.Open(version=1, game="tracking", config=config, num_worlds=2)).welcome.game
    ask(select=pb.Names(names=["truncated", "target.observation"]))
    first = ask(reset=pb.Reset(worlds=[0, 1], keys=[10, 11])).arrays
    actions = b"".join(struct.pack("<2f", 1, 0) * (2 * team.size) for team in game.teams)
    last = [ask(step=actions).arrays for _ in range(3)][-1]
    requests.put(None)
    # A call that is alive at exit can wait there for a lock of one of gRPC's stopped threads.
    assert list(replies) == []
    replies = None

x_of_first_target = 8 + 4 * 13  # after the padded flags and the observation's header
start, end = (struct.unpack_from("<f", arrays, x_of_first_target)[0] for arrays in (first, last))
print(
    [team.name for team in game.teams],
    list(last[:2]),
    round(end - start),
    "mate_like" in sys.modules,
)
