"""Fetching from a loopback server that stands in for the publishers."""

import hashlib
import io
import shutil
import tarfile
import threading
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from PIL import Image

from roomprint.dataset.public.catalogue import DATA_SETS
from roomprint.labeling.site import Anchor
from roomprint.labeling.survey import load_survey
from tests.tables import scans, snapshot, untouched


def picture():
    Image.new("RGB", (30, 50)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


UJI = b"WAP001,WAP002,LONGITUDE,LATITUDE,FLOOR,BUILDINGID,SPACEID,RELATIVEPOSITION,USERID,PHONEID,TIMESTAMP\n"
FLAT = b",ts,x,heading,y,rssi_1,rssi_2\n"
MADE_UP = {
    "tetam": {
        "cnf/tetam.dev": b'Dongles:{"01": [[1,2,3], 0, "sensor10"], "02": [[4,5,6], 0, "sensor11"]}\n',
        "cnf/tetam.par": b'{"origin": [2, 4], "parity": 0.5}',
        "hst/set_1/sensor10_0.50_1.50_1.85.mbd": b"1500000000.0,01,e7,-70\n1500000000.5,01,e7,0\n",
        "hst/set_1/sensor11_0.50_1.50_1.85.mbd": b"1500000000.01,02,e7,-80\n",
        "map/tetam.png": picture(),
        "trk/straight_all_sensors.mbd": b"1600000000.0,02,e7,-60,3.0,4.0,1.8,0,0,0,0,0,0,0,0,0\n",
    },
    "wut-flat": {
        "anchors.csv": b"id,x,y,z\n1,1,2,3\n",
        "calibration/calibration_df.csv": FLAT + b"0,1.5e+18,0.5,-20.0,1.5,-70.0,-80.0\n",
        "layout.csv": b"x,y\n0.0,0.0\n2.0,0.0\n",
        "tests/test_robot_df.csv": FLAT + b"0,1.6e+18,3.0,1.0,4.0,,-60.0\n",
    },
    "ujiindoorloc": {
        "trainingData.csv": UJI + b"-70,-80,-7699.5,4864701.5,0,0,1,1,1,1,1500000000\n",
        "validationData.csv": UJI + b"100,-60,-7697,4864704,0,0,0,0,0,1,1600000000\n",
    },
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ROOMPRINT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return tmp_path / "cache"


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Serves made-up files in a publisher's layout, and points the catalogue at them."""
    (root := tmp_path / "served").mkdir()
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=root))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()

    def publish(name, kind="gztar", tampered=None):
        for path, data in (MADE_UP[name] | {"README.md": b"unused"} | (tampered or {})).items():
            (file := tmp_path / "source" / "top" / path).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
        archive = root / shutil.make_archive(root / name, kind, tmp_path / "source", "top")
        listing = "".join(
            f"{hashlib.sha256(data).hexdigest()}  {path}\n" for path, data in MADE_UP[name].items()
        )
        url = f"http://127.0.0.1:{server.server_port}/{archive.name}"
        pinned = replace(DATA_SETS[name], url=url, sha256=hashlib.sha256(listing.encode()).hexdigest())
        monkeypatch.setitem(DATA_SETS, name, pinned)
        return archive

    yield publish
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize(
    ("name", "kind"), [("tetam", "gztar"), ("wut-flat", "gztar"), ("ujiindoorloc", "zip")]
)
def test_fetch_makes_a_survey_gives_credit_and_caches(cli, publish, tmp_path, name, kind):
    archive, survey = publish(name, kind), tmp_path / "survey"
    output = cli("fetch", name, "--survey", survey).stdout
    assert DATA_SETS[name].credit in output and DATA_SETS[name].licence in output
    assert [(time, sorted(levels.values())) for time, _, levels in scans(survey)] == [
        (pytest.approx(1.5e9, abs=0.1), [-80, -70]),
        (1.6e9, [-60]),
    ]
    loaded = load_survey(survey)
    assert loaded.reads.position.tolist() == [[0.5, 1.5], [3, 4]]
    if name != "ujiindoorloc":
        assert loaded.site.transmitters[loaded.reads.transmitters[0].id] == Anchor(1, 2, 3)
    archive.unlink()
    with untouched(survey):
        assert "already had 2" in cli("fetch", name, "--survey", survey).stdout
    cli("fetch", name, "--survey", tmp_path / "test", "--part", "test")
    assert scans(tmp_path / "test") == scans(survey)[1:]


def test_local_copies(cli, publish, tmp_path):
    archive = publish("tetam", "xztar").rename(tmp_path / "copy")
    for number, source in enumerate([tmp_path / "source", tmp_path / "source" / "top", archive]):
        cli("fetch", "tetam", "--from", source, "--survey", survey := tmp_path / str(number))
        assert load_survey(survey).site.plans[0].extent == (-2, 23, -1, 14)


@pytest.mark.parametrize("fault", ["checksum", "status 404", "whole zip or tar"])
def test_a_bad_download_leaves_nothing(cli, publish, tmp_path, cache, fault):
    archive = publish("wut-flat", tampered={"anchors.csv": b"id,x,y\n1,9,9\n"})
    if fault == "status 404":
        archive.unlink()
    elif fault != "checksum":
        archive.write_bytes(archive.read_bytes()[:200])
    assert fault in cli("fetch", "wut-flat", "--survey", tmp_path / "survey", status=1).output
    assert not (tmp_path / "survey").exists() and not snapshot(cache)


def test_a_damaged_cache_is_fetched_again(cli, publish, tmp_path, cache):
    publish("wut-flat")
    cli("fetch", "wut-flat", "--survey", tmp_path / "one")
    (cache / "wut-flat" / "anchors.csv").write_text("damaged")
    assert "Downloading" in cli("fetch", "wut-flat", "--survey", tmp_path / "two").output


def test_archives_cannot_write_elsewhere_or_grow_without_bound(cli, publish, tmp_path, monkeypatch):
    with tarfile.open(publish("wut-flat", "tar"), "a") as archive:
        archive.addfile(tarfile.TarInfo("../../../escaped"))
        archive.addfile(tarfile.TarInfo("../../anchors.csv"))
    cli("fetch", "wut-flat", "--from", archive.name, "--survey", tmp_path / "survey")
    assert not list(tmp_path.rglob("escaped")) and len(list(tmp_path.rglob("anchors.csv"))) == 2
    monkeypatch.setattr("roomprint.dataset.importing.text_files.MAX_UNPACKED_BYTES", 50)
    assert (
        "limit"
        in cli("fetch", "wut-flat", "--from", archive.name, "--survey", tmp_path / "b", status=1).output
    )


def test_public_data_does_not_slip_into_another_survey(cli, publish, tmp_path):
    publish("wut-flat")
    (tmp_path / "site.toml").write_text('name = "Home"')
    assert "another survey" in cli("fetch", "wut-flat", "--survey", tmp_path, status=1).output


@pytest.mark.parametrize(
    ("name", "summary"),
    [("tetam", "9 sessions"), ("wut-flat", "719 reads"), ("ujiindoorloc", "1,111 reads, 18,304 readings")],
)
def test_the_pinned_checksums_fit_the_published_files(cli, public_data, tmp_path, name, summary):
    source = public_data / "originals" / f"{name}.tar.xz"
    assert (
        summary in cli("fetch", name, "--from", source, "--part", "test", "--survey", tmp_path / "s").stdout
    )
