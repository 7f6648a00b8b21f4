"""Importing other tools' files, and what any import promises the survey."""

import json
import os
import stat
import subprocess
import sys

import pytest

from roomprint.core import folder
from roomprint.dataset.importing.importer import import_files
from roomprint.dataset.importing.options import ImportOptions
from roomprint.labeling.site import Anchor
from roomprint.labeling.survey import load_survey
from tests.captures import beacon, write_capture
from tests.tables import scans, snapshot, untouched

TABLE = "session,time,transmitter,rssi,room\ns,1,aa:bb:cc:00:00:01,-50,C1\ns,2,b,-60,C1\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write


@pytest.fixture
def survey(tmp_path):
    return tmp_path / "survey"


def find3_dump(count):
    lines = (
        {"t": 1439596533000 + 3000 * tick, "d": "laptop", "l": "office", "s": {"wifi": {"a": -50 - tick}}}
        for tick in range(count)
    )
    return "".join(json.dumps(line) + "\n" for line in lines)


def test_find3(cli, write, survey):
    kinds = {"wifi": {"AA:BB:CC:00:00:01": -70}, "bluetooth": {"b": -80}, "temperature": {"outside": -12}}
    tracking = json.dumps({"t": 1439599999500, "d": "phone", "s": kinds})
    assert (
        "cut short"
        in cli(
            "import", write("home.jsons", f'{find3_dump(2)}{tracking}\n{{"t":14'), "--survey", survey
        ).output
    )
    assert scans(survey) == [
        (1439596533, "office", {"a": -50}),
        (1439596536, "office", {"a": -51}),
        (1439599999.5, None, {"aa:bb:cc:00:00:01": -70, "b": -80}),
    ]
    reads = load_survey(survey).reads
    assert [header.device for header in reads.sessions] == ["laptop", "phone"]
    assert {each.id: each.radio for each in reads.transmitters}["b"] == "ble"


@pytest.mark.parametrize("line", ["{oops", '{"s": {}}', '{"t": 1, "s": {"wifi": {"a": "strong"}}}', "[1]"])
def test_a_damaged_json_line_is_named(cli, write, survey, line):
    file = write("home.jsons", f"{find3_dump(1)}{line}\n{find3_dump(1)}")
    assert "line 2" in cli("import", file, "--survey", survey, status=1).output


def test_whereami(cli, write, survey):
    scan = {"My net AA:BB:CC:00:00:01": 80, " aa:bb:cc:00:00:02": 40, "no address ": 60, "gone x": 0}
    folder = write("w/living room.txt", f'{json.dumps(scan)}\n{{}}\n{{"My net aa:').parent
    write("w/current.loc.txt", "living room")
    write("w/model.pkl", "never read")
    assert "--scale" in cli("import", folder, "--survey", survey, status=1).output
    cli("import", folder, "--survey", survey, "--scale", "percent")
    levels = {"aa:bb:cc:00:00:01": -60, "aa:bb:cc:00:00:02": -80, "no address": -70}
    assert scans(survey) == [(0, "living room", levels)]
    reads = load_survey(survey).reads
    assert (reads.sessions[0].real_times, reads.sessions[0].real_visit) == (False, False)
    assert reads.transmitters[0].name == "My net"
    assert (
        "already had 1"
        in cli("import", *folder.glob("*.txt"), "--survey", survey, "--scale", "percent").output
    )


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a file name")
def test_a_whereami_room_must_be_text(cli, write, survey):
    file = write("w/K\udcfcche.txt", '{"net aa:bb:cc:00:00:01": 80}')
    assert "name a room" in cli("import", file, "--survey", survey, "--scale", "percent", status=1).output


@pytest.mark.parametrize("kind", ["pcap", "pcapng"])
def test_capture(cli, tmp_path, survey, kind):
    file = write_capture(tmp_path / "air", [(0, beacon(-60)), (1, beacon(-62))], kind)
    cli("import", file, "--survey", survey, "--room", "C1")
    assert [row[1:] for row in scans(survey)] == [("C1", {"02:00:00:00:00:01": dbm}) for dbm in (-60, -62)]
    assert "already had 1" in cli("import", file, "--survey", survey, "--room", "C1").output


@pytest.mark.parametrize("text", [TABLE, find3_dump(12), "room,a,b\nC1,-50,-60\n"])
def test_importing_twice_adds_nothing_even_under_another_name(write, survey, text):
    assert import_files([write("one", text), write("two", text)], survey).sessions == 1
    before = snapshot(survey)
    again = import_files(write("three", text), survey)
    assert (again.sessions, again.sessions_present, snapshot(survey)) == (0, 1, before)


def test_an_import_that_adds_nothing_writes_nothing(write, survey):
    files = write("t.csv", TABLE), survey, write("anchors.csv", "transmitter,x,y\nb,1,2\n")
    import_files(*files)
    with untouched(survey):
        assert import_files(*files).sessions_present == 1


@pytest.mark.parametrize(
    ("first", "second", "remedy"),
    [
        (TABLE, TABLE.replace("-60", "-61"), "--prefix"),
        (TABLE, TABLE.replace("C1", "C2"), "roomprint label"),
        (find3_dump(12), find3_dump(13), "longer copy"),
    ],
)
def test_a_different_file_never_overwrites_a_session(cli, write, survey, first, second, remedy):
    cli("import", write("first", first), "--survey", survey)
    before = snapshot(survey)
    assert remedy in cli("import", write("second", second), "--survey", survey, status=1).output
    assert snapshot(survey) == before
    cli("import", write("second", second), "--survey", survey, "--prefix", "later-")
    assert len(load_survey(survey).reads.sessions) == 2


@pytest.mark.skipif(os.name != "posix", reason="makes a named pipe")
def test_a_pipe_is_called_a_pipe(cli, tmp_path, survey):
    os.mkfifo(tmp_path / "piped")
    assert "is a pipe" in cli("import", tmp_path / "piped", "--survey", survey, status=1).output


def test_the_sessions_folder_is_not_taken_for_an_empty_survey(cli, write, survey):
    import_files(write("t.csv", TABLE), survey)
    assert f"the whole, {survey}." in cli("sessions", "--survey", survey / "sessions", status=1).output


@pytest.mark.parametrize("inside", ["sessions", "sessions/new", "survey"])
@pytest.mark.parametrize("command", ["import", "collect", "walk", "replay", "fetch", "simulate"])
def test_no_survey_is_made_within_another_by_a_slip(cli, write, survey, fixtures, command, inside):
    import_files(write("t.csv", TABLE), survey)
    before = snapshot(survey)
    arguments = {
        "import": ["import", survey.parent / "t.csv"],
        "collect": ["collect", "--room", "C1", "--backend", "none-such"],
        "walk": ["collect"],
        "replay": ["collect", "--replay", next(fixtures.glob("sessions/*"))],
        "fetch": ["fetch", "tetam", "--from", survey.parent / "absent"],
        "simulate": ["simulate", "--scene", "four-rooms", "--visits", 1, "--reads", 2],
    }[command]
    assert f"the whole, {survey}." in cli(*arguments, "--survey", survey / inside, status=1).output
    assert snapshot(survey) == before


def test_a_survey_may_lie_beside_a_site_file_or_deliberately_in_another(write, survey):
    write("site.toml", "")
    for path in (survey, survey / "second"):
        assert import_files(write("t.csv", TABLE), path).sessions == 1


@pytest.mark.parametrize("part", ["", "sessions"])
def test_a_survey_is_not_taken_for_a_damaged_whereami_folder(cli, fixtures, survey, part):
    assert "roomprint export" in cli("import", fixtures / part, "--survey", survey, status=1).output


def test_options_take_one_text_as_their_flags_do(write, survey):
    options = ImportOptions(header="time,transmitter,rssi,extra,x,y", ignore="extra")
    import_files(write("t.csv", "1,a,-50,7,2,3\n"), survey, options=options)
    assert load_survey(survey).reads.position.tolist() == [[2, 3]]


def test_an_export_never_replaces_the_surveys_own_key(cli, write, survey):
    import_files(write("t.csv", TABLE), survey, write("a.csv", "transmitter,x,y\nb,1,2\n"))
    cli("export", "--survey", survey, "-o", "-", "--anonymize")
    before, key = snapshot(survey), survey / "anonymize.key"
    assert "same file" in cli("export", "--survey", survey, "-o", "-", "--transmitters", key, status=1).output
    assert snapshot(survey) == before


def test_one_bad_file_stops_them_all(cli, write, survey):
    good, anchors = write("good.csv", TABLE), write("anchors.csv", "transmitter,x,y\nb,1,2\n")
    cli("import", good, write("bad.csv", "nothing"), "--transmitters", anchors, "--survey", survey, status=1)
    cli(
        "import",
        good,
        "--transmitters",
        write("bad.csv", "transmitter,x,y\nb,1,"),
        "--survey",
        survey,
        status=1,
    )
    assert not survey.exists()


@pytest.mark.parametrize("failing", ["roomprint.core.folder.give_to_invoking_user", "os.fsync"])
@pytest.mark.parametrize("error", [OSError(28, "No space left on device"), KeyboardInterrupt()])
@pytest.mark.parametrize("fresh", [True, False])
def test_a_failure_while_writing_leaves_the_survey_as_it_was(
    write, survey, monkeypatch, failing, error, fresh
):
    def fail(*_):
        raise error

    files = write("t.csv", TABLE), survey, write("anchors.csv", "transmitter,x,y\nb,1,2\n")
    if not fresh:
        import_files(write("old", find3_dump(2)), survey)
    before = snapshot(survey.parent)
    monkeypatch.setattr(failing, fail)
    with pytest.raises(type(error)):
        import_files(*files)
    assert snapshot(survey.parent) == before


def test_two_first_imports_at_once_keep_both(write, survey, monkeypatch):
    def overtaken(*arguments):
        monkeypatch.undo()
        import_files(write("other", find3_dump(2)), survey)
        return folder._write_sessions(*arguments)

    monkeypatch.setattr(folder, "_write_sessions", overtaken)
    import_files(write("t.csv", TABLE), survey)
    assert len(load_survey(survey).reads.sessions) == len(snapshot(survey)) - 1 == 2


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_a_command_that_is_terminated_tidies_up(write, survey):
    script = (
        "import os, signal; from roomprint.cli import main; from roomprint.core import folder;"
        "folder.give_to_invoking_user = lambda _: os.kill(os.getpid(), signal.SIGTERM); main()"
    )
    arguments = [sys.executable, "-c", script, "import", write("t.csv", TABLE), "--survey", survey]
    result = subprocess.run(arguments, capture_output=True)
    assert (result.returncode, result.stderr, survey.exists()) == (143, b"", False)


def test_transmitters_join_the_site_and_keep_what_it_had(cli, write, survey):
    site = write(
        "survey/site.toml", '# mine\n[transmitters."AA:BB:CC:00:00:01"]\nx = 9\ny = 9\ndbm_at_1m = -40\n'
    )
    anchors = write("anchors.csv", "BSSID;X;Y;Z\ntypo;3;4;2\naa-bb-cc-00-00-01;1,5;2")
    output = cli("import", write("t.csv", TABLE), "--transmitters", anchors, "--survey", survey).output
    assert "no reading: 'typo'" in output
    assert load_survey(survey).site.transmitters == {
        "aa:bb:cc:00:00:01": Anchor(1.5, 2, dbm_at_1m=-40),
        "typo": Anchor(3, 4, 2),
    }
    assert site.read_text().startswith("# mine\n")


@pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions")
def test_everything_written_is_private_and_inside_the_survey(write, survey):
    files = (
        write("t.csv", TABLE.replace("s,", "../../s,")),
        survey,
        write("a.csv", "transmitter,x,y\nb,1,2\n"),
    )
    import_files(*files)
    assert set(survey.parent.iterdir()) == set(files)
    assert {stat.S_IMODE(path.stat().st_mode) for path in [survey, *survey.rglob("*")]} == {0o600, 0o700}


@pytest.mark.parametrize(
    ("name", "sessions", "reads"), [("wifi_localization.txt", 4, 2000), ("find3-home.jsons", 3, 343)]
)
def test_published_files(public_data, survey, name, sessions, reads):
    imported = import_files(public_data / "originals" / name, survey)
    assert (imported.sessions, imported.reads) == (sessions, reads)
