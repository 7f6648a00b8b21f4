import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from roomprint.collector import choose
from roomprint.collector import clock as clock_module
from roomprint.collector.replay import replay_visit
from roomprint.core.durations import parse_duration
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import NO_LABELS, Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.labeling.survey import iter_sessions, load_survey
from tests.radio_doubles import FakeTime, Scripted

COLLECT = [sys.executable, "-m", "roomprint", "collect"]
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs signals and a pseudo-terminal")


def stored(folder, labels, senders=None):
    """The file of a session with a read for each of the labels."""
    senders = senders or [Transmitter("a", "wifi", 2412, "R1"), Transmitter("b", "wifi", 2437)]
    reads = [
        Read(tuple(Reading(each, -50.0 - n % 30, 1.7e9 + 0.4 * n) for each in senders), (2412, 2437), label)
        for n, label in enumerate(labels)
    ]
    return SurveyFolder(folder).add(Reads.from_records(SessionHeader("s", "emulated", device="lab"), reads))[
        0
    ]


@pytest.fixture
def source(tmp_path):
    return stored(tmp_path / "source", [Labels("C1", x=1.0, y=2.0)] * 50)


@pytest.fixture
def survey(tmp_path):
    return tmp_path / "survey"


@pytest.fixture
def radio(monkeypatch):
    monkeypatch.setattr(clock_module, "time", clock := FakeTime())
    monkeypatch.setattr(choose, "make_backend", lambda *_: Scripted(clock))


@contextmanager
def on_a_terminal(arguments):
    """The process, and a function that gives the screen's bytes once they hold some text."""
    import pty

    screen, terminal = pty.openpty()
    shown = bytearray()

    def wait_for(text):
        while text not in shown:
            shown.extend(os.read(screen, 4096))
        return shown

    environment = {"TERM": "xterm", "COLUMNS": "100", "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(arguments, stdout=terminal, stderr=terminal, env=environment) as process:
        os.close(terminal)
        try:
            yield process, wait_for
        finally:
            process.kill()
            os.close(screen)


def rooms_of(survey):
    return [session.room[0] for session in sorted(iter_sessions(survey), key=lambda each: each.time[0])]


def test_a_replay_keeps_readings_times_labels_and_the_origin_mark(cli, tmp_path, survey):
    walk = stored(
        tmp_path / "source", [Labels("C1")] * 3 + [NO_LABELS] * 2 + [Labels("C2", x=1.5, y=2.0)] * 3
    )
    result = cli("collect", "--replay", walk, "--survey", survey)
    copy, original = load_survey(survey).reads, load_survey(walk).reads
    assert list(copy.records()) == list(original.records())
    assert (copy.sessions[0].origin, copy.sessions[0].device) == ("emulated", "lab")
    assert "emulated" in result.stdout
    assert "\x1b" not in result.output
    assert "begins at the same moment" in cli("collect", "--replay", walk, "--survey", survey).stderr


def test_flags_label_and_shorten_a_replay(cli, source, survey):
    flags = ["--room", "Hall", "--region", "door", "--at", "-3.5, 4", "--floor", -1, "--duration", "4s"]
    cli("collect", "--replay", source, "--survey", survey, *flags)
    assert load_survey(survey).reads.labels() == [Labels("Hall", "door", -3.5, 4, -1)] * 10


@pytest.mark.parametrize("sign", [1, -1])
def test_the_floors_that_collect_takes_are_those_that_load(cli, source, survey, sign):
    command = "collect", "--replay", source, "--survey", survey, "--floor"
    assert "from -10000 to 10000" in cli(*command, sign * 10_001, status=1).stderr
    cli(*command, sign * 10_000)
    assert load_survey(survey).reads.floor.tolist() == [sign * 10_000] * 50


def test_a_replay_leaves_out_what_was_trimmed(cli, source, survey):
    cli("label", "trim", "s", "--first", "4s", "--survey", source.parent.parent)
    replay_visit(survey, source)
    assert len(load_survey(survey).reads) == len(load_survey(source).reads) < 50


def test_a_replay_does_not_bring_back_what_was_discarded(cli, source, survey):
    cli("label", "discard", "s", "--survey", source.parent.parent)
    assert "was discarded" in cli("collect", "--replay", source, "--survey", survey, status=1).output
    assert not survey.exists()


def test_a_copy_outside_the_sessions_folder_replays_as_recorded(cli, source, survey):
    cli("label", "trim", "s", "--first", "4s", "--survey", source.parent.parent)
    backup = shutil.copytree(source.parent, source.parent.with_name("backup")) / source.name
    assert replay_visit(survey, backup).reads == len(load_survey(backup).reads)


@pytest.mark.parametrize("room", ["../x", "Küche 2", "a/b\\c:*?", "[bold]\x1b[2J", "CON"])
def test_any_room_name_is_safe(cli, source, survey, room):
    result = cli("collect", "--replay", source, "--survey", survey, "--room", room)
    assert rooms_of(survey) == [room]
    assert {each.name for each in survey.parent.iterdir()} == {"source", "survey"}
    assert "\x1b" not in result.output


def test_another_spelling_joins_the_existing_room_and_says_so(cli, radio, survey):
    cli("collect", "--room", "C1", "--duration", 1, "--survey", survey)
    assert "existing room 'C1'" in cli("collect", "--room", "c1", "--duration", 1, "--survey", survey).stderr
    assert rooms_of(survey) == ["C1", "C1"]


@pytest.mark.parametrize(
    ("keys", "status", "visited"), [("\n\n", 0, "ABC"), ("s\n\n", 0, "AC"), ("\nQ\n", 0, "AB"), ("", 1, "A")]
)
def test_a_guided_walk_waits_between_rooms(cli, radio, survey, keys, status, visited):
    rooms = [word for room in "ABC" for word in ("--room", room)]
    cli("collect", *rooms, "--duration", 1, "--survey", survey, input=keys, status=status)
    assert rooms_of(survey) == list(visited)


def test_without_a_room_the_walk_follows_the_site(cli, radio, survey):
    survey.mkdir()
    floors = {"A": 0, "B": 1, "C": 1}
    (survey / "site.toml").write_text(
        "".join(f'[[rooms]]\nname="{k}"\nfloor={v}\n' for k, v in floors.items())
    )
    result = cli("collect", "--floor", 1, "--duration", 1, "--survey", survey, input="\n\n")
    assert result.stderr.startswith("Go to B")
    assert rooms_of(survey) == ["B", "C"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "--room"),
        ("--room=", "cannot name a room"),
        ("--room A --duration soon", "not a length of time"),
        ("--room A --duration 0", "more than 0"),
        ("--room A --interval nan", "interval"),
        ("--room A --at 1,5,2,5", "two numbers"),
        ("--room A --at nan,1", "two numbers"),
        ("--room A --at 1e12,1", "two numbers"),
        ("--room A --device bad\udcff", "cannot name a device"),
        ("--replay empty.jsonl --device bad\udcff", "cannot name a device"),
        ("--room A --floor 99999999999999999999", "floor"),
        ("--room A --room B --at 1,2", "one spot"),
        ("--room A --backend wlan", "nl80211"),
        ("--room A --backend ble --radio wifi", "does not listen"),
        ("--replay missing.jsonl", "no file"),
        ("--replay .", "is a folder"),
        ("--replay table.csv", "roomprint import"),
        ("--replay empty.jsonl", "no readings"),
        ("--room A --survey table.csv", "is a file"),
    ],
)
def test_mistakes_get_one_message_and_leave_nothing(
    cli, radio, source, survey, monkeypatch, arguments, message
):
    monkeypatch.chdir(survey.parent)
    (survey.parent / "table.csv").write_text("time,transmitter,rssi\n")
    (survey.parent / "empty.jsonl").write_bytes(source.read_bytes().splitlines(keepends=True)[0])
    status = 2 if arguments.endswith(("1,5,2,5", "1,2")) else 1
    assert message in cli("collect", "--survey", survey, *arguments.split(), status=status).stderr
    assert not survey.exists()


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("90", 90), ("3m", 180), ("1,5 Min", 90), ("1h30m", 5400), ("1m 5s", 65), (".5s", 0.5)],
)
def test_durations(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak from /proc")
def test_a_long_replay_loads_no_heavy_library_and_stays_flat_in_memory(tmp_path):
    script = (
        "import sys; from roomprint.cli.collect import command;"
        "command(sys.argv[1:], standalone_mode=False);"
        "assert not {'torch', 'pandas', 'sklearn', 'scipy'} & set(sys.modules);"
        "print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"
    )
    peak_kb = []
    for hours in (2, 8):
        file = stored(tmp_path / f"source{hours}", [Labels("C1")])
        with file.open("a") as lines:
            lines.writelines(
                f'{{"t":{1.7e9 + 0.4 * n},"id":["a","b"],"dbm":[-50,-60]}}\n' for n in range(1, 9000 * hours)
            )
        arguments = [sys.executable, "-c", script, "--replay", file, "--survey", tmp_path / f"survey{hours}"]
        printed = subprocess.run(arguments, capture_output=True, text=True, check=True).stdout
        assert f"{9000 * hours} fresh reads" in printed
        peak_kb.append(int(printed.split()[-1]))
    assert peak_kb[1] - peak_kb[0] < 5000


@posix_only
def test_the_live_view_shows_users_text_as_text_and_ctrl_c_keeps_everything(tmp_path, survey):
    sender = Transmitter("a", "wifi", 2412, "[red]\x1b]0;x\x07")
    file = stored(tmp_path / "source", [Labels("[/bold]C1")] * 500, [sender])
    arguments = [*COLLECT, "--replay", file, "--speed", "5", "--duration", "3m", "--survey", survey]
    with on_a_terminal(arguments) as (process, wait_for):
        wait_for(b"2:5")
        process.send_signal(signal.SIGINT)
        shown = wait_for(b"Stopped")
        assert process.wait() == 0
    for text in (b"[/bold]C1", b"[red]\\x1b]0;x\\x07", b"dBm", b"fresh reads in", b"Saved"):
        assert text in shown
    assert b"\x07" not in shown
    assert len(load_survey(survey).reads) >= 3


@posix_only
def test_a_disk_that_fills_in_mid_line_leaves_whole_lines(source, survey):
    limited = ["sh", "-c", 'ulimit -f 4; exec "$@"', "sh", *COLLECT]
    result = subprocess.run(
        [*limited, "--replay", source, "--survey", survey], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert "Cannot write to" in result.stderr
    (file,) = SurveyFolder(survey).session_files()
    assert file.read_bytes().endswith(b"}\n")
    assert f"{len(load_survey(survey).reads)} fresh reads" in result.stdout


@posix_only
def test_a_warning_stays_on_the_screen_above_the_live_view(survey):
    script = (
        "import logging, time; from roomprint.collector import choose;"
        "from tests.radio_doubles import Scripted;"
        "heard = lambda poll: logging.getLogger('roomprint').warning('Careful') if poll == 2 else -50;"
        "choose.make_backend = lambda *_: Scripted(time, heard, takes=0);"
        "from roomprint.cli.collect import command; command()"
    )
    arguments = [sys.executable, "-c", script, "--room", "C1", "--survey", survey]
    view_erased = b"\x1b[2K"
    with on_a_terminal(arguments) as (_, wait_for):
        assert view_erased + b"Careful" in wait_for(b"Careful")
