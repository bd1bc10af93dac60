"""What the training examples share: each team's wrappers, and stock PPO against the clock."""

import argparse
import shlex
import time

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback

import mate_like as mate
from mate_like import WrapperSpec

FRAME_SKIP = 5
PER_STEP = 1 / FRAME_SKIP  # keeps rewards near 1, whatever the frame skip

torch.set_num_threads(1)  # the networks are too small to gain from more
torch.distributions.Distribution.set_default_validate_args(False)


def camera_wrappers(opponent="greedy"):
    """Each camera is paid for the targets that it alone sees."""
    return [
        WrapperSpec(mate.DiscreteCamera, levels=5),
        WrapperSpec(mate.MultiCamera, opponent),
        WrapperSpec(mate.AuxiliaryCameraRewards, {"unique_coverage": 2 * PER_STEP}),
        WrapperSpec(mate.FrameSkip, FRAME_SKIP),
        WrapperSpec(mate.RememberTargets, duration=20),
        mate.EgocentricObservation,
        WrapperSpec(mate.StackObservations, 2),
    ]


def target_wrappers(opponent="greedy"):
    """Each target is paid for progress and fined when seen. With less pay it hides for ever."""
    terms = {"goal_progress": 0.3 * PER_STEP, "lost_bounty": -0.5 * PER_STEP}
    return [
        WrapperSpec(mate.DiscreteTarget, levels=3),
        WrapperSpec(mate.MultiTarget, opponent),
        WrapperSpec(mate.AuxiliaryTargetRewards, terms),
        WrapperSpec(mate.FrameSkip, FRAME_SKIP),
        mate.EgocentricObservation,
        WrapperSpec(mate.StackObservations, 2),
    ]


class Clock(BaseCallback):
    """Stops training when the time is up, and lowers the learning rate on the way."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds, self.start = seconds, time.perf_counter()

    def left(self):
        return max(0.0, 1 - (time.perf_counter() - self.start) / self.seconds)

    def _on_step(self):
        return self.left() > 0


def make_model(team, seed, opponent="greedy", scale=1, messages=False):
    """`scale` makes the batches and the network larger, for runs of more than a few minutes."""
    is_camera = team == "camera"
    wrappers = camera_wrappers(opponent) if is_camera else target_wrappers(opponent)
    if messages:  # the saved agents will share their views by sending them
        wrappers.insert(0, WrapperSpec(mate.SharedFieldOfView, team))
    env = mate.make_sb3("MATE-4v8-9-v0", (128 if is_camera else 64) * scale, wrappers=wrappers)
    width = 128 if scale == 1 else 256
    return PPO(
        "MlpPolicy",
        env,
        n_steps=30,
        batch_size=1920 * scale,
        n_epochs=2,
        gamma=0.9 if is_camera else 0.96,
        gae_lambda=0.8 if is_camera else 0.9,
        ent_coef=0.005,
        policy_kwargs={
            "net_arch": {"pi": [width, 128], "vf": [width // 2, 64]},
            "activation_fn": torch.nn.ReLU,
        },
        seed=seed,
        device="cpu",
    )


def train(model, seconds, learning_rate=2e-3):
    clock = Clock(seconds)
    model.lr_schedule = lambda _: learning_rate * clock.left()
    model.learn(total_timesteps=10**12, callback=clock)
    return mate.PolicyAgent(model).frozen()


def main(team):
    parser = argparse.ArgumentParser(description=f"Train the {team}s against greedy opponents.")
    parser.add_argument("--seconds", type=float, default=180)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default=f"{team}s.agent", help="for mate.load_agent")
    parser.add_argument("--messages", action="store_true", help="let teammates share their views")
    arguments = parser.parse_args()

    started = time.perf_counter()
    scale = 1 if arguments.seconds < 600 else 4
    model = make_model(team, arguments.seed, scale=scale, messages=arguments.messages)
    model.env.reset()  # compiles the kernels, if this is the first run
    train(model, max(arguments.seconds - (time.perf_counter() - started), 1)).save(arguments.out)
    print(f"Trained for {model.num_timesteps:,} steps. Try it:")
    print(f"  mate-like evaluate --{team}-agent {shlex.quote(arguments.out)}")
