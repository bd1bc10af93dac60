"""Threads, framing and child processes."""

import builtins
import contextvars
import ctypes
import io
import os
import sys
import threading
from unittest import mock

import numpy as np
import pytest
from google.protobuf.wrappers_pb2 import BytesValue

from mate_like.kernels.abandonment import AbandonedError, client_left
from mate_like.kernels.threads import Splitter
from mate_like.transport import framing, orphans


@pytest.mark.parametrize(
    ("files", "threads"),
    [
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "max 100000"}, 32),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 32),
    ],
)
def test_threads_follow_a_containers_quota(monkeypatch, files, threads):
    files = {f"/sys/fs/cgroup/{name}": text for name, text in files.items()}
    assert Splitter(None).threads >= 1  # the imports, before files are faked
    with monkeypatch.context() as patch:
        patch.setattr(os, "cpu_count", lambda: 64)
        patch.setattr(os, "sched_getaffinity", lambda _: range(32), raising=False)
        patch.setattr(os.path, "exists", files.__contains__)
        patch.setattr(builtins, "open", lambda name: io.StringIO(files[name]))
        found = Splitter(None).threads, Splitter(8).threads
    assert found == (threads, 8)


def test_a_servers_work_covers_each_row_once_and_stops_when_abandoned():
    left, visits = threading.Event(), np.zeros(5000, int)

    def visit(start, stop, leaves):
        visits[start:stop] += 1
        if leaves:
            left.set()
        return stop - start

    context = contextvars.copy_context()
    context.run(client_left.set, left)
    splitter = Splitter(2, steady=False)
    assert context.run(splitter.run, visit, 5000, (False,)) == 5000
    assert np.all(visits == 1)
    with pytest.raises(AbandonedError):
        context.run(splitter.run, visit, 5000, (True,))
    assert visits.sum() == 5001


@pytest.mark.parametrize("size", [1, 127, 128, 16_383, 16_384, 2**21])
def test_framing_agrees_with_protobuf(size):
    content = bytes(size)
    field = BytesValue(value=content).SerializeToString()
    assert framing.field_head(1, size) + content == field
    assert framing.delimited(content) == field[1:]
    assert framing.read_delimited(field, 1) == (content, len(field))
    for cut in (1, 2, len(field) - 1):
        with pytest.raises(ValueError, match="cut off"):
            framing.read_delimited(field[:cut], 1)


def test_on_windows_the_parent_is_watched_without_standard_input(monkeypatch):
    kernel32 = mock.Mock()
    kernel32.OpenProcess.return_value = 44
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "WinDLL", lambda name: kernel32, raising=False)
        patch.setattr(sys, "platform", "win32")
        patch.setattr(orphans, "os", None)
        patch.setattr(orphans, "select", None)
        orphans.wait_until_orphaned(123)
    assert kernel32.OpenProcess.call_args.args[2] == 123
    assert kernel32.WaitForSingleObject.call_args.args[0].value == 44
