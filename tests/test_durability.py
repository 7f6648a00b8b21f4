"""What a command reports as saved has been flushed, and so has every name that leads to it."""

import ctypes
import os
import shutil
import subprocess
import sys

import pytest

from roomprint import import_files, record_visit
from roomprint.collector import clock as clock_module
from roomprint.collector import recorder
from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.syncing import MANY_FILES
from tests.radio_doubles import FakeTime, Scripted
from tests.tables import snapshot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="follows Linux's system calls")


class Disk:
    """Keeps each file and folder as it was when last flushed, which is all that a power cut must leave."""

    def __init__(self, root):
        self.root, self.flushed, self.waits = root, {}, 0

    def _paths(self):
        return [self.root, *self.root.rglob("*")]

    def _content(self, path):
        return path.read_bytes() if path.is_file() else {each.name for each in path.iterdir()}

    def fsync(self, descriptor):
        self.waits += 1
        for path in self._paths():
            if os.path.samestat(path.stat(), os.fstat(descriptor)):
                self.flushed[path.stat().st_ino] = self._content(path)

    def syncfs(self, _):
        self.waits += 1
        self.flushed |= {path.stat().st_ino: self._content(path) for path in self._paths()}
        return 0

    def at_risk(self):
        return [path for path in self._paths() if self.flushed.get(path.stat().st_ino) != self._content(path)]


@pytest.fixture
def disk(tmp_path, monkeypatch):
    (root := tmp_path / "disk").mkdir()
    disk = Disk(root)
    monkeypatch.setattr(os, "fsync", disk.fsync)
    load = ctypes.CDLL
    monkeypatch.setattr(ctypes, "CDLL", lambda name, **flags: load(name, **flags) if name else disk)
    return disk


def table(folder, sessions):
    rows = "".join(f"s{number},1,a,-50,C1\n" for number in range(sessions))
    (folder / "table.csv").write_text(f"session,time,transmitter,rssi,room\n{rows}")
    return folder / "table.csv"


@pytest.mark.parametrize("sessions", [2, 2 * MANY_FILES])
def test_imports_survive_a_power_cut_and_many_sessions_share_a_wait(cli, disk, tmp_path, sessions):
    survey = disk.root / "new" / "survey"
    for prefix in ("first", "later"):
        disk.waits = 0
        cli("import", table(tmp_path, sessions), "--survey", survey, "--prefix", prefix)
        assert disk.at_risk() == []
        assert disk.waits < MANY_FILES
    assert len(list(survey.glob("sessions/*"))) == 2 * sessions


def test_an_import_that_cannot_be_flushed_fails_and_leaves_nothing(disk, tmp_path):
    disk.syncfs = lambda _: -1
    with pytest.raises(OSError, match="survey"):
        import_files(table(tmp_path, MANY_FILES), disk.root / "survey")
    assert not list(disk.root.iterdir())


def test_visits_edits_exports_and_models_survive_too(cli, disk, fixtures):
    for command in (
        ["collect", "--replay", min(fixtures.glob("sessions/*"))],
        ["label", "relabel", "last", "--room", "Hall"],
        ["export", "-o", disk.root / "out" / "table.csv", "--anonymize"],
        ["train", "--model", "knn", "-o", disk.root / "model"],
    ):
        cli(*command, "--survey", disk.root / "survey")
        assert disk.at_risk() == []


@pytest.mark.parametrize(
    ("command", "target"),
    [
        ("label relabel 20270102-1537 20270102-1539 20270102-1541 --room Hall", "survey/edits.jsonl"),
        ("export -o out.csv", "out.csv"),
        ("import table.csv", "survey"),
    ],
)
def test_a_full_disk_changes_nothing_and_the_error_names_the_target(cli, fixtures, tmp_path, command, target):
    cli("label", "discard", "last", "--survey", shutil.copytree(fixtures, tmp_path / "survey"))
    table(tmp_path, 1).write_text(
        "time,transmitter,rssi\n" + "".join(f"{tick},a,-50\n" for tick in range(20))
    )
    before = snapshot(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300))"
    script = f"{limit}; from roomprint.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-B", "-c", script, *command.split()], cwd=tmp_path, capture_output=True, text=True
    )
    assert snapshot(tmp_path) == before
    assert done.stderr == f"Error: {target}: File too large.\n"


def test_a_read_is_flushed_within_a_second_though_silence_follows(disk, monkeypatch):
    monkeypatch.setattr(clock_module, "time", clock := FakeTime())
    monkeypatch.setattr(recorder, "time", clock)
    radio, at_risk = Scripted(clock, lambda poll: -50 if poll <= 2 else None), []
    visit = record_visit(
        disk.root, "Hall", duration=2, backend=radio, watch=lambda *_: at_risk.append(disk.at_risk())
    )
    assert visit.reads == 2
    assert at_risk[0] == at_risk[3] == []


def test_a_new_session_needs_no_listing_and_never_replaces_one(tmp_path, monkeypatch):
    monkeypatch.delattr(SurveyFolder, "session_names")
    path = SurveyFolder(tmp_path).create_session("s", [b"first"])
    with pytest.raises(RoomprintError, match="already has a session 's'"):
        SurveyFolder(tmp_path).create_session("s", [b"second"])
    assert path.read_bytes() == b"first"
