import csv
import gzip
import io
import os
from dataclasses import replace

import numpy as np
import pytest

from roomprint.core.folder import SurveyFolder
from roomprint.core.records import Transmitter
from roomprint.labeling.site import Anchor, Site
from roomprint.labeling.site_file import save_site
from roomprint.labeling.survey import load_survey
from tests.scenes import small_home
from tests.tables import content, snapshot

SECRETS = ("aa:bb:cc:00:00:0", "Smith family", "=cmd|calc", "annas-laptop")


@pytest.fixture
def survey(tmp_path):
    reads = small_home(visits=1, reads=12, missing=0.2, rooms={"=1+1": (2, 2), "a;@SUM(1)": (8, 8)})
    names = ["Smith family", "=cmd|calc", None, "\t+1"]
    reads = replace(
        reads,
        sessions=tuple(
            replace(each, id=f"annas-laptop-{each.id}", device="annas-laptop") for each in reads.sessions
        ),
        transmitters=tuple(
            Transmitter(f"aa:bb:cc:00:00:0{n}", "wifi", 2412, name) for n, name in enumerate(names)
        ),
    )
    folder = SurveyFolder(tmp_path / "survey")
    folder.add(reads)
    save_site(folder.site_file, Site(transmitters={"aa:bb:cc:00:00:01": Anchor(-1.5, 2, floor=1)}))
    return folder.path


@pytest.mark.parametrize("name", ["out.csv", "OUT.CSV.GZ"])
def test_round_trip(cli, survey, tmp_path, name):
    files = tmp_path / name, "--transmitters", tmp_path / "anchors.csv"
    cli("export", "--survey", survey, "-o", *files)
    cli("import", "--survey", tmp_path / "copy", *files)
    original, copy = load_survey(survey), load_survey(tmp_path / "copy")
    assert (content(copy.reads), copy.site) == (content(original.reads), original.site)
    assert "already had 2" in cli("import", "--survey", survey, *files).output


def test_line_ends_within_a_name_round_trip(cli, tmp_path):
    reads = small_home(visits=1, rooms={"a\rb": (2, 2), "c\r\nd": (8, 8)})
    SurveyFolder(tmp_path / "one").add(reads)
    cli("export", "--survey", tmp_path / "one", "-o", tmp_path / "out.csv")
    cli("import", tmp_path / "out.csv", "--survey", tmp_path / "two")
    assert set(load_survey(tmp_path / "two").reads.room) == {"a\rb", "c\r\nd"}


def test_slow_scans_on_a_relative_clock_round_trip(cli, tmp_path):
    (table := tmp_path / "in.csv").write_text("time,transmitter,rssi\n0,a,-50\n60,a,-51\n120,a,-52\n")
    cli("import", table, "--time-unit", "s", "--survey", tmp_path / "one")
    cli("export", "--survey", tmp_path / "one", "-o", table)
    cli("import", table, "--survey", tmp_path / "two")
    assert load_survey(tmp_path / "two").reads.time.tolist() == [0, 60, 120]


def test_a_long_list_of_channels_does_not_pass_for_columns(cli, tmp_path):
    reads = replace(small_home(visits=1), channel_sets=(tuple(range(5180, 5900, 20)),))
    SurveyFolder(tmp_path / "one").add(reads)
    cli("export", "--survey", tmp_path / "one", "-o", tmp_path / "out.csv")
    cli("import", tmp_path / "out.csv", "--survey", tmp_path / "two")
    assert load_survey(tmp_path / "two").reads.channel_sets == reads.channel_sets


def test_every_earlier_export_is_known_to_its_survey_whatever_was_edited_since(cli, survey, tmp_path):
    edits = "rename =1+1 hall", "rename hall Hall", "trim last --first 1s", "restore last", "discard last"
    exports = [tmp_path / f"{number}.csv" for number in range(len(edits))]
    for export, edit in zip(exports, edits, strict=True):
        cli("export", "--survey", survey, "-o", export)
        cli("label", *edit.split(), "--survey", survey)
    before = snapshot(survey)
    for export in exports:
        assert "already had 2" in cli("import", export, "--survey", survey).output
    exports[1].write_text(exports[1].read_text().replace("hall", "Attic"))
    assert "other labels" in cli("import", exports[1], "--survey", survey, status=1).output
    assert snapshot(survey) == before


def test_export_holds_the_labels_as_edited(cli, survey):
    cli("label", "rename", "=1+1", "Hall", "--survey", survey)
    rows = csv.DictReader(io.StringIO(cli("export", "--survey", survey, "-o", "-").stdout))
    assert {row["room"] for row in rows} == {"Hall", "a;@SUM(1)"}


def test_text_does_not_run_as_a_formula_and_numbers_stay_numbers(cli, survey):
    rows = list(csv.DictReader(io.StringIO(cli("export", "--survey", survey, "-o", "-").stdout)))
    assert all(float(row.pop("rssi")) < 0 for row in rows)
    cells = {cell for row in rows for cell in row.values()}
    assert {"'=1+1", "'=cmd|calc", "'\t+1"} <= cells
    assert not any(cell.lstrip().startswith(("=", "+", "-", "@")) for cell in cells)


def test_anonymize(cli, survey, tmp_path):
    def export(name, *flags):
        cli("export", "--survey", survey, "-o", tmp_path / name, *flags)
        return (tmp_path / name).read_bytes()

    anchors = "--transmitters", tmp_path / "anchors.csv"
    packed = export("one.csv.gz", "--anonymize", *anchors)
    assert (
        packed == export("two.csv.gz", "--anonymize") != export("3.csv.gz", "--key", tmp_path / "other.key")
    )
    tensors = np.load(io.BytesIO(export("windows.npz", "--anonymize")))
    shown = (
        gzip.decompress(packed).decode()
        + anchors[1].read_text()
        + str([each.tolist() for each in tensors.values()])
    )
    assert all(secret in export("plain.csv").decode() and secret not in shown for secret in SECRETS)
    cli("import", tmp_path / "one.csv.gz", *anchors, "--survey", tmp_path / "copy")
    copy = load_survey(tmp_path / "copy")
    ids = {each.id for each in copy.reads.transmitters}
    assert set(copy.site.transmitters) < ids == set(tensors["transmitters"])
    assert sorted(copy.reads.dbm) == sorted(load_survey(survey).reads.dbm)
    assert len(ids) == 4


def test_tensors(cli, survey, tmp_path, monkeypatch):
    monkeypatch.setattr("roomprint.dataset.windows.BATCH_CELLS", 50)
    cli("export", "--survey", survey, "-o", tmp_path / "w.npz", "--reads", 5, "--stride", 2)
    tensors, reads = np.load(tmp_path / "w.npz"), list(load_survey(survey).reads.records())
    assert tensors["dbm"].shape == tensors["scanned"].shape == (12, 5, 4)
    assert tensors["present"].sum(axis=1).tolist() == [2, 4, 5, 5, 5, 5] * 2
    assert (tensors["heard"] == ~np.isnan(tensors["dbm"])).all()
    for window, read in enumerate(reads[1::2]):
        newest = dict(zip(tensors["transmitters"], tensors["dbm"][window, -1], strict=True))
        assert {name: dbm for name, dbm in newest.items() if dbm == dbm} == {
            t.id: dbm for t, dbm, _ in read.readings
        }
        assert (tensors["room"][window], tensors["x"][window]) == (read.labels.room, read.labels.x)
    assert set(tensors["origin"]) == {"simulated"}


def test_a_refused_export_keeps_the_old_file(cli, survey, tmp_path, monkeypatch):
    (old := tmp_path / "w.npz").write_text("old")
    assert ".csv or" in cli("export", "--survey", survey, "-o", tmp_path / "w.xlsx", status=1).output
    assert "1 to 1000" in cli("export", "--survey", survey, "-o", old, "--reads", 10**6, status=1).output
    monkeypatch.setattr("roomprint.dataset.exporting.tensors.MAX_UNPACKED_BYTES", 100)
    assert "--stride" in cli("export", "--survey", survey, "-o", old, status=1).output
    assert (old.read_text(), set(tmp_path.iterdir())) == ("old", {old, survey})


@pytest.mark.parametrize("flag", ["--transmitters", "--key"])
def test_one_file_cannot_serve_twice(cli, survey, tmp_path, flag):
    (file := tmp_path / "out.csv").write_text("k" * 64)
    assert "same file" in cli("export", "--survey", survey, "-o", file, flag, file, status=1).output
    assert file.read_text() == "k" * 64


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_only_an_ordinary_file_is_replaced(cli, survey, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe.csv")
    assert "ordinary file" in cli("export", "--survey", survey, "-o", pipe, status=1).output
    assert pipe.is_fifo()
