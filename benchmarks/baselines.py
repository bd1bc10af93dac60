"""The whole table of baselines. Each run has one core, and a stopped table goes on where it was."""

import argparse
import json
from pathlib import Path

import joblib

import mate_like as mate

ALGORITHMS = "ippo", "mappo", "tarmac", "i2c", "iql", "qmix", "maddpg"
TALKERS = "tarmac", "i2c"
SILENCE = [{"name": "NoCommunication", "team": "camera"}]
CAMERAS = {"id": "MATE-4v8-9-v0", "team": "camera", "seconds": 120}
TARGETS = {"id": "MATE-2v4-0-v0", "team": "target", "seconds": 30}
AS_IN_MATE = {
    "algorithm": "mappo",
    "inputs": "rescaled",
    "reward": {"coverage_rate": 1},
    "gamma": 0.99,
    "trace_decay": 0.95,
    "steps": 10**8,
}


def jobs(seeds):
    yield "as-in-mate/mappo", AS_IN_MATE
    for seed in range(seeds):
        for algorithm in ALGORITHMS:
            own, name = {"algorithm": algorithm, "seed": seed}, f"{algorithm}-{seed}"
            yield f"cameras/{name}", CAMERAS | own
            if algorithm in TALKERS:
                yield f"silent/{name}", CAMERAS | own | {"wrappers": SILENCE}
    for seed in range(seeds):
        for algorithm in ALGORITHMS:
            yield f"targets/{algorithm}-{seed}", TARGETS | {"algorithm": algorithm, "seed": seed}


def train(folder, settings, scale):
    settings = settings | {key: settings[key] * scale for key in settings.keys() & {"seconds"}}
    settings = settings | {key: int(settings[key] * scale) for key in settings.keys() & {"steps"}}
    is_begun = (folder / "settings.json").exists()
    if not (is_begun and mate.Run(folder).status["finished"]):
        mate.train(settings=settings, threads=1, out=folder, resume=is_begun)
    return folder


def table(header, rows):
    lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
    print("\n".join("| " + " | ".join(line) + " |" for line in lines), end="\n\n", flush=True)


def speed(comparison, name):
    runs = comparison.runs.get(name, [])
    rates = [run.status["steps"] / run.status["seconds"] for run in runs]
    return f"{round(sum(rates) / len(rates), -3):,.0f}" if rates else ""


def report(out, episodes):
    both = [
        mate.compare([out / team, "random", "greedy"], episodes=episodes)
        for team in ("cameras", "targets")
    ]
    rows = [
        [name, *(cell for each in both for cell in (each.cell(name), speed(each, name)))]
        for name in (*ALGORITHMS, "random", "greedy")
    ]
    table(["", "cameras' coverage", "steps/s", "targets' normalised return", "steps/s"], rows)
    for team, comparison in zip(("cameras", "targets"), both, strict=True):
        comparison.plot(out / f"{team}.png")
        seeds = {n: [e.mean(comparison.metric) for e in s] for n, s in comparison.results.items()}
        (out / f"{team}.json").write_text(json.dumps(seeds))

    # Dropout also reaches the targets' messages, which the row without any shows.
    talkers = [run for name in (*TALKERS, "mappo") for run in both[0].runs[name]]
    channels = [[{"name": "RandomMessageDropout", "dropout_rate": rate}] for rate in (0.5, 0.9)]
    lossy = [mate.compare(talkers, episodes=episodes, wrappers=w) for w in (*channels, SILENCE)]
    silent = mate.compare([out / "silent"], episodes=episodes)
    rows = [[name, *(each.cell(name) for each in (both[0], *lossy))] for name in lossy[0].results]
    rows = [[*row, silent.cell(row[0]) if row[0] in TALKERS else ""] for row in rows]
    table(["", "all arrive", "50% lost", "90% lost", "none arrive", "trained with none"], rows)
    print("As in MATE:", mate.compare([out / "as-in-mate"], episodes=episodes))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/baselines"))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--episodes", type=int, default=256)
    parser.add_argument("--scale", type=float, default=1, help="of every run's time or steps")
    arguments = parser.parse_args()
    work = [
        joblib.delayed(train)(arguments.out / name, settings, arguments.scale)
        for name, settings in jobs(arguments.seeds)
    ]
    finished = joblib.Parallel(-1, batch_size=1, return_as="generator_unordered")(work)
    for count, folder in enumerate(finished, 1):
        print(f"{count}/{len(work)} {folder}", flush=True)
    report(arguments.out, arguments.episodes)
