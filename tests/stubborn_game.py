"""A game for servers that claims 40 MiB, and never finishes the reset of several worlds."""

import time

from mate_like.envs.tracking.simulator import TrackingSimulator


class Stubborn(TrackingSimulator):
    @classmethod
    def memory_bytes(cls, spec, num_worlds):
        return 40 * 2**20

    def reset(self, episodes, wanted):
        if self.num_worlds > 1:
            time.sleep(3600)
        return super().reset(episodes, wanted)
