"""What is timed beside MATE, and the speed-up that each case aims for."""

from typing import NamedTuple


class Case(NamedTuple):
    group: str
    name: str
    stack: tuple = ()
    door: str = "gym.make"
    worlds: int = 1
    config: str = "MATE-4v8-9"
    simulator: str = "local"
    goal: float | None = None  # times MATE with the same stack


def multi_camera(agent="GreedyTargetAgent"):
    return (("MultiCamera", {"target_agent": agent}),)


CAMERAS = multi_camera()

CASES = [
    Case("headline", "both teams", goal=150),
    Case("headline", "reset", door="reset", goal=2000),
    Case("headline", "MultiCamera", CAMERAS, goal=120),
    Case("headline", "MultiCamera", CAMERAS, "make_vec", 1024, goal=2000),
    Case("headline", "MultiCamera", CAMERAS, simulator="grpc", goal=5),
    Case("headline", "MultiCamera", CAMERAS, "make_vec", 256, simulator="grpc", goal=200),
]
