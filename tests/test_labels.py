import json
import subprocess
import sys

import numpy as np
import pytest

from roomprint.benchmark.advice import advise
from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.core.text import printable
from roomprint.dataset.windows import make_windows
from roomprint.labeling.editor import LabelEditor
from roomprint.labeling.rooms import existing_rooms, resolve_name, resolve_room
from roomprint.labeling.survey import iter_sessions, load_survey
from tests.scenes import small_home


@pytest.fixture
def survey(tmp_path):
    """Sessions C1-0-0 ... C4-0-1, each of 30 reads 0.4 s apart."""
    SurveyFolder(tmp_path / "survey").add(small_home(visits=2))
    return tmp_path / "survey"


@pytest.fixture
def label(cli, survey):
    """Runs `roomprint label`, and checks that it left the recordings alone."""

    def run(*args, status=0):
        before = [file.read_bytes() for file in SurveyFolder(survey).session_files()]
        log = (survey / "edits.jsonl").read_bytes() if (survey / "edits.jsonl").exists() else b""
        result = cli("label", *args, "--survey", survey, status=status)
        assert [file.read_bytes() for file in SurveyFolder(survey).session_files()] == before
        if status:
            assert not log or (survey / "edits.jsonl").read_bytes() == log
            assert log or not (survey / "edits.jsonl").exists()
        return result.output

    return run


def session(survey, name):
    return next((each for each in iter_sessions(survey) if each.sessions[0].id == name), None)


def listed(cli, survey):
    return {each["id"]: each for each in json.loads(cli("sessions", "--json", "--survey", survey).stdout)}


def test_relabel_changes_only_what_is_named(label, survey):
    recorded = session(survey, "C1-0-0")
    label("relabel", "C1-0-0", "--room", "Küche 2", "--floor", "-1")
    edited = session(survey, "C1-0-0")
    assert set(edited.labels()) == {recorded.labels()[0]._replace(room="Küche 2", floor=-1)}
    assert edited.sessions[0].labels == edited.labels()[0]
    assert np.array_equal(edited.dbm, recorded.dbm)
    assert set(session(survey, "C1-0-1").room) == {"C1"}
    label("relabel", "C1-0-0", "--clear", "position", "--clear", "floor", "--region", "desk")
    assert set(session(survey, "C1-0-0").labels()) == {Labels("Küche 2", "desk")}
    label("relabel", "C1-0-0", "--at", "0,1.5")
    assert session(survey, "C1-0-0").labels()[0][2:4] == (0, 1.5)


def test_relabel_a_stretch(label, survey):
    label("relabel", "C1-0-0", "--room", "C2", "--from", "2s", "--to", "4s")
    assert list(session(survey, "C1-0-0").room) == ["C1"] * 5 + ["C2"] * 5 + ["C1"] * 20


def test_trim_counts_from_the_recording_so_repeating_it_changes_nothing(label, survey):
    times = session(survey, "C1-0-0").time
    for _ in range(2):
        assert "20 of 30" in label("trim", "C1-0-0", "--first", "2s", "--last", "2s")
    assert np.array_equal(session(survey, "C1-0-0").time, times[5:25])


def test_no_window_spans_a_cut(label, survey):
    label("trim", "C1-0-0", "--from", "4", "--to", "4.8")
    assert list(make_windows(session(survey, "C1-0-0")).sizes[8:12]) == [9, 10, 1, 2]


def test_discard_and_restore(cli, label, survey):
    recorded = session(survey, "C4-0-1")
    label("relabel", "last", "--room", "C2")
    label("trim", "last", "--first", "2")
    label("discard", "last")
    assert session(survey, "C4-0-1") is None
    assert listed(cli, survey)["C4-0-1"]["status"] == "discarded"
    label("restore", "c4-0-1")
    assert list(session(survey, "C4-0-1").room) == ["C2"] * 25
    label("restore", "C4-0-1")
    assert list(session(survey, "C4-0-1").records()) == list(recorded.records())
    assert "already" in label("restore", "C4-0-1")


def test_edits_hold_for_a_session_file_named_alone(label, survey, monkeypatch):
    file = SurveyFolder(survey).session_file("C1-0-0")
    label("relabel", file, "--room", "Hall")
    monkeypatch.chdir(file.parent)
    assert set(load_survey(file.name).reads.room) == {"Hall"}
    label("discard", "C1-0-0")
    with pytest.raises(RoomprintError, match="discarded"):
        load_survey(file)


def test_rename_reaches_into_walks_and_spares_later_sessions(label, survey):
    rooms = ["C2", "C1", "Attic"]
    reads = [
        Read((Reading(Transmitter("ap0"), -50, time),), None, Labels(room)) for time, room in enumerate(rooms)
    ]
    SurveyFolder(survey).add(Reads.from_records(SessionHeader("walk", "imported"), reads))
    assert resolve_room(survey, "attic") == "Attic"
    label("rename", "C1", "c1")
    assert list(session(survey, "walk").room) == ["C2", "c1", "Attic"]
    assert (
        set(existing_rooms(survey))
        == {"c1", "C2", "C3", "C4", "Attic"}
        == set(load_survey(survey).reads.room)
    )
    SurveyFolder(survey).add(small_home(visits=1, seed=1))
    assert set(session(survey, "C1-1-0").room) == {"C1"}


def test_a_room_typed_in_another_case_is_the_same_room_and_says_so(label, survey):
    assert "existing room 'C2'" in label("relabel", "C1-0-0", "--room", "c2 ")
    assert set(session(survey, "C1-0-0").room) == {"C2"}


def test_room_names():
    known = ["Küche 2", "1", "A-1", "a 1"]
    assert resolve_name("ku\u0308che_2", known) == "Küche 2"
    assert [resolve_name(name, known) for name in ("-1", "a 1", "../x", "Kuche 2")] == [
        "-1",
        "a 1",
        "../x",
        "Kuche 2",
    ]
    for typed in ("A_1", " ", "bad\udcff"):
        with pytest.raises(RoomprintError):
            resolve_name(typed, known)


def test_rooms_come_from_the_site_and_sessions_in_use_without_numpy(label, survey):
    (survey / "site.toml").write_text('[[rooms]]\nname = "Porch"\n')
    label("discard", "C4-0-0", "C4-0-1")
    (survey / "sessions" / "empty.jsonl").touch()
    script = "import sys; sys.modules['numpy'] = None; from roomprint.labeling import rooms;"
    script += "print(*rooms.existing_rooms('.'))"
    assert (
        subprocess.check_output([sys.executable, "-c", script], cwd=survey, text=True) == "Porch C1 C2 C3\n"
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["discard", "C1-0-0", "nowhere"], "no session 'nowhere'"),
        (["discard", "C1"], "2 sessions begin with"),
        (["discard", ""], "no session"),
        (["relabel", "C1-0-0"], "Say what to change"),
        (["relabel", "C1-0-0", "--at", "nan,1"], "position"),
        (["relabel", "C1-0-0", "--floor", "9" * 30], "floor"),
        (["relabel", "C1-0-0", "--room", "A", "--clear", "room"], "being set"),
        (["relabel", "C1-0-0", "--room", "A", "--from", "1m"], "lasts 11.6 s"),
        (["trim", "C1-0-0"], "Say what to leave out"),
        (["trim", "C1-0-0", "--first", "1m"], "leave nothing"),
        (["trim", "C1-0-0", "--first", "1", "--from", "5", "--to", "2"], "no reads in that stretch"),
        (["rename", "Attic", "Loft"], "No session has the room"),
    ],
)
def test_a_mistake_changes_nothing(label, args, cause):
    assert cause in label(*args, status=1)


def test_the_log_is_private_and_survives_a_torn_line(label, survey):
    label("discard", "C1-0-0")
    log = survey / "edits.jsonl"
    assert log.stat().st_mode & 0o077 == 0
    log.write_bytes(log.read_bytes().rstrip())
    label("discard", "C2-0-0")
    log.write_bytes(log.read_bytes() + b'{"version":1,"act')
    assert len(load_survey(survey).reads.sessions) == 6
    label("discard", "C3-0-0")
    assert len(load_survey(survey).reads.sessions) == 5


@pytest.mark.parametrize(
    "line",
    [
        "nonsense",
        '{"version":2}',
        '{"version":1,"action":"burn","sessions":[]}',
        '{"version":1,"action":"relabel","sessions":["C1-0-0"],"labels":{"x":"far"}}',
        '{"version":1,"action":"relabel","sessions":["C1-0-0"],"labels":{"dbm":1}}',
    ],
)
def test_a_damaged_log_is_never_skipped(survey, line):
    (survey / "edits.jsonl").write_text(f"\n{line}\n")
    with pytest.raises(RoomprintError, match=r"edits\.jsonl, line 2"):
        load_survey(survey)


def test_sessions_shows_origin_edits_and_damage(cli, survey):
    LabelEditor(survey).relabel("C1-0-0", Labels("[red]\x1b[2J"))
    LabelEditor(survey).discard("C2-0-0")
    with SurveyFolder(survey).session_file("C3-0-0").open("a") as file:
        file.write("broken\n")
    (survey / "sessions" / "stray.jsonl").write_text("{}\n")

    found = listed(cli, survey)
    statuses = {name: each["status"] for name, each in found.items() if each["status"] != "ok"}
    assert statuses == {"C2-0-0": "discarded", "C3-0-0": "damaged", "stray.jsonl": "damaged"}
    expected = {"room": "C4", "origin": "simulated", "reads": 30, "readings": 120, "seconds": 11.6}
    assert found["C4-0-0"].items() >= expected.items()

    printed = cli("sessions", "--survey", survey).stdout
    assert "[red]\\x1b[2J" in printed and "\x1b" not in printed
    assert all(word in printed for word in ("simulated", "edited", "1 discarded", "2 damaged", "line 32"))
    advice = advise(load_survey(survey))
    assert advice and all(f"- {printable(each.message)}\n" in printed for each in advice)


def test_sessions_without_a_usable_one(cli, survey, tmp_path):
    assert "collect --room" in cli("sessions", "--survey", tmp_path / "none", status=1).output
    LabelEditor(survey).discard(list(listed(cli, survey)))
    assert "8 discarded" in cli("sessions", "--survey", survey).stdout
    with pytest.raises(RoomprintError, match="discarded"):
        load_survey(survey)


def test_a_copied_session_file_counts_once(cli, survey, caplog):
    original = SurveyFolder(survey).session_file("C1-0-0")
    lines = original.read_bytes().splitlines(keepends=True)
    original.with_stem(original.stem + " copy").write_bytes(b"".join(lines[:10]))
    assert len(load_survey(survey).reads) == 8 * 30
    assert "second file" in caplog.text
    assert "copy.jsonl repeats a session" in cli("sessions", "--survey", survey).stdout


def test_files_mended_in_notepad_keep_their_edits_and_rooms(label, survey):
    label("discard", "C1-0-0")
    for file in (survey / "edits.jsonl", *SurveyFolder(survey).session_files()):
        file.write_text(file.read_text().strip(), "utf-8-sig", newline="\r\n")
    label("discard", "C1-0-1")
    assert existing_rooms(survey) == sorted(set(load_survey(survey).reads.room)) == ["C2", "C3", "C4"]
