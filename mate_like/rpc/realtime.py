"""Makes a simulator keep time, as a physical system would."""

import contextvars
import threading
import time
from collections.abc import Sequence

import numpy as np

from mate_like.core.arrays import Array, Tree, idle_action, put, take
from mate_like.core.frame import Frame
from mate_like.core.simulator import Episodes, Simulator, Wanted
from mate_like.kernels.abandonment import client_left, stop_if_abandoned
from mate_like.stack.totals import add_up, average
from mate_like.stack.view import View


class Paced(Simulator):
    """Paused between steps: each step resumes it for exactly one tick."""

    def __init__(self, inner: Simulator, hertz: float) -> None:
        super().__init__(inner.spec, inner.num_worlds)
        self.inner, self.period = inner, 1 / hertz
        self.lock = threading.Condition()
        self.closed = threading.Event()
        self.client_left = client_left.get() or threading.Event()

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        frame = self.inner.reset(episodes, wanted)
        frame.info["ticks"] = np.zeros(len(episodes.worlds), np.int64)
        return frame

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        done_at = time.monotonic() + self.period
        frame = self.inner.step(actions, wanted)
        self.client_left.wait(done_at - time.monotonic())
        frame.info["ticks"] = np.ones(self.num_worlds, np.int64)
        return frame

    def read(self, wanted: Wanted) -> dict[str, Array]:
        with self.lock:
            return self.inner.read(wanted)

    def render(self, world: int) -> Array:
        with self.lock:
            return self.inner.render(world)

    def close(self) -> None:
        self.closed.set()
        with self.lock:
            self.inner.close()


class Running(Paced):
    """Ticks on the last actions. A step returns all that happened up to its first own tick."""

    def __init__(self, inner: Simulator, hertz: float) -> None:
        super().__init__(inner, hertz)
        self.view = View.of(self.spec)
        self.idle = [idle_action(t.action_space, self.num_worlds, t.size) for t in self.spec.teams]
        self.actions = [take(action, np.arange(self.num_worlds)) for action in self.idle]
        self.total: Frame | None = None
        self.ticks = np.zeros(self.num_worlds, np.int64)
        self.live = np.ones(self.num_worlds, bool)
        self.wanted: Wanted = frozenset()
        self.failure: BaseException | None = None
        self.clock = threading.Thread(
            target=contextvars.copy_context().run,  # so that a tick can be abandoned too
            args=[self._run],
            name="mate-like clock",
            daemon=True,
        )

    def reset(self, episodes: Episodes, wanted: Wanted) -> Frame:
        with self.lock:
            frame, worlds = super().reset(episodes, wanted), episodes.worlds
            for action, idle in zip(self.actions, self.idle, strict=True):
                put(action, worlds, take(idle, worlds))
            self.wanted, self.ticks[worlds], self.live[worlds] = wanted, 0, True
            if self.total is not None:
                self.total.clear_outcome(worlds)
                for info in (self.total.info, *(part.info for part in self.total.teams)):
                    for values in info.values():
                        values[worlds] = 0
            if self.clock.ident is None:
                self.clock.start()
        return frame

    def step(self, actions: Sequence[Tree], wanted: Wanted) -> Frame:
        with self.lock:
            self.actions, self.wanted, before = list(actions), wanted, self.total
            while not self.lock.wait_for(lambda: self.total is not before or self.failure, 0.1):
                stop_if_abandoned()
            stop_if_abandoned()
            if self.failure or self.total is None:
                raise RuntimeError(f"the clock stopped: {self.failure!r}")
            frame, self.total = self.total, None
            ticks, self.ticks = self.ticks, np.zeros_like(self.ticks)
        average(frame, np.maximum(ticks, 1), self.view).info["ticks"] = ticks
        return frame

    def _run(self) -> None:
        due = time.monotonic()
        while True:
            # After a stall it goes on from now, and does not race to catch up.
            due = max(due + self.period, time.monotonic() + 1e-5)
            if self.closed.wait(due - time.monotonic()):
                return
            with self.lock:
                try:
                    self._tick()
                except Exception as error:
                    self.failure = error
                    self.closed.set()
                self.lock.notify_all()

    def _tick(self) -> None:
        if not self.closed.is_set():
            frame = self.inner.step(self.actions, self.wanted)
            self.total = (
                frame if self.total is None else add_up(self.total, frame, self.view, self.live)
            )
            self.ticks += self.live
            self.live = ~(frame.terminated | frame.truncated)
