"""Where a remote simulator is, and how to talk to it."""

import ipaddress
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from mate_like.core.checks import real_number
from mate_like.core.config import read_bytes
from mate_like.core.errors import ConfigError

PRIVATE = "grpc"
TOKEN_VARIABLE, CA_VARIABLE = "MATE_LIKE_TOKEN", "MATE_LIKE_CA_FILE"
File = str | os.PathLike[str] | None


@dataclass(frozen=True)
class RemoteOptions:
    timeout: float = 60.0  # seconds, for each wait
    reconnect: bool = False
    pause_physics: bool = True
    compress_images: bool = False
    token_file: File = None
    ca_file: File = None

    def __post_init__(self) -> None:
        real_number("timeout", self.timeout, 0.001, 10**6)

    def check_fit(self, simulator: str | Sequence[str]) -> None:
        """Refuse what would leave the user believing in TLS, or in a real-time game."""
        addresses = [] if simulator == "local" else addresses_in(simulator)
        if self.ca_file is not None and not any(each.startswith("grpcs:") for each in addresses):
            raise ConfigError("ca_file is for TLS, which needs a simulator at grpcs://host:port.")
        if not self.pause_physics and not addresses:
            raise ConfigError("pause_physics=False needs a server that runs in real time.")


@dataclass(frozen=True, repr=False)
class Endpoint:
    """All that opening a stream takes."""

    target: str  # host:port
    timeout: float
    max_reply_bytes: int
    token: str | None = None
    tls: bool = False
    root_certificates: bytes | None = None
    on_loopback: bool = True

    @classmethod
    def of(cls, address: str, options: RemoteOptions, max_reply_bytes: int) -> "Endpoint":
        parts = urlsplit(address)
        tls, on_loopback = parts.scheme == "grpcs", is_loopback(parts.hostname or "")
        ca_file = options.ca_file or os.environ.get(CA_VARIABLE)
        roots = read_bytes(Path(ca_file)) if tls and ca_file else None
        # A token never crosses a network in the clear.
        token = read_token(options.token_file) if tls or on_loopback else None
        return cls(parts.netloc, options.timeout, max_reply_bytes, token, tls, roots, on_loopback)


def addresses_in(simulator: Any) -> list[str]:
    several = isinstance(simulator, Sequence) and not isinstance(simulator, str) and simulator
    addresses = list(simulator) if several else [simulator]
    for address in addresses:
        if address != PRIVATE and not _is_address(address):
            raise ConfigError(
                "simulator must be 'local', 'grpc', 'grpc://host:port', 'grpcs://host:port' or a "
                f"list of those that use gRPC, not {str(address).rpartition('@')[2]!r}."
            )
    return addresses


def _is_address(address: object) -> bool:
    try:
        parts = urlsplit(address) if isinstance(address, str) else urlsplit("")
        nothing_else = parts.path in ("", "/") and not (parts.query or "@" in parts.netloc)
        return parts.scheme in ("grpc", "grpcs") and bool(
            parts.hostname and parts.port and nothing_else
        )
    except ValueError:
        return False


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def read_token(file: File) -> str | None:
    """From a file or else the environment, so that it is in no command line and no `spec`."""
    if file is None:
        source, token = TOKEN_VARIABLE, os.environ.get(TOKEN_VARIABLE, "").strip()
    else:
        source = str(file)
        token = read_bytes(Path(file), 4096).decode("utf-8-sig", "replace").strip()
    if (token or file is not None) and not (token and token.isascii() and token.isprintable()):
        raise ConfigError(f"{source}: a token is one line of printable ASCII.")
    return token or None
