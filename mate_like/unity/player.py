"""Any of our environments as a Unity player, which dials a trainer and does as it says."""

import contextlib
import logging
from collections.abc import Callable
from typing import Any

import grpc
import numpy as np
from google.protobuf.message import DecodeError

from mate_like.core.arrays import Array
from mate_like.core.errors import MateError, SimulatorError
from mate_like.core.frame import Frame
from mate_like.stack.layer import Layer, Restart
from mate_like.transport.processes import Forks
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity import side_channels
from mate_like.unity.protocol import (
    CAPABILITIES,
    CARRY_ON,
    CLOSING,
    METHOD,
    SERVICE,
    VERSION,
    release,
)
from mate_like.unity.records import TeamWriter

log = logging.getLogger("mate_like.unity")


def play(
    make_batch: Callable[[int], Layer],
    port: int,
    groups: bool = True,
    peer: Any | None = None,
) -> None:
    """Serve a trainer until it closes. `make_batch(worlds)` gives a batch with actions in ±1.

    `peer` replaces the capabilities that the trainer states.
    """
    Forks.grpc_used = True
    options = [("grpc.enable_http_proxy", 0), ("grpc.max_receive_message_length", 2**30)]
    with grpc.insecure_channel(f"localhost:{port}", options) as channel:
        call: Any = channel.unary_unary(f"/{SERVICE}/{METHOD}")

        def exchange(output: pb.Output | None) -> Any:
            """The trainer's input, or None once it has closed. It may think for any time."""
            answer = pb.Envelope.FromString(
                call(pb.Envelope(header=CARRY_ON, output=output).SerializeToString())
            )
            return (
                answer.input
                if answer.header.status == CARRY_ON.status and answer.input.step.command != pb.QUIT
                else None
            )

        greeted = False
        try:
            hello = pb.Hello(
                name="mate_like",
                communication_version=VERSION,
                package_version="3.0.0",
                capabilities=CAPABILITIES,
            )
            answer, greeted = exchange(pb.Output(hello=hello)), True
            if answer is not None:
                _serve(answer.welcome, make_batch, exchange, groups, peer)
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
                raise SimulatorError(
                    "A step is past the trainer's limit of size; use fewer areas."
                ) from None
            if not greeted:
                raise SimulatorError(
                    f"No trainer listens on port {port}: {error.details()}"
                ) from None
        except (ValueError, DecodeError) as error:
            with contextlib.suppress(grpc.RpcError):
                call(pb.Envelope(header=CLOSING).SerializeToString(), timeout=1)
            if isinstance(error, MateError):
                raise
            raise SimulatorError(f"The trainer on port {port} failed: {error}.") from None


def _serve(
    welcome: pb.Welcome,
    make_batch: Callable[[int], Layer],
    exchange: Any,
    groups: bool,
    peer: Any,
) -> None:
    if release(welcome.communication_version)[0] != 1:
        raise ValueError(
            f"it speaks version '{welcome.communication_version[:40]}', and we speak {VERSION}"
        )
    env = make_batch(max(welcome.num_areas, 1))
    with contextlib.closing(env.core):
        channels_first = release(welcome.package_version) >= (1, 0)
        writers = [
            TeamWriter(env.view, team, peer or welcome.capabilities, channels_first, groups)
            for team in env.view.teams
            if team.size
        ]
        # World i gets this plus i, and the trainer's workers have consecutive seeds.
        game = _Game(env, writers, seed=(welcome.seed % 2**32) << 20)
        output = None
        while (answer := exchange(output)) is not None:
            output = game.obey(answer.step)


class _Game:
    def __init__(self, env: Layer, writers: list[TeamWriter], seed: int) -> None:
        self.env, self.writers = env, writers
        self.seed: int | None = seed  # until the first reset
        self.worlds = np.arange(env.core.num_worlds)
        self.playing = [np.zeros((len(self.worlds), writer.rows), bool) for writer in writers]
        self.deciding: list[Any] = [None] * len(writers)

    def obey(self, command: pb.StepInput) -> pb.Output:
        self._set_parameters(command.side_channel)
        output, first = pb.Output(), self.seed is not None
        self.deciding, deciding = [[] for _ in self.writers], self.deciding
        if first:
            output.hello.behaviors.extend(w.actions.behavior(w.name, True) for w in self.writers)
        if first or command.command == pb.RESET:
            request, self.seed = self.env.core.request(self.seed, None), None
            self._begin(output, request)
            return output
        frame = self.env.advance(self.env.presenter.read(self._action(command, deciding)))
        self._report(output, frame, self.worlds)
        output.step.side_channel = self._statistics(frame)
        if len(ended := frame.over.nonzero()[0]):
            self._begin(output, Restart(ended))
        return output

    def _begin(self, output: pb.Output, request: Restart) -> None:
        for playing in self.playing:
            playing[request.worlds] = True
        self._report(output, self.env.begin_episodes(request), request.worlds)

    def _report(self, output: pb.Output, frame: Frame, worlds: Array) -> None:
        for writer, playing, deciding in zip(
            self.writers, self.playing, self.deciding, strict=True
        ):
            output.step.records[writer.name].records.extend(
                writer.records(frame, worlds, playing[worlds])
            )
            playing[worlds] &= ~writer.ends(frame)[0]
            rows, agents = playing[worlds].nonzero()
            deciding.append((worlds[rows], agents))

    def _action(self, command: pb.StepInput, deciding: list[Any]) -> Any:
        parts = dict.fromkeys(team.name for team in self.env.view.teams)
        for writer, places in zip(self.writers, deciding, strict=True):
            answers = pb.Actions.FromString(command.actions.get(writer.name, b"")).actions
            worlds, agents = map(np.concatenate, zip(*places, strict=True))
            parts[writer.team.name] = writer.joint_action(
                answers, (worlds, agents), len(self.worlds)
            )
        return [*parts.values()] if self.env.view.seat == "everyone" else parts[writer.team.name]

    def _set_parameters(self, data: bytes) -> None:
        for channel, payload in side_channels.frames(data):
            if channel == side_channels.PARAMETERS:
                key, sampler = side_channels.read_parameter(payload)
                if key in self.env.view.game.parameters:
                    self.env.core.set_parameters({key: sampler})
                else:
                    log.warning(
                        "Ignoring the environment parameter %r, which this game lacks.", key
                    )

    def _statistics(self, frame: Frame) -> bytes:
        """Rates on every step, and other metrics at the end of an episode."""
        frames = []
        for name, field in self.env.view.game.info.items():
            values = (
                [frame.info[name].mean()]
                if field.summary == "mean"
                else frame.info[name][frame.over]
            )
            frames += [
                side_channels.statistic_frame(f"Game/{name}", np.mean(value)) for value in values
            ]
        return b"".join(frames)
