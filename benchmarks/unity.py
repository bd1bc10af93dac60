"""A step of `Unity-v0` beside one of mlagents-envs 1.1.0, against the same stand-in for a build.

The stand-in repeats one prepared message, so a step is the round trip, the decoding of the
observations and the encoding of the actions. mlagents-envs needs a Python of its own, which runs
this file too. `make test-unity` builds it in .venv-unity, patched to listen on loopback.
"""

import argparse
import contextlib
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from timing import calls_per_second

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

CASES = [  # name, agents, and the shape of an observation
    ("12 agents of 130 floats", 12, (130,)),
    ("512 agents of 100 floats", 512, (100,)),
    ("16 PNG images of 84 by 84", 16, (84, 84, 3)),
]
NUM_ACTIONS, ROUNDS, SECONDS = 2, 5, 0.3


def observation(shape, rng):
    from unity_helpers import floats

    from mate_like.transport import png
    from mate_like.unity import mlagents_pb2 as pb

    if len(shape) == 1:
        return floats(rng.normal(size=shape))
    # Flat patches of colour, as in a simple rendered scene.
    height, width, channels = shape
    patches = rng.integers(256, size=(1, height // 7, width // 7, channels), dtype=np.uint8)
    (data,) = png.Encoder(channels).encode(patches.repeat(7, 1).repeat(7, 2))
    return pb.Observation(shape=(channels, height, width), png=data, compression=1)


def microseconds_of(step):
    return 1e6 / calls_per_second(step, SECONDS, warm_up=3)


def time_upstream(file_name, port):
    """In ML-Agents' Python. Prints the sum of an observation, then a time for each line read."""
    from mlagents_envs import logging_util
    from mlagents_envs.base_env import ActionTuple
    from mlagents_envs.environment import UnityEnvironment

    logging_util.set_log_level(logging_util.WARNING)  # or else the build shares our output
    with contextlib.closing(UnityEnvironment(file_name, base_port=int(port))) as env:
        env.reset()
        deciding, _ = env.get_steps("A")
        action = ActionTuple(np.full((len(deciding), NUM_ACTIONS), 0.5, np.float32))
        print(abs(deciding.obs[0]).sum(dtype=float), flush=True)

        def step(_):
            env.set_actions("A", action)
            env.step()
            env.get_steps("A")

        for _ in sys.stdin:
            print(microseconds_of(step), flush=True)


def microseconds(agents, shape, python, stack):
    from unity_helpers import StandIn, behavior, free_port, record, request

    import mate_like as mate

    rng = np.random.default_rng(0)
    records = [record(id, observations=[observation(shape, rng)]) for id in range(agents)]
    requests = request([behavior("A", NUM_ACTIONS)], A=records), request(A=records)
    player = StandIn(Path(stack.enter_context(tempfile.TemporaryDirectory())), *requests).file_name

    command = [python, __file__, "--upstream", player, str(free_port())]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    upstream = stack.enter_context(subprocess.Popen(command, text=True, **pipes))
    env = stack.enter_context(mate.make("Unity-v0", file_name=player, warm_up_steps=0))
    (seen,), _ = env.reset()
    action = (np.full((agents, NUM_ACTIONS), 0.5, np.float32),)

    def answer():
        return float(upstream.stdout.readline() or sys.exit("mlagents-envs stopped."))

    def theirs():
        print(file=upstream.stdin, flush=True)
        return answer()

    np.testing.assert_allclose(answer(), abs(seen).sum(dtype=float), rtol=1e-5)
    # In turns, because the time of a round trip drifts.
    rounds = [(microseconds_of(lambda _: env.step(action)), theirs()) for _ in range(ROUNDS)]
    return [statistics.median(column) for column in zip(*rounds, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--mlagents-python",
        type=Path,
        default=ROOT / ".venv-unity" / "bin" / "python",
        help="a Python that has mlagents-envs 1.1.0",
    )
    parser.add_argument("--upstream", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.upstream:
        time_upstream(*options.upstream)
        return
    if not options.mlagents_python.is_file():
        parser.error(f"there is no {options.mlagents_python}; `make test-unity` builds one")
    print("| case | our step, µs | mlagents-envs, µs | its time over ours |")
    print("| --- " + "|--:" * 3 + "|")
    for name, agents, shape in CASES:
        with contextlib.ExitStack() as stack:
            ours, theirs = microseconds(agents, shape, options.mlagents_python.absolute(), stack)
        print(f"| {name} | {ours:,.0f} | {theirs:,.0f} | {theirs / ours:.2f} |")


if __name__ == "__main__":
    main()
