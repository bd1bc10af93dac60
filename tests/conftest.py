import os

import pytest
from helpers import serving

import mate_like as mate

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(scope="session")
def address():
    with serving() as server:
        yield server.address


@pytest.fixture(params=["local", "remote"])
def simulator(request):
    return "local" if request.param == "local" else request.getfixturevalue("address")


@pytest.fixture
def closing():
    opened = []
    yield lambda env: opened.append(env) or env
    for env in opened:
        env.close()


@pytest.fixture
def make(simulator, closing):
    """`mate.make`, in this process and against a server in another."""
    return lambda *args, **options: closing(mate.make(*args, simulator=simulator, **options))


@pytest.fixture
def make_vec(simulator, closing):
    return lambda *args, **options: closing(mate.make_vec(*args, simulator=simulator, **options))
