"""The client's side of one gRPC stream, on which every wait has a deadline."""

import queue
import threading
import time

import grpc

from mate_like.rpc.protocol import MAX_MESSAGE_BYTES, PLAY, STREAM_OPTIONS


class BrokenStreamError(Exception):
    """Its message is the cause."""


class Stream:
    def __init__(self, target: str, timeout: float) -> None:
        options = [
            *STREAM_OPTIONS,
            ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
            ("grpc.enable_http_proxy", 0),
            ("grpc.enable_retries", 0),  # a step must never be sent twice
            ("grpc.use_local_subchannel_pool", 1),  # no back-off left over from other streams
        ]
        self.channel = grpc.insecure_channel(target, options)
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        play: grpc.StreamStreamMultiCallable[bytes, bytes] = self.channel.stream_stream(PLAY)
        self.replies = play(iter(self.requests.get, None))
        self.timeout = timeout
        self.deadline: float | None = None
        self.timed_out = False
        self.closed = threading.Event()
        threading.Thread(target=self._watch, name="mate-like deadline", daemon=True).start()

    def send(self, message: bytes) -> None:
        self.deadline = time.monotonic() + self.timeout
        self.requests.put(message)

    def receive(self) -> bytes:
        try:
            reply: bytes = next(self.replies)
        except StopIteration:
            raise BrokenStreamError("the server ended the stream") from None
        except grpc.RpcError as error:
            late = f"no answer within the timeout of {self.timeout:g} s"
            cause = late if self.timed_out else f"{error.code().name}: {error.details()}"
            raise BrokenStreamError(cause) from None
        self.deadline = None
        return reply

    def _watch(self) -> None:
        # gRPC's own deadlines are for whole streams. This sleeps through any number of steps:
        # a deadline set meanwhile cannot fall before it wakes.
        pause = self.timeout
        while not self.closed.wait(pause):
            deadline = self.deadline
            pause = self.timeout if deadline is None else deadline - time.monotonic()
            if pause <= 0:
                self.timed_out = True
                self.replies.cancel()
                return

    def close(self) -> None:
        self.closed.set()
        self.replies.cancel()
        self.requests.put(None)
        self.channel.close()
