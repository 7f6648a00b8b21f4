import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from roomprint.cli import main

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


def pytest_addoption(parser):
    parser.addoption("--lab", action="store_true", help="run the tests that boot the virtual radio lab")


@pytest.fixture(scope="session")
def cli():
    """Run `roomprint ARGS` in this process. A traceback fails the test, as does an unexpected status."""

    def run(*args, status=0, input=None):
        result = CliRunner().invoke(main, list(map(str, args)), input=input, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def fixtures():
    return Path(__file__).parent.parent / "fixtures" / "four-rooms"


@pytest.fixture(scope="session")
def public_data():
    if "ROOMPRINT_DATA" not in os.environ:
        pytest.skip("set ROOMPRINT_DATA to the folder of public recordings")
    return Path(os.environ["ROOMPRINT_DATA"])
