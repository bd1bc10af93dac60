"""What is timed beside MATE."""

from typing import NamedTuple


class Case(NamedTuple):
    group: str
    name: str
    stack: tuple = ()
    door: str = "gym.make"
    worlds: int = 1
    config: str = "MATE-4v8-9"
    simulator: str = "local"
    options: tuple = ()  # pairs for a factory. MATE lacks them, and plays `MultiCamera` instead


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
    ("AuxiliaryCameraRewards", {"coefficients": {"coverage_rate": 1.0}, "reduction": "mean"}),
)
RECIPE = (  # of examples/train_cameras.py
    ("DiscreteCamera", {"levels": 5}),
    ("AuxiliaryCameraRewards", {"coefficients": {"unique_coverage": 0.4}}),
    ("FrameSkip", {"frame_skip": 5}),
    ("RememberTargets", {"duration": 20}),
    ("EgocentricObservation", {}),
    ("StackObservations", {}),
)
READY = (("id", "MATE-MultiCamera-v0"),)

BELOW_THE_SEAT = [
    ("EnhancedObservation", {}),
    ("SharedFieldOfView", {}),
    ("MoreTrainingInformation", {}),
    ("DiscreteCamera", {}),
    ("NoCommunication", {}),
    ("RandomMessageDropout", {"dropout_rate": 0.1}),
    ("RestrictedCommunicationRange", {"range_limit": 500}),
    ("ExtraCommunicationDelays", {}),
]
ABOVE_THE_SEAT = [
    ("RelativeCoordinates", {}),
    ("RescaledObservation", {}),
    ("RepeatedRewardIndividualDone", {}),
]
WRAPPED = {each[0]: (each, *CAMERAS) for each in BELOW_THE_SEAT}
WRAPPED |= {each[0]: (*CAMERAS, each) for each in ABOVE_THE_SEAT}
WRAPPED["AuxiliaryCameraRewards"] = (*CAMERAS, *TRAINING[-2:])
SEATS = {
    "SingleCamera": {
        "other_camera_agent": "GreedyCameraAgent",
        "target_agent": "GreedyTargetAgent",
    },
    "SingleTarget": {
        "other_target_agent": "GreedyTargetAgent",
        "camera_agent": "GreedyCameraAgent",
    },
}
TEAMS = ["1v1", "1v2", "2v2", "2v4", "4v2", "4v4", "4v8", "8v8"]
PRESETS = [f"MATE-{teams}-{obstacles}" for teams in TEAMS for obstacles in (0, 9)]
GENERATED = ["3v5-2", "12v20-30"]  # cameras, targets and obstacles


def vector(group, name, stack, worlds=1024, **others):
    return Case(group, name, stack, "make_vec", worlds, **others)


CASES = [
    Case("headline", "both teams"),
    Case("headline", "reset", door="reset"),
    Case("headline", "MultiCamera", CAMERAS),
    vector("headline", "MultiCamera", CAMERAS, 1),
    vector("headline", "MultiCamera", CAMERAS, 48),
    vector("headline", "MultiCamera", CAMERAS),
    vector("headline", "MultiCamera", CAMERAS, 16384),
    Case("doors", "MultiCamera", CAMERAS, simulator="grpc"),
    vector("doors", "MultiCamera", CAMERAS, 48, simulator="grpc"),
    vector("doors", "MultiCamera", CAMERAS, 256, simulator="grpc"),
    vector("doors", "MultiCamera", CAMERAS, 512, simulator="grpc"),
    vector("doors", "MultiCamera", CAMERAS, 16384, simulator="grpc"),
    *(Case("doors", "MultiCamera", CAMERAS, "make_sb3", worlds) for worlds in (1, 48, 1024, 16384)),
    Case("doors", "both teams", door="parallel_env"),
    Case("doors", "both teams", door="aec_env"),
    Case("doors", "MATE-MultiCamera-v0", (), "make_torchrl", 1024, options=READY),
    vector("stacks", "MATE-MultiCamera-v0", (), options=READY),
    vector("stacks", "the camera recipe", RECIPE, 256, options=READY),
    vector("stacks", "learned targets", (), options=(*READY, ("opponent", "learned"))),
    *(Case("doors", "MultiCamera", CAMERAS, "evaluate", worlds) for worlds in (1, 48, 1024)),
    Case("stacks", "MATE's training stack", TRAINING),
    vector("stacks", "MATE's training stack", TRAINING),
    vector("stacks", "MultiTarget", multi_target()),
    *(vector("stacks", name, ((name, agents),)) for name, agents in SEATS.items()),
    *(
        vector("agents", f"{kind.lower()} targets", multi_camera(f"{kind}TargetAgent"))
        for kind in ("Random", "Naive", "Heuristic")
    ),
    *(
        vector("agents", f"{kind.lower()} cameras", multi_target(f"{kind}CameraAgent"))
        for kind in ("Random", "Naive")
    ),
    vector("agents", "heuristic cameras", multi_target("HeuristicCameraAgent"), 128),
    Case("agents", "a user's Python agent", multi_camera("Fugitive")),
    *(vector("wrappers", name, stack) for name, stack in WRAPPED.items()),
    *(
        vector("presets", name, CAMERAS, worlds, config=name)
        for name in PRESETS
        for worlds in (48, 1024)
        if name != "MATE-4v8-9" and (worlds > 48 or int(name[7]) >= 4)
    ),
    *(vector("generated", name, CAMERAS, config=name) for name in GENERATED),
]
