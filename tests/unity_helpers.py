import contextlib
import pickle
import shlex
import socket
import sys

import numpy as np
import pytest
from helpers import ROOT, SHARED_DATA

from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.protocol import CAPABILITIES, CARRY_ON

DEMOS = SHARED_DATA / "unity"
needs_demos = pytest.mark.skipif(not DEMOS.is_dir(), reason="the real recordings are not here")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def executable(path, *command):
    path.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, *map(str, command)])} "$@"\n')
    path.chmod(0o755)
    return path


def floats(values, **fields):
    packed = pb.Floats(values=np.ravel(values)).SerializeToString()
    return pb.Observation(shape=np.shape(values), floats=packed, **fields)


def record(id, value=0, reward=0, **fields):
    return pb.Record(id=id, reward=reward, **{"observations": [floats([value, id])], **fields})


def behavior(name, continuous=1, branches=()):
    spec = pb.ActionSpec(
        num_continuous=continuous, num_branches=len(branches), branch_sizes=branches
    )
    return pb.Behavior(name=name, action_spec=spec)


def request(behaviors=(), side_channel=b"", **records):
    """Each keyword is a behavior, whose name may use `__` for `?team=`."""
    step = pb.StepOutput(side_channel=side_channel)
    for name, each in records.items():
        step.records[name.replace("__", "?team=")].records.extend(each)
    output = pb.Output(step=step, hello=pb.Hello(behaviors=behaviors))
    return pb.Envelope(header=CARRY_ON, output=output).SerializeToString()


class StandIn:
    def __init__(
        self,
        folder,
        *requests,
        version="1.5.0",
        package="3.0.0",
        capabilities=CAPABILITIES,
        repeats=True,
    ):
        hello = pb.Hello(
            communication_version=version, package_version=package, capabilities=capabilities
        )
        greeting = [
            pb.Envelope(header=CARRY_ON, output=pb.Output(hello=hello)),
            pb.Envelope(header=CARRY_ON),
        ]
        self.script = folder / "script"
        self.script.write_bytes(
            pickle.dumps(([*(each.SerializeToString() for each in greeting), *requests], repeats))
        )
        self.file_name = executable(
            folder / "My Game.x86_64", ROOT / "tests" / "stand_in.py", self.script
        )

    def answers(self):
        """The welcome, the reset, and the answer to each request."""
        found = []
        with open(f"{self.script}.answers", "rb") as log, contextlib.suppress(EOFError):
            while True:
                found.append(pb.Envelope.FromString(pickle.load(log)).input)
        return found

    def actions(self, number, name):
        return list(
            pb.Actions.FromString(self.answers()[2 + number].step.actions.get(name, b"")).actions
        )
