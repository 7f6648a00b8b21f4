import pytest

from lab.machine import boot


@pytest.fixture(scope="session")
def booted(request):
    if not request.config.getoption("--lab"):
        pytest.skip("needs the virtual radio lab: run `make lab`")
    with boot() as guest:
        yield guest


@pytest.fixture
def guest(booted):
    """The one guest of this run, with new radios, no process left over and an empty /tmp/work."""
    booted.system.reset()
    return booted
