"""`mate-like serve`."""

import pkgutil
from typing import Annotated

import typer


def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 50051,
) -> None:
    """Serve the simulators over gRPC, on loopback."""
    from mate_like.games import GAMES
    from mate_like.rpc.server import Server

    server = Server([pkgutil.resolve_name(game).SIMULATOR for game in GAMES.values()], port)
    print(f"Listening on {server.address}", flush=True)
    server.grpc.wait_for_termination()
