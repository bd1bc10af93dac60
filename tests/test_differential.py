"""Every combination of features equals single environments that are stepped by hand."""

import numpy as np
import pytest
from differential import poisoned, run_case
from helpers import assert_same, sampled

import mate_like as mate
from mate_like.core.arrays import RecordPool


@pytest.mark.parametrize(
    "seed", [*range(20), *(pytest.param(n, marks=pytest.mark.slow) for n in range(20, 150))]
)
def test_a_random_case_equals_single_environments(seed, address):
    assert run_case(seed, address) >= 2


def test_the_poison_reaches_our_allocations():
    with poisoned():
        assert np.isnan(RecordPool(np.dtype(float)).take(2)).all()


def test_a_default_batch_over_grpc_runs_through_the_ends_of_episodes(address, closing):
    envs = [
        closing(mate.make_vec("MATE-MultiCamera-v0", 64, simulator=s)) for s in (address, "local")
    ]
    actions, endings = sampled(envs[0].action_space, 7), 0
    with poisoned():
        assert_same(*(env.reset(seed=0) for env in envs))
        for number in range(1500):
            remote, local = (env.step(actions[number % 7]) for env in envs)
            assert_same(remote, local)
            endings += local[2].sum()
    assert endings > 10
