"""Threads that help with a kernel's rows.

They find their work on a board of 64-bit words, in compiled code, so a hand-off takes neither the
GIL nor a wake-up. Each thread has a share of the rows, in pieces. One that has finished its own
takes pieces from the others, so a worker that is asleep delays nobody, and a slow one only
by the piece that it has taken.
"""

import os
import queue
import threading
from typing import Any, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from mate_like.kernels.jit import inline, kernel
from mate_like.kernels.native import FOREIGN, add, call, give_way, pack, raise_if_any, read, write

Board: TypeAlias = NDArray[np.int64]
Shared: TypeAlias = tuple[int, float]  # the sum of results, and all work over the caller's own

MOST_THREADS = 256
_PIECES = 8  # in each thread's share
_PATIENCE = 1000  # a worker sleeps after this many idle looks, which take about 0.5 ms

_LINE = 16  # words that different threads change lie this far apart, in different cache lines
_JOB, _THREADS, _RELAY, _KERNEL, _PACKED, _START, _ROWS = range(7)
_FINISHED, _TOTAL, _EXCEPTION = range(_LINE, _LINE + 3)
_NEXT_PIECE, _IS_AWAKE = 2 * _LINE, 2 * _LINE + 1  # and `_LINE` further on for each thread


@inline
def _run_piece(board: Board, piece: int) -> int:
    first, rows, pieces = board[_START], board[_ROWS], board[_THREADS] * _PIECES
    start, stop = first + rows * piece // pieces, first + rows * (piece + 1) // pieces
    if start == stop:
        return 0
    result, exception = call(board[_RELAY], board[_KERNEL], board[_PACKED], start, stop)
    if exception:
        write(board, _EXCEPTION, exception)
    return int(result)


@inline
def _take_part(board: Board, own: int) -> int:
    """Run pieces until none is left, and count them. A job cannot end while one is unfinished."""
    threads, finished, total = read(board, _THREADS), 0, 0
    for offset in range(threads):
        share = (own + offset) % threads
        while True:
            piece = add(board, _NEXT_PIECE + share * _LINE, 1)
            if piece >= _PIECES:
                break
            total += _run_piece(board, share * _PIECES + piece)
            finished += 1
    add(board, _TOTAL, total)
    add(board, _FINISHED, finished)
    return finished


@kernel
def _lead(
    board: Board, address: int, start: int, stop: int, threads: int, arguments: Any
) -> Shared:
    board[_RELAY], board[_PACKED] = pack(arguments)
    board[_KERNEL], board[_START], board[_ROWS] = address, start, stop - start
    for word in (_FINISHED, _TOTAL, _EXCEPTION):
        write(board, word, 0)
    write(board, _THREADS, threads)
    for share in range(threads):  # last, because a worker that gets a piece trusts all the rest
        write(board, _NEXT_PIECE + share * _LINE, 0)
    add(board, _JOB, 1)
    own_pieces = _take_part(board, 0)
    while read(board, _FINISHED) < threads * _PIECES:
        give_way()
    if board[_EXCEPTION] == FOREIGN:
        raise RuntimeError("A kernel failed in Python code. With threads=1, you will see why.")
    raise_if_any(board[_EXCEPTION])
    return read(board, _TOTAL), threads * _PIECES / max(own_pieces, 1)


@kernel
def _help(board: Board, own: int) -> None:
    write(board, _IS_AWAKE + own * _LINE, 1)
    last_job, idle_looks = -1, 0
    while idle_looks < _PATIENCE:
        job = read(board, _JOB)
        if job != last_job and own < read(board, _THREADS):
            _take_part(board, own)
            last_job, idle_looks = job, 0
        else:
            give_way()
            idle_looks += 1
    write(board, _IS_AWAKE + own * _LINE, 0)


class Workers:
    """The helpers of one calling thread at a time, which counts as thread 0."""

    def __init__(self) -> None:
        self.board = np.zeros(_NEXT_PIECE + MOST_THREADS * _LINE, np.int64)
        self.board[_NEXT_PIECE::_LINE] = _PIECES
        self.bells: list[queue.SimpleQueue[None]] = []

    def is_awake(self, worker: int = 1) -> bool:
        return bool(self.board.item(_IS_AWAKE + worker * _LINE))

    def run(self, address: int, start: int, stop: int, threads: int, arguments: Any) -> Shared:
        """Call the compiled kernel at `address` for these rows, and add up its results."""
        while len(self.bells) < threads - 1:
            self._hire()
        for worker, bell in enumerate(self.bells[: threads - 1], 1):
            if not self.is_awake(worker) and bell.empty():
                bell.put(None)
        return _lead(self.board, address, start, stop, threads, arguments)

    def _hire(self) -> None:
        # Here and not in the worker, since a fork could leave the compiler's lock held.
        _help.compile((numba.typeof(self.board), numba.int64))  # type: ignore[attr-defined]
        bell: queue.SimpleQueue[None] = queue.SimpleQueue()
        arguments = self.board, len(self.bells) + 1, bell
        threading.Thread(target=_work, args=arguments, name="mate-like", daemon=True).start()
        self.bells.append(bell)


def _work(board: Board, own: int, bell: queue.SimpleQueue[None]) -> None:
    while True:
        bell.get()
        _help(board, own)


_free: list[Workers] = []


def any_awake() -> bool:
    """Whether a hand-off would find a worker that is looking for it."""
    return any(map(Workers.is_awake, _free[-1:]))


def run_shared(address: int, start: int, stop: int, threads: int, arguments: Any) -> Shared:
    """`Workers.run`, with workers that no other thread is using."""
    try:
        workers = _free.pop()
    except IndexError:
        workers = Workers()
    try:
        return workers.run(address, start, stop, threads, arguments)
    finally:
        _free.append(workers)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free.clear)
