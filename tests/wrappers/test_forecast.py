"""ForecastObservation, on one camera at the centre and one target on a known walk."""

import numpy as np
import pytest

import mate_like as mate
from mate_like.envs.tracking.observations.forecast import OUTLOOK

HOLD = [[0.0, 0.0]]


class Walker(mate.Policy):
    """From (-300, -300) straight to the warehouse at (925, -925), and there it stays."""

    def act(self, turn):
        return np.array([925, -925]) - turn.observations[..., 13:15]


def outlooks(actions):
    """After each action, with whether the target is in view. The camera first faces the target."""
    target = {"location": [[-300, -300]], "location_random_range": []}
    options = {"target": target, "high_capacity_target_split": 0, "opponent": Walker()}
    wrappers = [mate.WrapperSpec(mate.FrameSkip, 5), mate.ForecastObservation]
    env = mate.make("MATE-1v1-0-v0", team="camera", wrappers=wrappers, **options)
    env.reset(seed=0)
    state = env.state()
    state[13 + 3 : 13 + 6] = -1500 * 0.5**0.5 * 0.5**0.5, -1500 * 0.5**0.5 * 0.5**0.5, 60
    env.reset(options={"state": state})
    for action in actions:
        observation, *_, info = env.step(action)
        yield observation[0, : OUTLOOK.itemsize // 4].view(OUTLOOK)[0], info["coverage_rate"]


def place_in(grid):
    """The mean bearing in degrees, and the mean range, of what a grid holds."""
    rows, columns = np.indices(grid.shape)
    across = (grid * rows).sum() / grid.sum() / grid.shape[0] - 0.5
    return 90 * across / (0.75 - abs(across)), 1500 * (grid * columns).sum() / grid.sum() / (
        grid.shape[1] - 1
    )


def truth(steps):
    way = np.array([1225, -625]) / np.hypot(1225, 625)
    x, y = np.array([-300, -300]) + 20 * steps * way
    return np.degrees(np.arctan2(y, x)) + 135, np.hypot(x, y)


def test_a_seen_target_is_shown_ahead_of_itself_and_a_lost_one_where_it_has_got_to():
    seen = list(outlooks([HOLD] * 8))
    first, coverage = seen[0]
    assert coverage == 1
    assert first["drift"][0] > 0  # to the left
    assert not first["lost"].any()
    assert place_in(first["unwatched"]) == pytest.approx(truth(5 + 15), abs=2)
    last, coverage = seen[-1]
    assert coverage == 0
    assert not last["unwatched"].any()
    assert 0.8 < last["lost"].sum() < 1
    assert place_in(last["lost"]) == pytest.approx(truth(40 + 5), abs=2)


def test_past_the_warehouse_it_may_be_on_any_of_three_ways_until_they_are_ruled_out():
    chances = [outlook["lost"].sum() for outlook, _ in outlooks([HOLD] * 80)]
    assert chances[20] > 0.5
    assert chances[-1] == 0
    assert (np.diff(chances[8:]) < 0.01).all()
