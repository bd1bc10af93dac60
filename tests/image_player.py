"""A player whose behaviors see images of 1, 3 and 4 channels, stacked as often as asked."""

import sys

import numpy as np
from gymnasium import spaces

import mate_like as mate
from mate_like.unity import mlagents_pb2 as pb
from mate_like.unity.player import play
from mate_like.unity.protocol import CAPABILITIES


class Noise(mate.Simulator):
    @classmethod
    def describe(cls, config):
        images = {f"sees{n}": spaces.Box(0, 255, (20, 24, n), np.uint8) for n in (1, 3, 4)}
        return mate.GameSpec(
            "noise",
            tuple(
                mate.TeamSpec(name, 2, box, spaces.Box(-1, 1, (1,))) for name, box in images.items()
            ),
        )

    def reset(self, episodes, wanted):
        self.rng = np.random.default_rng(episodes.keys)
        return self.step(None, wanted)

    def step(self, actions, wanted):
        shapes = [(self.num_worlds, 2, *team.observation_space.shape) for team in self.spec.teams]
        teams = [
            mate.TeamFrame(self.rng.integers(256, size=shape, dtype=np.uint8), np.zeros(shape[:2]))
            for shape in shapes
        ]
        return mate.Frame(teams, *np.zeros((2, self.num_worlds), bool))


def stacked(worlds, frames):
    return mate.StackObservations(
        mate.MultiTeamEnv(Noise(Noise.describe({}), worlds), batched=True), frames
    )


if __name__ == "__main__":
    peer = pb.Capabilities()
    peer.CopyFrom(CAPABILITIES)
    peer.channel_mapping = sys.argv[2] == "True"
    port = int(sys.argv[sys.argv.index("--mlagents-port") + 1])
    play(lambda worlds: stacked(worlds, int(sys.argv[1])), port, peer=peer)
