"""Shares the episodes of an evaluation out as Ray tasks."""

import functools
import itertools
import os
import socket
from collections.abc import Callable
from typing import Any

from mate_like.adapters.evaluation import Evaluation
from mate_like.core.arrays import Array
from mate_like.core.errors import ConfigError, import_extra


def start_local_ray(**options: object) -> None:
    """Start Ray on loopback, with no dashboard and no usage reports.

    Args:
        options: More arguments for `ray.init`.

    Raises:
        MissingExtraError: Ray is not installed.
    """
    # Even then Ray asks the clouds' metadata services where it runs. A proxy that refuses every
    # connection keeps those requests on this machine.
    proxy = f"http://127.0.0.1:{_refusing_socket().getsockname()[1]}"
    settings = {
        "http_proxy": proxy,
        "no_proxy": "127.0.0.1,localhost",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    ray, before = import_extra("ray", "ray"), dict(os.environ)
    os.environ.update(settings)
    try:
        ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **options)
    finally:
        for name in settings:
            del os.environ[name]
        os.environ.update(before)


@functools.cache
def _refusing_socket() -> socket.socket:
    bound = socket.socket()
    bound.bind(("127.0.0.1", 0))
    return bound


def evaluate_on_ray(
    address: str,
    play: Callable[[Array], Evaluation],
    seeds: Array,
    progress: Callable[[int], None] | None,
) -> Evaluation:
    """`play(seeds)` runs in the workers. A connection that is open already is used."""
    ray: Any = import_extra("ray", "ray")
    ours = not ray.is_initialized()
    if ours and address == "local":
        start_local_ray()
    elif ours:
        try:
            ray.init(address)
        except (ConnectionError, ValueError) as error:
            raise ConfigError(f"Cannot reach Ray at {address!r}: {error}") from error
    try:
        episodes = len(seeds)
        parts = min(episodes, 2 * max(1, int(ray.cluster_resources().get("CPU", 1))))
        edges = [episodes * part // parts for part in range(parts + 1)]
        task, shared = ray.remote(_call), ray.put(play)
        tasks = [task.remote(shared, seeds[a:b]) for a, b in itertools.pairwise(edges)]
        results = []
        for reference, finished in zip(tasks, edges[1:], strict=True):
            results.append(ray.get(reference))
            if progress is not None:
                progress(finished)
    finally:
        if ours:
            ray.shutdown()
    return Evaluation.joined(results)


def _call(play: Callable[[Array], Evaluation], seeds: Array) -> Evaluation:
    return play(seeds)
