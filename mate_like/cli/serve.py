"""`mate-like serve`."""

import logging
import os
import pkgutil
import signal
import sys
import threading
from pathlib import Path
from typing import Annotated

import typer

from mate_like.core.errors import ConfigError
from mate_like.games import GAMES
from mate_like.rpc.limits import Limits

Limit = Annotated[int, typer.Option(min=1, rich_help_panel="Limits")]


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 50051,
    game: Annotated[
        list[str] | None,
        typer.Option(
            help="A built-in game, or a Simulator as module:Class.", show_default="all built in"
        ),
    ] = None,
    rule: Annotated[
        list[str] | None,
        typer.Option(help="A rule of the tracking game that clients may use, as module:Class."),
    ] = None,
    realtime: Annotated[
        float | None,
        typer.Option(metavar="HZ", min=0.01, max=10_000, help="Keep time at this rate."),
    ] = None,
    drain_seconds: Annotated[
        float, typer.Option(min=0, help="How long clients get after SIGTERM.")
    ] = 5,
    max_clients: Limit = Limits.clients,
    max_worlds: Limit = Limits.worlds,
    max_memory_mb: Limit = Limits.memory_mb,
    max_message_mb: Limit = Limits.message_mb,
    host: Annotated[str, typer.Option(rich_help_panel="Access")] = "127.0.0.1",
    tls_cert: Annotated[Path | None, typer.Option(help="PEM.", rich_help_panel="Access")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="PEM.", rich_help_panel="Access")] = None,
    token_file: Annotated[
        Path | None, typer.Option(help="Or set MATE_LIKE_TOKEN.", rich_help_panel="Access")
    ] = None,
    insecure: Annotated[
        bool,
        typer.Option(
            "--insecure", help="Leave loopback without TLS and a token.", rich_help_panel="Access"
        ),
    ] = False,
) -> None:
    """Serve simulators over gRPC, by default on loopback."""
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")  # we report its errors ourselves
    from mate_like.core.config import read_bytes
    from mate_like.rpc.options import read_token
    from mate_like.rpc.server import Listener, Server

    if (tls_cert is None) != (tls_key is None):
        raise ConfigError("Give both --tls-cert and --tls-key.")
    tls = (read_bytes(tls_key), read_bytes(tls_cert)) if tls_key and tls_cert else None
    listener = Listener(host, port, read_token(token_file), tls, insecure)
    limits = Limits(max_clients, max_worlds, max_memory_mb, max_message_mb)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    games = [_simulator(name) for name in game or GAMES]
    _allow_rules(games, rule or [])
    server = Server(games, listener, limits, realtime)
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    print(f"Listening on {server.address}", flush=True)
    while not stopping.wait(0.5):  # a signal may have gone to one of gRPC's threads
        pass
    if not server.drain(drain_seconds):
        logging.warning("exiting while a game is still at work")
        sys.stdout.flush()
        os._exit(0)  # an ordinary exit would wait for that game's thread


def _simulator(name: str) -> type:
    from mate_like.core.simulator import Simulator

    try:
        found = pkgutil.resolve_name(GAMES.get(name, name))
    except (ImportError, AttributeError, ValueError) as error:
        raise ConfigError(f"--game takes {', '.join(GAMES)} or module:Class: {error}") from None
    found = getattr(found, "SIMULATOR", found)
    if not (isinstance(found, type) and issubclass(found, Simulator)):
        raise ConfigError(f"--game {name} is not a subclass of Simulator.")
    return found


def _allow_rules(games: list[type], names: list[str]) -> None:
    from mate_like.envs.tracking.custom.naming import import_rule

    ruled = [game for game in games if hasattr(game, "served_rules")]
    if names and not ruled:
        raise ConfigError("--rule is for the tracking game, which this server does not have.")
    for game in ruled:
        game.served_rules = [import_rule(name) for name in names]
