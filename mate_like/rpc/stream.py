"""The client's side of one gRPC stream, on which every wait has a deadline."""

import queue
import threading
import time

import grpc

from mate_like.rpc.options import Endpoint
from mate_like.rpc.protocol import PLAY, STREAM_OPTIONS, BrokenStreamError


class Stream:
    def __init__(self, endpoint: Endpoint) -> None:
        options = [
            *STREAM_OPTIONS,
            ("grpc.max_receive_message_length", endpoint.max_reply_bytes),
            ("grpc.enable_http_proxy", int(not endpoint.on_loopback)),
            ("grpc.enable_retries", 0),  # a step must never be sent twice
            ("grpc.use_local_subchannel_pool", 1),  # no back-off left over from other streams
        ]
        target = f"dns:///{endpoint.target}"  # so that a host named `unix` is still a host
        if endpoint.tls:
            credentials = grpc.ssl_channel_credentials(endpoint.root_certificates)
            self.channel = grpc.secure_channel(target, credentials, options)
        else:
            self.channel = grpc.insecure_channel(target, options)
        self.requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        play: grpc.StreamStreamMultiCallable[bytes, bytes] = self.channel.stream_stream(PLAY)
        metadata = (("authorization", f"Bearer {endpoint.token}"),) if endpoint.token else ()
        self.replies = play(iter(self.requests.get, None), metadata=metadata)
        self.timeout = endpoint.timeout
        self.deadline: float | None = None
        self.timed_out = False
        self.closed = threading.Event()
        self.watchdog = threading.Thread(target=self._watch, name="mate-like deadline", daemon=True)
        self.watchdog.start()

    def send(self, message: bytes) -> None:
        self.requests.put(message)

    def receive(self) -> bytes:
        self.deadline = time.monotonic() + self.timeout
        try:
            reply: bytes = next(self.replies)
        except StopIteration:
            raise BrokenStreamError("the server ended the stream") from None
        except grpc.RpcError as error:
            if self.timed_out:
                raise BrokenStreamError(
                    f"no answer within the timeout of {self.timeout:g} s"
                ) from None
            passing = error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
            raise BrokenStreamError(f"{error.code().name}: {error.details()}", passing) from None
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
