"""A remote step beside a bare gRPC round trip of the same bytes, and beside dm-env-rpc.

Only our figure includes the game: the two peers send arrays that are already there.
"""

import contextlib
import multiprocessing
import queue
import statistics
from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
from dm_env_rpc.v1 import connection, dm_env_rpc_pb2, dm_env_rpc_pb2_grpc, tensor_utils
from timing import calls_per_second

import mate_like as mate
from mate_like.rpc.protocol import STREAM_OPTIONS

OPTIONS = [*STREAM_OPTIONS, ("grpc.max_receive_message_length", -1)]


def arrays_of(packer):
    return [np.ones((packer.rows, *slot.shape), slot.dtype) for slot in packer.slots]


def serve_peers(frames, ports):
    reply, arrays = bytes(frames.length), arrays_of(frames)

    class Environment(dm_env_rpc_pb2_grpc.EnvironmentServicer):
        def Process(self, requests, context):
            for request in requests:
                list(map(tensor_utils.unpack_tensor, request.step.actions.values()))
                tensors = dict(enumerate(map(tensor_utils.pack_tensor, arrays)))
                yield dm_env_rpc_pb2.EnvironmentResponse(step={"observations": tensors})

    bare = {"Echo": grpc.stream_stream_rpc_method_handler(lambda all, _: (reply for _ in all))}
    handlers = [grpc.method_handlers_generic_handler("Bare", bare)]
    server = grpc.server(ThreadPoolExecutor(2), handlers, options=OPTIONS)
    dm_env_rpc_pb2_grpc.add_EnvironmentServicer_to_server(Environment(), server)
    ports.put(server.add_insecure_port("127.0.0.1:0"))
    server.start()
    server.wait_for_termination()


def microseconds(worlds, stack):
    env = stack.enter_context(
        contextlib.closing(
            mate.make_vec("MATE-v0", worlds, wrappers=[mate.MultiCamera], simulator="grpc")
        )
    )
    if worlds == 1:
        env = stack.enter_context(mate.make(wrappers=[mate.MultiCamera], simulator="grpc"))
    env.reset(seed=0)
    action, shard = env.action_space.sample(), env.simulator.shards[0]

    spawn = multiprocessing.get_context("spawn")
    peers = spawn.Process(target=serve_peers, args=(shard.frames, ports := spawn.Queue()))
    peers.start()
    stack.callback(peers.kill)
    channel = stack.enter_context(grpc.insecure_channel(f"127.0.0.1:{ports.get()}", OPTIONS))
    requests, request = queue.SimpleQueue(), bytes(shard.actions.length)
    replies = channel.stream_stream("/Bare/Echo")(iter(requests.get, None))
    theirs, actions = connection.Connection(channel), arrays_of(shard.actions)

    def step_dm_env_rpc(_):
        tensors = dict(enumerate(map(tensor_utils.pack_tensor, actions)))
        response = theirs.send(dm_env_rpc_pb2.StepRequest(actions=tensors))
        return list(map(tensor_utils.unpack_tensor, response.observations.values()))

    calls = (
        lambda _: env.step(action),
        lambda _: (requests.put(request), next(replies)),
        step_dm_env_rpc,
    )
    # In turns, because the time of a round trip drifts.
    rounds = [[1e6 / calls_per_second(call, 0.4, warm_up=5) for call in calls] for _ in range(5)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


if __name__ == "__main__":
    print(
        "| worlds | our step, µs | bare round trips | dm-env-rpc's time over ours |\n"
        + "|--:" * 4
        + "|"
    )
    for worlds in (1, 64, 512):
        with contextlib.ExitStack() as stack:
            ours, bare, dm_env_rpc = microseconds(worlds, stack)
        print(f"| {worlds} | {ours:,.0f} | {ours / bare:.2f} | {dm_env_rpc / ours:.1f} |")
