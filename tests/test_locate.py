"""`train` and `locate`, and tracking."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

import roomprint
from roomprint import Read, Reading, Reads, RoomprintError, Survey, Tracker, Transmitter
from roomprint.collector.backend import Backend
from roomprint.collector.visit import this_device
from roomprint.core.folder import SurveyFolder
from roomprint.core.records import Labels
from tests.scenes import ROOMS, ROUTERS, recorded_by, small_home, walk

KEYS = ["session", "time", "room", "region", "confidence", "known", "x", "y", "floor"]
STRANGE_NAME = "Küche [red]\x1b[2J"


def stored(reads, folder):
    SurveyFolder(folder).add(reads)
    return folder


@pytest.fixture(scope="module")
def model():
    return roomprint.train(Survey(small_home(visits=4)))


@pytest.fixture(scope="module")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "home.model"
    roomprint.save_model(model, path)
    return path


def test_json_has_an_object_for_each_read_with_the_fixed_keys(cli, model_file, tmp_path):
    later = small_home(visits=1, seed=9)
    printed = cli("locate", model_file, "--replay", stored(later, tmp_path), "--json").stdout
    rows = list(map(json.loads, printed.splitlines()))
    assert [list(row) for row in rows] == [KEYS] * len(later)
    assert [row["time"] for row in rows] == pytest.approx(later.time, abs=1e-3)
    assert np.mean([row["room"] == row["session"][:2] for row in rows]) > 0.95
    assert {(row["region"], row["floor"]) for row in rows} == {(None, None)}


def test_once_prints_one_bare_word_and_loads_nothing_heavy(model_file, tmp_path):
    session = next(stored(walk([ROOMS["C3"]] * 30), tmp_path).glob("sessions/*"))
    command = [sys.executable, "-X", "importtime", "-m", "roomprint", "locate", model_file, "--once"]
    done = subprocess.run([*command, "--replay", session], capture_output=True, text=True, check=True)
    assert done.stdout == "C3\n"
    assert not re.search(r"\| +(torch|pandas|scipy|sklearn)$", done.stderr, re.MULTILINE)


def test_plain_output_says_unknown_where_json_keeps_the_best_guess(cli, model_file, tmp_path):
    elsewhere = stored(walk([(0, 0)] * 5, routers={"stranger": (1, 1)}), tmp_path)
    assert cli("locate", model_file, "--replay", elsewhere, "--once").stdout == "unknown\n"
    row = json.loads(cli("locate", model_file, "--replay", elsewhere, "--once", "--json").stdout)
    assert row["known"] is False
    assert row["room"] in ROOMS


@pytest.mark.parametrize("tracking", [True, False])
def test_next_door_is_unknown_though_our_routers_are_heard(model, tracking):
    def known(strangers_dbm):
        levels = dict.fromkeys(ROUTERS, -74) | {f"stranger{number}": strangers_dbm for number in range(6)}
        read = Read(tuple(Reading(Transmitter(name), dbm, 0.0) for name, dbm in levels.items()))
        return Tracker(model, tracking).update(read).known

    assert known(-85)
    assert not known(-40)


def test_room_names_stay_text(cli, tmp_path):
    survey = stored(small_home(rooms={STRANGE_NAME: (2, 2), "hall": (8, 8)}, positions=False), tmp_path / "s")
    cli("train", "--survey", survey, "-o", tmp_path / "model")
    plain, as_json = (
        cli("locate", tmp_path / "model", "--replay", survey, *more).stdout for more in ([], ["--json"])
    )
    assert "Küche [red]\\x1b[2J" in plain
    assert "\x1b" not in plain + as_json
    assert json.loads(as_json.splitlines()[0])["room"] == STRANGE_NAME


@pytest.mark.parametrize("room", ["unknown", "Unknown", "None", "unavailable", "unknown (room)"])
def test_no_room_passes_for_the_lack_of_an_answer(cli, tmp_path, room):
    survey = stored(small_home(rooms={room: (2, 2)}, positions=False), tmp_path / "s")
    cli("train", "--survey", survey, "--model", "knn", "-o", tmp_path / "model")
    once = "locate", tmp_path / "model", "--replay", survey, "--once"
    assert cli(*once).stdout == f"{room} (room)\n"
    assert json.loads(cli(*once, "--json").stdout)["room"] == room


def test_a_room_name_that_the_pipe_cannot_carry_is_spelt_out(cli, tmp_path):
    survey = stored(small_home(rooms={"厨房": (2, 2)}, positions=False), tmp_path / "s")
    cli("train", "--survey", survey, "-o", tmp_path / "model")
    for arguments in (["locate", tmp_path / "model", "--replay", survey], ["sessions", "--survey", survey]):
        narrow = os.environ | {"PYTHONIOENCODING": "cp1252"}
        printed = subprocess.check_output([sys.executable, "-m", "roomprint", *arguments], env=narrow)
        assert b"\\u53a8\\u623f" in printed


def test_a_model_of_regions_names_room_and_region(cli, tmp_path):
    home = small_home()
    halves = replace(home, region=home.room, room=np.where(home.y < 5, "south", "north").astype(object))
    cli("train", "--survey", stored(halves, tmp_path / "s"), "-o", tmp_path / "model", "--target", "region")
    there = stored(walk([ROOMS["C4"]] * 10), tmp_path / "there")
    row = json.loads(cli("locate", tmp_path / "model", "--replay", there, "--once", "--json").stdout)
    assert (row["room"], row["region"]) == ("north", "C4")


@pytest.mark.parametrize("name", ["auto", "knn"])
def test_replay_is_causal_and_equals_live_across_a_long_pause(name):
    model = roomprint.train(Survey(small_home()), name)
    reads = walk(np.linspace(ROOMS["C1"], ROOMS["C4"], 60))
    pause = 60.0 * (reads.sequence >= 40)
    reads = replace(reads, time=reads.time + pause, heard_at=reads.heard_at + pause[reads.read_of_reading])
    whole = list(roomprint.locate_replay(model, reads))
    tracker = Tracker(model)
    tracker.start("walk")
    assert list(map(tracker.update, reads.records())) == whole
    assert list(roomprint.locate_replay(model, reads.take(np.arange(25)))) == whole[:25]
    assert list(roomprint.locate_replay(model, reads.take(np.arange(40, 60)))) == whole[40:]


def test_no_state_passes_between_sessions(model):
    first, second = small_home(visits=1, seed=5).take(np.arange(60)).by_session()
    together = list(roomprint.locate_replay(model, Reads.concat([first, second])))
    assert together[len(first) :] == list(roomprint.locate_replay(model, second))


def test_shuffled_rows_are_taken_in_time_order(model):
    reads = small_home(visits=1, seed=5)
    shuffled = reads.take(np.random.default_rng(0).permutation(len(reads)))
    assert list(roomprint.locate_replay(model, shuffled)) == list(roomprint.locate_replay(model, reads))


def test_a_missing_package_is_named(cli, fixtures, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "roomprint.models.networks.locators", raising=False)
    command = "train", "--survey", fixtures, "--model", "mlp2", "-o", tmp_path / "model"
    assert "needs torch" in cli(*command, status=1).stderr


def test_sessions_stay_apart_after_a_filter_empties_a_read(model):
    reads = small_home(visits=1, seed=5)
    thinned = reads.keep_readings(reads.read_of_reading != 3)
    assert [session.sequence[0] for session in thinned.by_session()] == [0] * 4
    names = [thinned.sessions[number].id for number in thinned.session]
    assert [each.session for each in roomprint.locate_replay(model, thinned)] == names


def test_it_warns_once_when_much_of_what_it_knew_is_gone(cli, model_file, tmp_path):
    there = walk([ROOMS["C1"]] * 80)
    intact, thinned = (
        stored(there, tmp_path / "a"),
        stored(there.keep_readings(there.transmitter < 2), tmp_path / "b"),
    )
    assert "no longer heard" not in cli("locate", model_file, "--replay", intact).stderr
    assert cli("locate", model_file, "--replay", thinned).stderr.count("2 of the 4 transmitters") == 1


def test_an_untracked_replay_stops_watching_once_it_has_warned(model, monkeypatch, caplog):
    home = small_home(visits=2, seed=5)
    thinned, watched, records = home.keep_readings(home.transmitter < 2), [], Reads.records
    monkeypatch.setattr(Reads, "records", lambda reads: (watched.append(r) or r for r in records(reads)))
    assert len(list(roomprint.locate_replay(model, thinned, tracking=False))) == len(thinned)
    assert caplog.text.count("no longer heard") == 1
    assert 0 < len(watched) < len(thinned) / 2


class Carried(Backend):
    name, radio, origin = "carried", "wifi", "simulated"
    room = "C1"

    def start(self):
        pass

    def stop(self):
        pass

    def poll(self, deadline):
        read = next(walk([ROOMS[self.room]], seed=int(deadline * 1000)).records())
        return Read(tuple(reading._replace(time=time.time()) for reading in read.readings))


def test_live_locating_follows_a_back_end(model):
    laptop = Carried()
    estimates = roomprint.locate_live(model, backend=laptop, interval=0.05)
    assert list(islice(estimates, 10))[-1].room == "C1"
    laptop.room = "C2"
    assert list(islice(estimates, 12))[-1].room == "C2"
    estimates.close()


def test_live_locating_knows_whether_this_computer_made_the_survey():
    class Doorway(Carried):
        def poll(self, deadline):
            readings = next(walk([(4.8, 2)], noise=0).records()).readings
            return Read(tuple(Reading(each.transmitter, each.dbm - 2, time.time()) for each in readings))

    def position(surveyor, **name):
        model = roomprint.train(Survey(recorded_by(small_home(), surveyor)))
        with closing(roomprint.locate_live(model, backend=Doorway(), interval=0.05, **name)) as estimates:
            return next(estimates).x

    assert position(this_device()) == position("desk", device="desk") != position("desk")


def test_mistakes_name_the_remedy(cli, model, model_file, tmp_path):
    assert "roomprint train -o" in cli("locate", tmp_path / "none", status=1).stderr
    assert "roomprint train --survey" in cli("locate", tmp_path, status=1).stderr
    assert "no survey or session" in cli("locate", model_file, "--replay", tmp_path / "none", status=1).stderr
    assert "collect --room" in cli("train", "--survey", tmp_path, "-o", tmp_path / "model", status=1).stderr
    (table := tmp_path / "walk.csv").write_text("time,transmitter,rssi\n1,a,-50\n")
    assert "roomprint import" in cli("locate", model_file, "--replay", table, status=1).stderr
    assert "roomprint import" in cli("train", "--survey", table, "-o", tmp_path / "model", status=1).stderr
    unlabelled = stored(walk([(1, 1)] * 5), tmp_path / "unlabelled")
    assert (
        "roomprint label" in cli("train", "--survey", unlabelled, "-o", tmp_path / "model", status=1).stderr
    )
    assert not (tmp_path / "model").exists()
    tracker, (early, late) = Tracker(model), walk([(1, 1)] * 2).records()
    tracker.update(late)
    with pytest.raises(RoomprintError, match="time order"):
        tracker.update(early)
    with pytest.raises(RoomprintError, match="at least one reading"):
        tracker.update(Read((), None, Labels()))


@pytest.mark.parametrize(("dbm", "moment"), [(np.nan, 1.0), (70, 1.0), (0, 1.0), (-127, 1.0), (-60, np.nan)])
def test_an_impossible_reading_is_refused_and_leaves_tracking_intact(model, dbm, moment):
    reads, tracker = walk([(1, 1)] * 5), Tracker(model)
    tracker.start("walk")
    with pytest.raises(RoomprintError, match="A reading's level"):
        tracker.update(Read((Reading(Transmitter("ap0"), dbm, moment),)))
    assert list(map(tracker.update, reads.records())) == list(roomprint.locate_replay(model, reads))


@pytest.mark.parametrize("name", ["auto", "knn"])
def test_addresses_from_another_source_may_be_spelt_in_any_way(name):
    routers = {f"02:00:00:00:ab:0{number}": at for number, at in enumerate(ROUTERS.values())}
    model = roomprint.train(Survey(small_home(routers=routers)), name)
    windows_style = {address.upper().replace(":", "-"): at for address, at in routers.items()}
    plain, other = (
        list(map(Tracker(model).update, walk([ROOMS["C2"]] * 5, routers=each).records()))
        for each in (routers, windows_style)
    )
    assert other == plain
    assert other[-1].word == "C2"


def test_every_public_name_loads():
    assert all(callable(getattr(roomprint, name)) for name in roomprint.__all__)


def test_the_readme_example_runs(monkeypatch, tmp_path, fixtures, capsys):
    root = Path(__file__).parent.parent
    (example,) = re.findall(r"```python\n(.*?)```", (root / "README.md").read_text("utf-8"), re.DOTALL)
    (tmp_path / "fixtures").symlink_to(fixtures.parent)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.split()[0] == "C2"


def test_train_exports_a_network_and_refuses_other_models_before_training(cli, fixtures, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    command = ["train", "--survey", fixtures, "-o", tmp_path / "model", "--onnx", tmp_path / "net.onnx"]
    assert "Only networks" in cli(*command, status=1).stderr
    assert not (tmp_path / "model").exists()
    cli(*command, "--model", "mlp2", "--max-steps", "20")
    assert onnxruntime.InferenceSession(tmp_path / "net.onnx").get_outputs()[0].shape[1] == 4


@pytest.mark.parametrize(
    "part", ["site.toml", "edits.jsonl", "sessions/*", "channels.txt", "CREDIT.txt", "*.key"]
)
def test_no_output_takes_the_place_of_a_part_of_the_survey(cli, tmp_path, part):
    survey = stored(small_home(visits=1), tmp_path)
    for name in ("site.toml", "channels.txt", "CREDIT.txt", "anonymize.key"):
        (survey / name).write_text("")
    cli("label", "discard", "last", "--survey", survey)
    file = next(survey.glob(part))
    before = file.read_bytes()
    for command in (["train", "-o"], ["export", "-o", "-", "--key", tmp_path / "other", "--transmitters"]):
        assert "part of the survey" in cli(*command, file, "--survey", survey, status=1).stderr
    assert file.read_bytes() == before


def test_train_refuses_one_file_for_both_outputs(cli, fixtures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    command = ["train", "--survey", fixtures, "--model", "mlp2", "-o", "model", "--onnx", tmp_path / "model"]
    assert "the same file" in cli(*command, status=1).stderr
    assert not list(tmp_path.iterdir())
