"""Lets long work stop once nobody waits for its result."""

import threading
from contextvars import ContextVar

# A server sets this for each client's thread, and sets the event when that client leaves.
client_left: ContextVar[threading.Event | None] = ContextVar("client_left", default=None)


class AbandonedError(Exception):
    """The work was given up halfway, so its simulator is only good for closing."""


def stop_if_abandoned() -> None:
    """Call this between the parts of a long computation. Outside a server it does nothing.

    Raises:
        AbandonedError: The client that asked for the computation has left.
    """
    left = client_left.get()
    if left is not None and left.is_set():
        raise AbandonedError
