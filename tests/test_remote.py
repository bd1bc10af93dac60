"""A remote simulator's failures and lifetime."""

import pytest
from helpers import serving

import mate_like as mate


def test_a_dead_server_is_an_error(closing):
    with serving() as server:
        env = closing(mate.make("MATE-MultiCamera-v0", simulator=server.address))
        env.reset()
    with pytest.raises(mate.SimulatorError, match=server.address):
        env.step(env.action_space.sample())
    with pytest.raises(mate.SimulatorError, match="UNAVAILABLE"):
        env.reset()
