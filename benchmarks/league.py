"""How exploitable a league's Nash mixture is, beside self-play and greedy, by fresh responses."""

import argparse
from pathlib import Path

import joblib
import numpy as np

import mate_like as mate

ID, RETURN = "MATE-2v4-0-v0", "normalized_target_return"
OTHER = {"camera": "target", "target": "camera"}


def league(folder, mixture, seconds):
    mate.league(mixture=mixture, seconds=seconds, threads=1, out=folder, resume=folder.exists())


def respond(folder, team, opponent, seconds):
    """The targets' return in each episode, when a new `team` has trained against `opponent`."""
    options = {"team": team, "opponent": opponent, "seconds": seconds, "seed": 1234, "threads": 1}
    run = mate.train(id=ID, out=folder, resume=folder.exists(), **options)
    return mate.evaluate(**run.match(), episodes=1024, seed=10**6, threads=1).episodes[RETURN]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/leagues"))
    parser.add_argument("--seconds", type=float, default=1200, help="for each league, on one core")
    parser.add_argument("--response-seconds", type=float, default=60)
    arguments = parser.parse_args()
    out, in_parallel = arguments.out, joblib.Parallel(-1, batch_size=1)
    kinds = "nash", "latest"
    in_parallel(joblib.delayed(league)(out / kind, kind, arguments.seconds) for kind in kinds)

    pairs = {kind: {team: out / kind / f"{team}.agent" for team in OTHER} for kind in kinds}
    pairs["greedy"] = dict.fromkeys(OTHER, "greedy")
    returns = in_parallel(
        joblib.delayed(respond)(
            out / f"{team}-against-{name}", team, pair[OTHER[team]], arguments.response_seconds
        )
        for name, pair in pairs.items()
        for team in OTHER
    )
    print(
        "| | its targets, against new cameras | new targets, against its cameras | exploitability |"
    )
    print("|---|--:|--:|--:|")
    for name, (low, high) in zip(pairs, np.reshape(returns, (len(pairs), 2, -1)), strict=True):
        gap = mate.Evaluation({"gap": (high - low) / 2})
        figure = f"{gap.mean('gap'):.3f} ± {gap.interval('gap'):.3f}"
        print(f"| {name} | {low.mean():.3f} | {high.mean():.3f} | {figure} |")
