"""Times the racetrack through the public API, beside DeepRacer's 15 steps a second.

python benchmarks/racetrack.py [--seconds S] [--ppo [--track NAME] [--seed N]]
"""

import argparse
import contextlib
import time

import gymnasium as gym
import numpy as np
from timing import calls_per_second

import mate_like as mate

REAL_TIME = 15  # steps a second
WARM_UP_STEPS = 150  # by then cars leave the road at scattered times, so resets are in the figure
PPO_PATIENCE = 120  # seconds


def centre_line(params):
    return max(1 - 2 * params["distance_from_center"] / params["track_width"], 1e-3)


def sensing(*sensors):
    bounds = {"steering_angle": {"low": -30, "high": 30}, "speed": {"low": 0.5, "high": 3}}
    metadata = {"action_space": bounds, "sensor": list(sensors), "version": 5}
    return {"model_metadata": metadata, "num_obstacles": 3}


def ring(waypoints):
    turns = np.linspace(0, 2 * np.pi, waypoints - 1, endpoint=False)
    circle = np.stack([np.cos(turns), np.sin(turns)], axis=1)
    rows = np.hstack([radius * circle for radius in (5, 4.55, 5.45)])
    return {"track": np.vstack([rows, rows[:1]])}


def through_gym(worlds, options):
    env = gym.make("Racetrack-v0", **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(64)]

    def step(number):
        _, _, terminated, truncated, _ = env.step(actions[number % 64])
        if terminated or truncated:
            env.reset()

    return env, step, 1


def through_vector(worlds, options):
    env = mate.make_vec("Racetrack-v0", worlds, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(16)]
    return env, lambda number: env.step(actions[number % 16]), worlds


def through_sb3(worlds, options):
    env = mate.make_sb3("Racetrack-v0", worlds, seed=0, **options)
    env.reset()
    actions = np.random.default_rng(0).uniform(-1, 1, (16, worlds, 2)).astype(np.float32)
    return env, lambda number: env.step(actions[number % 16]), worlds


def through_pettingzoo(worlds, options):
    env = mate.parallel_env("Racetrack-MultiRacer-v0", **options)
    env.reset(seed=0)
    rows = np.random.default_rng(0).uniform(-1, 1, (64, len(env.agents), 2)).astype(np.float32)
    actions = [dict(zip(env.agents, row, strict=True)) for row in rows]

    def step(number):
        env.step(actions[number % 64])
        if not env.agents:
            env.reset()

    return env, step, len(env.agents)


DOORS = {
    "gym.make": through_gym,
    "make_vec": through_vector,
    "make_sb3": through_sb3,
    "parallel_env": through_pettingzoo,
}
PYTHON, GRPC = {"reward_function": centre_line}, {"simulator": "grpc"}
CAMERA = "FRONT_FACING_CAMERA"
CASES = [  # name, door, worlds, options
    ("Python reward", "gym.make", 1, PYTHON),
    ("compiled reward", "make_vec", 1, {}),
    ("compiled reward", "make_vec", 48, {}),
    ("compiled reward", "make_vec", 1024, {}),
    ("compiled reward", "make_vec", 16_384, {}),
    ("compiled reward", "make_sb3", 48, {}),
    ("two racers", "parallel_env", 1, {}),
    ("gRPC, Python reward", "gym.make", 1, PYTHON | GRPC),
    ("gRPC, compiled reward", "make_vec", 1024, GRPC),
    ("camera frames", "make_vec", 48, sensing(CAMERA)),
    ("camera and lidar", "make_vec", 48, sensing(CAMERA, "LIDAR")),
    ("100 waypoints, Python reward", "gym.make", 1, PYTHON | ring(100)),
    ("10,000 waypoints, Python reward", "gym.make", 1, PYTHON | ring(10_000)),
    ("100 waypoints", "make_vec", 1024, ring(100)),
    ("1,000 waypoints", "make_vec", 1024, ring(1000)),
    ("10,000 waypoints", "make_vec", 1024, ring(10_000)),
]


def print_rates(seconds):
    print("| case | through | worlds | car steps/s | times real time |")
    print("|---|---|" + "--:|" * 3)
    for name, door, worlds, options in CASES:
        env, call, cars = DOORS[door](worlds, options)
        with contextlib.closing(env):
            rate = cars * calls_per_second(call, seconds, WARM_UP_STEPS)
        figures = (f"{x:,.0f}" for x in (worlds, rate, rate / REAL_TIME))
        print("|", " | ".join([name, door, *figures]), "|", flush=True)


def lap_steps(model, env):
    """The steps of a deterministic lap from the start line, or None if it does not finish."""
    observation, _ = env.reset(seed=0)
    for step in range(1, 60 * REAL_TIME):
        action, _ = model.predict(observation, deterministic=True)
        observation, _, terminated, truncated, info = env.step(action)
        if terminated or truncated:
            return step if info["status"] == mate.RacerStatus.LAP_COMPLETE else None
    return None


def print_ppo(track, seed):
    """The clock includes making the environments and a trial lap after each update."""
    from stable_baselines3 import PPO

    started, lap = time.perf_counter(), None
    env = mate.make_sb3("Racetrack-v0", 48, track=track)
    trial = mate.make("Racetrack-v0", track=track, phase="test")
    model = PPO("MlpPolicy", env, n_steps=64, batch_size=512, seed=seed, device="cpu")
    while lap is None and time.perf_counter() - started < PPO_PATIENCE:
        model.learn(model.n_steps * env.num_envs, reset_num_timesteps=False)
        lap = lap_steps(model, trial)
    seconds = f"{time.perf_counter() - started:.1f}" if lap else f"over {PPO_PATIENCE}"
    lap_time = f"{lap / REAL_TIME:.1f}" if lap else "none"
    print("| track | seconds to PPO's first lap | car steps | lap time, s |")
    print("|---|" + "--:|" * 3)
    print(f"| {track} | {seconds} | {model.num_timesteps:,} | {lap_time} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=0.5, help="for each figure")
    parser.add_argument("--ppo", action="store_true", help="time stock PPO to its first lap")
    parser.add_argument("--track", default="kidney", help="for --ppo")
    parser.add_argument("--seed", type=int, default=0, help="for --ppo")
    arguments = parser.parse_args()
    if arguments.ppo:
        print_ppo(arguments.track, arguments.seed)
    else:
        print_rates(arguments.seconds)


if __name__ == "__main__":
    main()
