"""What one server allows, and what its clients hold of that."""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass


class OverLimitError(Exception):
    pass


@dataclass(frozen=True)
class Limits:
    clients: int = 64
    worlds: int = 262_144  # of all clients together
    memory_mb: int = 8192  # of all clients together, estimated from their frames and games
    message_mb: int = 1024  # of each request and reply


class Ledger:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.used: Counter[str] = Counter()
        self.lock = threading.Condition()

    @contextlib.contextmanager
    def hold(self, **amounts: int) -> Iterator[None]:
        with self.lock:
            for name, amount in amounts.items():
                self.check(name, self.used[name] + amount)
            self.used.update(amounts)
        try:
            yield
        finally:
            with self.lock:
                self.used.subtract(amounts)
                self.lock.notify_all()

    def wait_until_unused(self, seconds: float) -> bool:
        """Wait up to `seconds` for everything to be given back, and say whether it was."""
        with self.lock:
            return self.lock.wait_for(lambda: not any(self.used.values()), seconds)

    def check(self, name: str, total: int) -> None:
        if total > (limit := getattr(self.limits, name)):
            option = "--max-" + name.replace("_", "-")
            raise OverLimitError(
                f"that would make {total:,}, past the server's {option} of {limit:,}"
            )
