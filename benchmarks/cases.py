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


def multi_target(agent="GreedyCameraAgent"):
    return (("MultiTarget", {"camera_agent": agent}),)


TRAINING = (
    ("DiscreteCamera", {"levels": 5}),
    *CAMERAS,
    ("RelativeCoordinates", {}),
    ("RescaledObservation", {}),
    ("RepeatedRewardIndividualDone", {}),
    ("AuxiliaryCameraRewards", {"coefficients": {"coverage_rate": 1.0}}),
)

CASES = [
    Case("headline", "both teams", goal=150),
    Case("headline", "reset", door="reset", goal=2000),
    Case("headline", "MultiCamera", CAMERAS, goal=120),
    Case("headline", "MultiCamera", CAMERAS, "make_vec", 1024, goal=2000),
    Case("headline", "MultiCamera", CAMERAS, simulator="grpc", goal=5),
    Case("headline", "MultiCamera", CAMERAS, "make_vec", 256, simulator="grpc", goal=200),
    Case("stacks", "MATE's training stack", TRAINING, goal=100),
    Case("stacks", "MATE's training stack", TRAINING, "make_vec", 1024, goal=1800),
    Case("stacks", "MultiTarget", multi_target(), "make_vec", 1024, goal=1800),
    Case(
        "stacks",
        "heuristic cameras",
        multi_target("HeuristicCameraAgent"),
        "make_vec",
        128,
        goal=300,
    ),
    Case("stacks", "a user's Python agent", multi_camera("Fugitive"), goal=4),
    Case("doors", "both teams", door="parallel_env", goal=60),
    Case("doors", "MultiCamera", CAMERAS, "make_vec", 512, simulator="grpc", goal=600),
]
