"""Random games, stacks, seats, agents, adapters and transports, against single environments.

`python tests/differential.py FIRST STOP` runs more cases than the test suite does.
"""

import contextlib
import copy
import random
import subprocess
import sys
import types
from dataclasses import dataclass

import numpy as np
from extensions import Clock, Drift, Fog, Patience, Sticky, Talker
from helpers import DATA, assert_same, example, flat, row, serving, without_messages

import mate_like as mate
from mate_like import WrapperSpec as Spec

Chase = example("three_teams").Chase
STEPS = 45


class Gossip(mate.TargetAgentBase):
    """A user's agent, whose moves follow from its luck, its info and what it hears."""

    def send_responses(self):
        return [self.pack_message(self.np_random.uniform(-300, 300, 2))]

    def act(self, observation, info=None, deterministic=None):
        heard = sum((message.content for message in self.last_responses), np.zeros(2))
        return heard + self.np_random.normal(0, 200, 2) + info["raw_reward"]


def sway(observations):
    return np.sin(observations[:, 13:15]) * 100


def by_name(name, reward, infos):
    return reward + int(name[-1]) + len(infos)


def tracking_case(rng):
    def camera():
        return rng.choice(
            ["greedy", "heuristic", "mixture", "random", "naive", "learned", "expert"]
        )

    def target():
        names = [
            "greedy",
            "greedy",
            "heuristic",
            "mixture",
            "naive",
            "learned",
            "waypoint",
            "expert",
        ]
        mixture = mate.MixtureTargetAgent([Talker(), "greedy", Gossip()])
        return rng.choice([*names, Gossip(), mate.PolicyAgent(sway), Talker(), Talker(), mixture])

    below = [
        mate.EnhancedObservation,
        Spec(mate.SharedFieldOfView, rng.choice(["both", "target"])),
        mate.DiscreteCamera,
        Spec(mate.DiscreteTarget, 3),
        mate.MoreTrainingInformation,
        Spec(mate.MessageFilter, lambda env, message: message.sender != 1),
        Spec(mate.NoCommunication, "target"),
        Spec(mate.RandomMessageDropout, 0.3),
        Spec(mate.RestrictedCommunicationRange, 1300),
        Spec(mate.ExtraCommunicationDelays, 2),
        Spec(mate.SlottedChannel, 3),
        mate.ViewsAsMessages,
    ]
    above = [
        Spec(mate.HierarchicalCamera, rng.random() < 0.5, rng.randint(1, 2)),
        mate.RelativeCoordinates,
        mate.RescaledObservation,
        rng.choice([mate.RescaledAction, mate.DiscreteAction]),
        mate.RepeatedRewardIndividualDone,
        Spec(mate.AuxiliaryCameraRewards, {"soft_coverage_score": 1, "coverage_rate": 2}, "max"),
        Spec(
            mate.AuxiliaryTargetRewards, {"is_tracked": -1, "baseline": lambda i, e, s, *_: i + s}
        ),
        Spec(mate.RewardFromInfo, by_name),
        Spec(mate.FrameSkip, 3),
        Spec(mate.RememberTargets, 3),
        rng.choice(
            [mate.EgocentricObservation, mate.ForecastObservation, Spec(mate.ImageObservation, 8)]
        ),
        mate.FlatObservation,
        mate.StackObservations,
        Fog,
        Clock,
        Sticky,
        Patience,
    ]
    seats = [
        [],
        [Spec(mate.MultiCamera, target())],
        [Spec(mate.MultiTarget, camera())],
        [Spec(mate.SingleCamera, camera(), target())],
        [Spec(mate.SingleTarget, target(), camera())],
    ]
    stack = [*some(rng, below, 0.15), *rng.choice(seats), *some(rng, above, 0.25)]
    if rng.random() < 0.2:
        rng.shuffle(stack)
    options = {
        "config": rng.choice(["MATE-4v2-9", "MATE-2v2-0", "MATE-1v1-0", "MATE-2v4-9"]),
        "num_cargoes_per_target": 4,
        "target": {"step_size": 700},  # quick deliveries, so that worlds end at different times
        "max_episode_steps": rng.randint(5, 22),
        "wrappers": stack,
    }
    if rng.random() < 0.35:
        shipped = [mate.Battery(0.1, 0.15), mate.CameraFailures(0.2, 3), mate.Fog(3, 500, 200)]
        shipped += [
            mate.MovingObstacles(60),
            mate.MobileCameras(40),
            mate.SensorNoise(20, 0.3, 0.2),
        ]
        options["rules"] = rng.sample(shipped, rng.randint(1, 3))
    if rng.random() < 0.3:
        options["randomize"] = {"camera.rotation_step": (2, 20), "target.step_size": (300, 900)}
    if rng.random() < 0.2:
        options["wrappers"] = [*some(rng, below[5:], 0.3), *some(rng, above[4:], 0.2)]
        return (
            f"MATE-{rng.choice(['Multi', 'Single'])}{rng.choice(['Camera', 'Target'])}-v0",
            options,
        )
    return "MATE-v0", options


def racetrack_case(rng):
    wrappers = [Spec(mate.RewardFromInfo, by_name), Spec(mate.FrameSkip, 3), mate.StackObservations]
    wrappers += [Fog, Clock, Sticky, Patience]
    options = {
        "num_racers": rng.randint(1, 3),
        "num_bots": rng.randint(0, 2),
        "num_obstacles": rng.randint(0, 2),
        "randomize_obstacles": True,
        "lane_change": True,
        "number_of_resets": rng.randint(0, 1),
        "done_condition": rng.choice(["any", "all"]),
        "max_episode_steps": rng.randint(10, 22),
        # Quick cars, which leave the road at different times.
        "randomize": {
            "car.acceleration": (20, 100),
            "car.speed_lag": 0.01,
            "car.steering_lag": 0.01,
        },
        "wrappers": some(rng, wrappers, 0.3),
    }
    if rng.random() < 0.3:
        options["reward_function"] = DATA / "counting_reward.py"
    id = rng.choice(["Racetrack-v0", "Racetrack-MultiRacer-v0"])
    if id == "Racetrack-v0" and options["num_racers"] > 1:
        options["opponent"] = rng.choice(["line_follower", "random", Drift()])
    return id, options


def chase_case(rng):
    """A third party's game, whose simulator cannot pause."""
    seats = [{}, {"team": "hen"}, {"team": "fox", "teammate": rng.choice(["random", Drift()])}]
    wrappers = some(
        rng,
        [mate.RescaledAction, Spec(mate.FrameSkip, 2), mate.StackObservations, Fog, Sticky],
        0.4,
    )
    return "Chase-v0", {
        "max_episode_steps": rng.randint(4, 12),
        "wrappers": wrappers,
        **rng.choice(seats),
    }


def some(rng, choices, chance):
    return [each for each in choices if rng.random() < chance]


@contextlib.contextmanager
def poisoned():
    """Every array that mate_like allocates without filling it starts out as NaN or -1."""

    def empty(*args, **kwargs):
        array = np.empty(*args, **kwargs)
        if not array.dtype.hasobject:
            array.reshape(-1).view(np.uint8)[:] = 255
        return array

    numpy = types.ModuleType("numpy")
    vars(numpy).update(vars(np), empty=empty, empty_like=lambda a: empty(a.shape, a.dtype))
    replaced = []
    for name, module in list(sys.modules.items()):
        if name.startswith("mate_like.") and "allocating" not in vars(module):  # not in kernels
            for key, value in list(vars(module).items()):
                if value is np or value is np.empty:
                    replaced.append((module, key, value))
                    setattr(module, key, numpy if value is np else empty)
    try:
        yield
    finally:
        for module, key, value in replaced:
            setattr(module, key, value)


def scribble(value):
    if isinstance(value, dict):
        scribble(list(value.values()))
    elif isinstance(value, tuple | list) or getattr(value, "dtype", None) == object:  # noqa: E721
        for part in value:
            scribble(part)
    elif isinstance(value, np.ndarray):
        value[...] = 77


def ruined(call, *arguments, **options):
    """What a call returns. Its own arrays, and those that it was given, are then overwritten."""
    arguments = copy.deepcopy(arguments)
    result = call(*arguments, **options)
    kept = copy.deepcopy(result)
    scribble([result, arguments])
    return kept


class World:
    """A single environment, stepped by hand."""

    def __init__(self, case, seed):
        self.env = mate.make(case.id, **case.options)
        self.env.action_space.seed(case.rng.getrandbits(32))
        self.endings = 0
        self.reset(seed)

    def reset(self, seed=None):
        self.observation, self.info = self.env.reset(seed=seed)
        self.over, self.rewards = False, []

    def step(self, action):
        was_over, before = self.over, self.observation
        self.observation, *outcome, self.info = self.env.step(action)
        self.reward, self.terminated, self.truncated = self.outcome = tuple(outcome)
        self.over = bool(np.all(np.logical_or(flat(self.terminated), flat(self.truncated))))
        self.endings += self.over > was_over
        self.rewards.append(self.reward)
        assert self.env.observation_space.contains(self.observation)
        if was_over:
            assert self.over
            assert not np.any(flat(self.reward))
            assert_same(self.observation, before)


@dataclass
class Case:
    id: str
    options: dict
    simulator: object
    rng: random.Random
    closing: contextlib.ExitStack
    count: int

    def make(self, factory, *arguments, **more):
        env = factory(self.id, *arguments, simulator=self.simulator, **self.options, **more)
        self.closing.callback(env.close)
        return env

    def worlds(self, seeds):
        return [World(self, int(seed)) for seed in seeds]

    def mask(self, chance):
        return np.array([self.rng.random() < chance for _ in range(self.count)])


def stacked(parts):
    if isinstance(parts[0], tuple):
        return tuple(map(stacked, zip(*parts, strict=True)))
    return np.stack(parts)


def assert_shows(observation, info, world):
    assert_same(observation, world.observation)
    assert_same(without_messages(info), without_messages(world.info))


def drive_vector(case):
    mode = case.rng.choice(["NextStep", "SameStep", "Disabled"])
    env = case.make(mate.make_vec, case.count, autoreset_mode=mode)
    seed = case.rng.getrandbits(40)
    worlds = case.worlds(range(seed, seed + case.count))
    observations, info = ruined(env.reset, seed=seed)
    for number, world in enumerate(worlds):
        assert_shows(row(observations, number), row(info, number), world)
    for _ in range(STEPS):
        actions = [world.env.action_space.sample() for world in worlds]
        observations, *outcome, info = ruined(env.step, stacked(actions))
        final, final_info = info.pop("final_obs", None), info.pop("final_info", None)
        for number, world in enumerate(worlds):
            if world.over and mode == "NextStep":
                world.reset()
                assert not any(np.any(flat(part)) for part in row(tuple(outcome), number))
            else:
                world.step(actions[number])
                assert_same(row(tuple(outcome), number), world.outcome)
            if world.over and mode == "SameStep":
                assert_shows(final[number], row(final_info, number), world)
                world.reset()
            assert_shows(row(observations, number), row(info, number), world)
        if case.rng.random() < 0.1:
            assert_same(env.get_attr("episode_seed"), [world.env.episode_seed for world in worlds])
            if env.state_space is not None:
                assert_same(ruined(env.state), [world.env.state() for world in worlds])
        mask = case.mask(0.02) | (case.mask(0.5) & [w.over and mode == "Disabled" for w in worlds])
        if mask.any():
            observations, info = ruined(env.reset, options={"reset_mask": mask})
            for number, world in enumerate(worlds):
                if mask[number]:
                    world.reset()
                    assert_shows(row(observations, number), row(info, number), world)
                assert_same(row(observations, number), world.observation)
    return worlds


def each_agent(values, shape):
    return np.broadcast_to(values, shape[1:])


def drive_agent_rows(case):
    env = mate.AgentRows(case.make(mate.make_vec, case.count, autoreset_mode="SameStep"))
    worlds, shape = case.worlds(range(5, 5 + case.count)), (case.count, env.own_team.size)
    ruined(env.reset, seed=5)
    for _ in range(STEPS):
        actions = [world.env.action_space.sample() for world in worlds]
        observations, *outcome, info = ruined(env.step, np.concatenate(actions))
        for number, world in enumerate(worlds):
            rows = slice(number * shape[1], (number + 1) * shape[1])
            world.step(actions[number])
            assert_same(row(tuple(outcome), rows), [each_agent(a, shape) for a in world.outcome])
            if world.over:
                assert_same(np.stack(info["final_obs"][rows]), world.observation)
                world.reset()
            assert_same(observations[rows], world.observation)
    return worlds


def drive_sb3(case):
    env = case.make(mate.make_sb3, case.count)
    agents = env.num_envs // case.count
    worlds = case.worlds(env.seed(case.rng.getrandbits(31))[::agents])
    as_rows = (lambda value: value[None]) if env.alone else (lambda value: value)
    assert_same(ruined(env.reset), np.concatenate([as_rows(w.observation) for w in worlds]))
    for _ in range(STEPS):
        actions = [world.env.action_space.sample() for world in worlds]
        joint = np.concatenate([as_rows(np.asarray(action)) for action in actions])
        observations, rewards, dones, infos = ruined(env.step, joint)
        for number, world in enumerate(worlds):
            rows = slice(number * agents, (number + 1) * agents)
            world.step(actions[number])
            assert_same(rewards[rows], each_agent(np.float32(world.reward), env.shape))
            assert dones[rows].tolist() == [world.over] * agents
            if world.over:
                returns = each_agent(np.cumsum(world.rewards, axis=0)[-1], env.shape)
                for agent, info in enumerate(infos[rows]):
                    assert (info["episode"]["r"], info["episode"]["l"]) == (
                        returns[agent],
                        len(world.rewards),
                    )
                    assert info["seed"] == world.env.episode_seed
                    assert (
                        info["TimeLimit.truncated"]
                        != each_agent(world.terminated, env.shape)[agent]
                    )
                    assert_same(info["terminal_observation"], as_rows(world.observation)[agent])
                world.reset()
            assert_same(observations[rows], as_rows(world.observation))
    return worlds


def drive_torchrl(case):
    import torch

    env = case.make(mate.make_torchrl, case.count)
    env.set_seed(case.rng.getrandbits(31))
    latest = env.reset()
    worlds, teams = case.worlds(env.batch.core.episode_seed), list(env.group_map)
    by_team = (lambda value: value) if env.game_view.seat == "everyone" else (lambda value: [value])
    for _ in range(STEPS):
        actions = [world.env.action_space.sample() for world in worlds]
        for team, action in zip(teams, by_team(stacked(actions)), strict=True):
            latest[team, "action"] = torch.tensor(action)
        stepping = case.mask(0.8 if case.id != "Chase-v0" else 1)
        if not stepping.any():
            continue
        latest["_step"] = torch.tensor(stepping)
        step, latest = env.step_and_maybe_reset(latest)
        for number, world in enumerate(worlds):
            if stepping[number]:
                world.step(actions[number])
            assert step["next", "done"][number].item() == world.over
            for place, team in enumerate(teams):
                group = step["next", team][number]
                reward = by_team(world.reward)[place] if stepping[number] else 0
                assert_same(group["observation"], by_team(world.observation)[place])
                assert (group["reward"].numpy().ravel() == np.float32(reward)).all()
            if world.over:
                world.reset()
            for team, observation in zip(teams, by_team(world.observation), strict=True):
                assert_same(latest[team, "observation"][number], observation)
        latest = latest.clone()
        scribble([value.numpy() for value in step.values(True, True)])
    return worlds


def drive_pettingzoo(case):
    env, (world,) = case.make(mate.parallel_env), case.worlds([9])
    seat = env.view.seat

    def by_name(value):
        teams = value if seat == "everyone" else [[value]] if seat == "agent" else [value]
        rows = [
            each
            for team, (_, names) in zip(teams, env.teams, strict=True)
            for each in ([team] * len(names) if np.isscalar(team) else team)
        ]
        return {name: rows[env.possible_agents.index(name)] for name in env.agents}

    assert_same(ruined(env.reset, seed=9)[0], by_name(world.observation))
    for _ in range(STEPS):
        action = world.env.action_space.sample()
        world.step(action)
        expected = by_name(world.observation), by_name(world.reward)
        assert_same(ruined(env.step, by_name(action))[:2], expected)
        assert (not env.agents) == world.over
        if world.over:
            world.reset()
            assert_same(ruined(env.reset)[0], by_name(world.observation))
    return [world]


def drive_evaluate(case):
    """Against evaluations of one episode in one world."""
    case.options.pop("opponent", None)
    agents = {}
    if case.id.startswith("MATE"):
        agents = {"camera": "mixture", "target": case.rng.choice(["mixture", Gossip()])}
    whole = mate.evaluate(
        case.id, agents, 7, 3, num_envs=case.count, simulator=case.simulator, **case.options
    )
    alone = [mate.evaluate(case.id, agents, 1, seed, **case.options) for seed in whole.seeds]
    np.testing.assert_equal(vars(mate.Evaluation.joined(alone)), vars(whole))  # NaN too
    return [types.SimpleNamespace(endings=len(alone))]


DRIVERS = [*[drive_vector] * 5, *[drive_sb3, drive_torchrl] * 2]
DRIVERS += [drive_agent_rows, drive_pettingzoo, drive_evaluate]


def run_case(seed, address):
    """Returns how many episodes ended. Combinations that are refused are drawn again."""
    rng = random.Random(seed)
    drive = rng.choice(DRIVERS)
    draw = rng.choice([tracking_case] * 6 + [racetrack_case] * 3 + [chase_case])
    while True:
        id, options = draw(rng)
        simulator = "local" if draw is chase_case else rng.choice(["local", address, [address] * 2])
        with contextlib.ExitStack() as closing:
            case = Case(id, options, simulator, rng, closing, rng.randint(2, 5))
            if is_accepted(drive, case):
                with poisoned():
                    return sum(world.endings for world in drive(case))


def is_accepted(drive, case):
    """A refusal must come when the environment is made."""
    options = dict(case.options)
    try:
        if drive is drive_evaluate:
            options.pop("opponent", None)
            mate.evaluate(case.id, episodes=1, **options)
        elif drive is drive_agent_rows:
            mate.AgentRows(mate.make_vec(case.id, 1, **options))
        else:
            factories = {drive_sb3: mate.make_sb3, drive_torchrl: mate.make_torchrl}
            factories.get(drive, mate.make)(case.id, **options).reset()
    except mate.ConfigError:
        return False
    return True


if __name__ == "__main__":
    with serving(stderr=subprocess.DEVNULL) as server:
        seeds = range(int(sys.argv[1]), int(sys.argv[2]))
        episodes = 0
        for seed in seeds:
            try:
                episodes += run_case(seed, server.address)
            except Exception as error:
                error.add_note(f"In case {seed}.")
                raise
    print(f"{len(seeds):,} cases agree, through {episodes:,} ends of episodes.")
