"""Runs the examples of docs/ci.md as they are printed."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from roomprint.core.folder import SurveyFolder
from tests.scenes import ROOMS, small_home

PAGE = (Path(__file__).parent.parent / "docs" / "ci.md").read_text("utf-8")


@pytest.fixture
def project(tmp_path):
    SurveyFolder(tmp_path / "tests/walks/train").add(small_home(positions=False))
    SurveyFolder(tmp_path / "tests/walks/check").add(small_home(visits=1, seed=1, positions=False))
    return tmp_path


def add_a_walk_that_goes_wrong(project):
    SurveyFolder(project / "tests/walks/check").add(small_home(visits=1, seed=2, rooms={"C1": ROOMS["C4"]}))


def test_the_accuracy_floor_passes_and_then_fails(cli, project, monkeypatch):
    command = shlex.split(
        re.search(r"```sh\nroomprint (benchmark .*?)```", PAGE, re.DOTALL)[1].replace("\\\n", "")
    )
    monkeypatch.chdir(project)
    cli(*command)
    add_a_walk_that_goes_wrong(project)
    assert "below the required 0.9" in cli(*command, status=1).stderr


def test_the_pytest_example_fails_only_the_walk_that_goes_wrong(project):
    (project / "tests/test_walks.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    add_a_walk_that_goes_wrong(project)
    run = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=project, capture_output=True, text=True)
    assert "1 failed, 4 passed" in run.stdout and "[C1-2-0]" in run.stdout
