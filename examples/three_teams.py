"""A new game: foxes chase hens, hens chase snakes, and snakes chase foxes.

This one class is all that seats, vectors, PettingZoo and serving need:

    mate-like serve --game three_teams:Chase    (from this folder)
"""

import numpy as np
from gymnasium import spaces

import mate_like as mate

TEAMS = "fox", "hen", "snake"  # each catches the next
SPEED, REACH = 0.05, 0.1


class Chase(mate.Simulator):
    @classmethod
    def describe(cls, config):
        config = {"size": 2, "max_episode_steps": 100, **config}
        if len(config) > 2 or not all(type(v) is int and 0 < v <= 1000 for v in config.values()):
            raise mate.ConfigError("size and max_episode_steps must be from 1 to 1000.")
        everyone = spaces.Box(-2, 2, (3 * config["size"] * 2,))  # as seen from the agent
        move = spaces.Box(-1, 1, (2,))
        teams = tuple(mate.TeamSpec(name, config["size"], everyone, move) for name in TEAMS)
        return mate.GameSpec("chase", teams, config)

    def __init__(self, spec, num_worlds=1, threads=None):
        super().__init__(spec, num_worlds, threads)
        self.places = np.zeros((num_worlds, 3, spec.config["size"], 2), np.float32)
        self.steps_left = np.zeros(num_worlds, int)

    def reset(self, episodes, wanted):
        for world, key in zip(episodes.worlds, episodes.keys, strict=True):
            self.places[world] = np.random.default_rng(key).uniform(-1, 1, self.places.shape[1:])
        self.steps_left[episodes.worlds] = self.spec.config["max_episode_steps"]
        return self.frame(episodes.worlds, np.zeros(self.places[episodes.worlds].shape[:3]))

    def step(self, actions, wanted):
        playing = self.steps_left > 0  # the other worlds hold still and earn nothing
        moves = SPEED * np.stack(actions, axis=1).clip(-1, 1)
        self.places[playing] = (self.places + moves)[playing].clip(-1, 1)
        self.steps_left -= playing
        prey = np.roll(self.places, -1, axis=1)
        caught = np.linalg.norm(self.places[:, :, :, None] - prey[:, :, None], axis=-1) < REACH
        rewards = caught.sum(axis=3) - np.roll(caught.sum(axis=2), 1, axis=1)
        return self.frame(np.arange(self.num_worlds), 1.0 * rewards * playing[:, None, None])

    def frame(self, worlds, rewards):
        places = self.places[worlds]
        offsets = places.reshape(len(worlds), 1, 1, -1, 2) - places[..., None, :]
        observations = offsets.reshape(*places.shape[:3], -1)
        teams = [mate.TeamFrame(observations[:, team], rewards[:, team]) for team in range(3)]
        return mate.Frame(teams, np.zeros(len(worlds), bool), self.steps_left[worlds] == 0)


mate.register("Chase-v0", Chase)

if __name__ == "__main__":
    from mate_like.testing import check_simulator

    print("passed:", ", ".join(check_simulator(Chase)))
    foxes = mate.WrapperSpec(mate.SingleTeamMultiAgent, "fox", {"hen": "random", "snake": "random"})
    envs = mate.make_vec("Chase-v0", 8, wrappers=[foxes], simulator="grpc")
    print("foxes' observations over gRPC:", envs.reset(seed=0)[0].shape)
    print("PettingZoo agents:", mate.parallel_env("Chase-v0").possible_agents)
    print(mate.evaluate("Chase-v0", episodes=8))
