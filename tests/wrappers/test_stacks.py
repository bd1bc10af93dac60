"""Random stacks of wrappers are refused with a reason, or work alike everywhere."""

import random
import re

import pytest
from helpers import assert_world_matches

import mate_like as mate
from mate_like import WrapperSpec as Spec

SEATS = [
    Spec(mate.MultiCamera, "heuristic"),
    Spec(mate.MultiTarget, "mixture"),
    Spec(mate.SingleCamera, "heuristic", "naive"),
    Spec(mate.SingleTarget, "greedy", "greedy"),
]
WRAPPERS = [
    mate.EnhancedObservation,
    Spec(mate.SharedFieldOfView, "both"),
    Spec(mate.SharedFieldOfView, "target"),
    mate.RelativeCoordinates,
    mate.RescaledObservation,
    mate.RescaledAction,
    mate.EgocentricObservation,
    mate.StackObservations,
    mate.DiscreteCamera,
    Spec(mate.DiscreteTarget, 3),
    mate.MoreTrainingInformation,
    mate.RepeatedRewardIndividualDone,
    Spec(mate.AuxiliaryCameraRewards, {"soft_coverage_score": 1, "coverage_rate": 2}, "max"),
    Spec(mate.AuxiliaryTargetRewards, {"is_tracked": -1, "baseline": lambda i, e, s, r, t: i + s}),
    Spec(mate.MessageFilter, lambda env, message: message.sender != 1),
    Spec(mate.NoCommunication, "target"),
    Spec(mate.RandomMessageDropout, 0.3),
    Spec(mate.RestrictedCommunicationRange, 1300),
    Spec(mate.ExtraCommunicationDelays, 2),
    mate.RenderCommunication,
    Spec(mate.FrameSkip, 3),
    Spec(mate.HierarchicalCamera, True, 2),
    Spec(mate.HierarchicalCamera, False),
]
# Quick deliveries, so that worlds end at different times.
OPTIONS = {
    "config": "MATE-4v2-9",
    "num_cargoes_per_target": 4,
    "target": {"step_size": 700},
    "max_episode_steps": 23,
}
REASONS = r"Apply \w.* first, then \w|scripted here|only one of the two|bounded Box"


def name(wrapper):
    return getattr(wrapper, "wrapper", wrapper).__name__


@pytest.mark.parametrize("seed", range(120))
def test_a_random_stack_is_refused_or_works(seed, address, closing):
    rng = random.Random(seed)
    stack = rng.sample(WRAPPERS, rng.randint(1, 5)) + rng.sample(SEATS, rng.random() < 0.8)
    rng.shuffle(stack)
    for _ in range(20):
        try:
            single = mate.make(wrappers=stack, **OPTIONS)
            break
        except mate.ConfigError as error:
            message = str(error)
        assert re.search(REASONS, message)
        names = [
            "the seat" if each in SEATS and "the seat" in message else name(each) for each in stack
        ]
        if order := re.search(r"Apply (.*) first, then (.*)\.", message):  # follow the advice
            first = stack.pop(max(i for i, each in enumerate(names) if each == order[1]))
            stack.insert(names.index(order[2]), first)
        else:
            del stack[max(i for i, each in enumerate(names) if message.startswith(each))]
    else:
        pytest.fail(f"The advice leads nowhere: {message}")
    simulator = address if seed % 2 else "local"
    vector = closing(mate.make_vec("MATE-v0", 4, wrappers=stack, simulator=simulator, **OPTIONS))
    assert assert_world_matches(vector, single, world=seed % 4, steps=50) >= 2
