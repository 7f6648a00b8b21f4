import base64
import html
import io
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from roomprint.benchmark.options import Options
from roomprint.benchmark.report.confusion import Confusion
from roomprint.benchmark.report.drawing import report_style
from roomprint.benchmark.report.findings import findings
from roomprint.benchmark.results import Results
from roomprint.benchmark.run import run_benchmark
from roomprint.core.reads import Reads
from roomprint.labeling.site import Anchor, FloorPlan, Room, Site, Wall
from roomprint.labeling.survey import Survey
from tests.scenes import ROOMS, ROUTERS, small_home

NAMES = [
    "<script>document.title='x'</script>",
    '"><b id=injected>{{ 7*7 }}',
    r"$\frac$ 厨房 & <",
    "W" * 90,
]
ADDRESSES = [f"3c:84:6a:00:00:0{number}" for number in range(len(ROUTERS))]
SSID = "<i>Smith family</i>"
KNN = Options(models=("knn",))

PROBE = """<body><script>
const found = {};
for (const width of [360, 1280]) {
  const frame = Object.assign(document.createElement("iframe"), {src: REPORT, width, height: 780});
  frame.onload = () => {
    const page = frame.contentDocument;
    const firstScreen = page.querySelector(".cards").getBoundingClientRect().bottom;
    page.querySelectorAll("details").forEach(each => each.open = true);
    found[width] = {
      firstScreen,
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      pictures: [...page.images].map(each => each.naturalWidth),
      foreign: page.querySelectorAll("script, #injected, [src]:not([src^='data:']), a").length,
      text: page.body.innerText,
    };
    document.getElementById("found").textContent = JSON.stringify(found);
  };
  document.body.append(frame);
}
</script><pre id="found"></pre>"""


def in_browser(out, scratch):
    """What Chromium makes of the report, by window width."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("install Chromium to open the report")
    probe = scratch / "probe.html"
    probe.write_text(PROBE.replace("REPORT", json.dumps((out / "report.html").as_uri())))
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", "allow-file-access-from-files", "dump-dom"]
    flags += [f"user-data-dir={scratch / 'profile'}"]
    flags += ["no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [browser, *(f"--{flag}" for flag in flags), probe.as_uri()]
    page = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
    views = json.loads(html.unescape(re.search('<pre id="found">(.*)</pre>', page, re.DOTALL)[1]))
    assert views.keys() == {"360", "1280"}
    for view in views.values():
        assert view["overflow"] == view["foreign"] == 0
        assert view["firstScreen"] <= 780
        assert len(view["pictures"]) >= 5 and all(view["pictures"])
    return views["360"]["text"]


def figures(out):
    encoded = re.findall(
        'src="data:image/svg\\+xml;base64,([^"]*)"', (out / "report.html").read_text("utf-8")
    )
    return [base64.b64decode(each).decode() for each in encoded]


def all_text(out):
    files = "".join(path.read_text("utf-8") for path in out.rglob("*") if path.is_file())
    return html.unescape(files + "".join(figures(out)))


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Hostile room names, real-looking addresses, a floor plan, and a transmitter that vanishes."""
    rooms = dict(zip(NAMES, ROOMS.values(), strict=True))
    routers = dict(zip(ADDRESSES, ROUTERS.values(), strict=True))
    later = small_home(visits=1, seed=1, rooms=rooms, routers=dict(list(routers.items())[1:]))
    later = replace(later, time=later.time + 1e5, heard_at=later.heard_at + 1e5)
    reads = Reads.concat([small_home(visits=2, rooms=rooms, routers=routers), later])
    reads = replace(
        reads,
        transmitters=tuple(each._replace(name=SSID) for each in reads.transmitters),
        sessions=tuple(replace(each, origin="emulated") for each in reads.sessions),
    )
    picture = tmp_path_factory.mktemp("site") / "plan.png"
    Image.new("RGB", (60, 60), "wheat").save(picture)
    site = Site(
        name=NAMES[0],
        rooms=tuple(Room(name, outline=((x, y), (x + 2, y), (x, y + 2))) for name, (x, y) in rooms.items()),
        transmitters={name: Anchor(*at) for name, at in routers.items()},
        walls=(Wall((5, 0), (5, 10)),),
        plans=(FloorPlan(picture, (0, 11, 0, 10)),),
    )
    return Survey(reads, site)


@pytest.fixture(scope="module")
def out(awkward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    run_benchmark(awkward, folder, replace(KNN, models=("knn", "trilateration")))
    return folder


def test_the_report_fits_a_phone_and_a_laptop_and_names_stay_text(out, tmp_path):
    text = in_browser(out, tmp_path)
    assert all(name in text for name in NAMES)
    for words in ("on a new visit", "95% interval", "Shuffling overstates", "The twin differs", "vanished"):
        assert words in text
    assert "with the transmitters' names" in text
    assert "This survey is emulated" in text and "real data" not in text.lower()


def test_maps_lie_on_the_floor_plan_and_spell_names_out(out):
    maps = [each for each in figures(out) if ">metres<" in each]
    assert len(maps) == 2
    for each in maps:
        assert each.count("<image") > each.count("QuadMesh")
        assert NAMES[2] in ElementTree.fromstring(each).itertext()


def test_addresses_and_ssids_show_only_when_asked(awkward, out, tmp_path):
    text = all_text(out)
    assert "Smith" not in text and "3c:84" not in text
    run_benchmark(awkward, tmp_path, replace(KNN, twin=False, show_addresses=True))
    page = (tmp_path / "report.html").read_text("utf-8")
    assert f"{ADDRESSES[0]} ({html.escape(SSID)})" in page


def test_the_report_redraws_from_its_two_files(cli, out, tmp_path):
    for name in ("results.json", "details.json"):
        shutil.copy(out / name, tmp_path)
    assert cli("report", tmp_path).stdout == f"{tmp_path / 'report.html'}\n"
    assert (tmp_path / "report.html").read_bytes() == (out / "report.html").read_bytes()
    for damage in ("[]", "[{}]", "{"):
        (tmp_path / "results.json").write_text(damage)
        assert "damaged" in cli("report", tmp_path, status=1).stderr


@pytest.mark.parametrize(("accuracy", "advised"), [(0.8, "auto"), (0.1, "knn")])
def test_the_default_model_is_advised_unless_it_is_clearly_behind(cli, out, tmp_path, accuracy, advised):
    for name in ("results.json", "details.json"):
        (tmp_path / name).write_bytes((out / name).read_bytes().replace(b'"trilateration"', b'"auto"'))
    rows = json.loads((tmp_path / "results.json").read_bytes())
    for row in rows:
        row |= {"accuracy": accuracy} if row["model"] == "auto" else {"accuracy": 0.9, "accuracy_low": 0.7}
    (tmp_path / "results.json").write_text(json.dumps(rows))
    cli("report", tmp_path)
    assert f"roomprint train --model {advised} " in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("lowest", "luck"), [(0.6, True), (0.85, False)])
def test_a_twin_within_the_surveys_interval_may_be_off_by_luck(out, lowest, luck):
    results = Results.load(out)
    for row in results.rows:
        row |= {"accuracy": 0.9 if row["data"] == "recorded" else 0.8, "accuracy_low": lowest}
    twin = findings(results)[-1]
    assert (twin.figure, "too gloomy" in twin.sentence, "luck" in twin.sentence) == ("10 points", True, luck)


@pytest.mark.parametrize(("lowest", "words"), [(0.8, "too close to rank"), (0.89, "models differently")])
def test_a_twin_is_not_blamed_for_an_order_that_the_survey_cannot_show(out, lowest, words):
    results = Results.load(out)
    rows = [
        results.row("knn", data) | {"model": f"m{n}", "accuracy": 0.9 + step * n, "accuracy_low": lowest}
        for data, step in (("recorded", -0.01), ("simulated", 0.01))
        for n in range(4)
    ]
    assert f"{words} (correlation -1.00)" in findings(replace(results, rows=rows))[-1].sentence


def test_mistakes_between_neighbours_do_not_hide_the_right_answers():
    entries = [[room, (room + miss) % 400, 1] for room in range(400) for miss in (0, 1)]
    with report_style():
        uri = Confusion.of("", list(map(str, range(400))), list(range(400)), entries).picture("room").uri
    svg = base64.b64decode(uri.partition(",")[2]).decode()
    layers = [Image.open(io.BytesIO(base64.b64decode(each))) for each in re.findall('base64,([^"]*)"', svg)]
    red, _, blue, opacity = np.asarray(layers[-1].convert("RGBA")).reshape(-1, 4).T.astype(int)
    assert np.sum((blue > red + 50) & (opacity > 200)) > 400


def test_400_rooms_stay_readable(tmp_path):
    rooms = {f"Office {x}.{y}": (3 * x, 3 * y) for x in range(20) for y in range(20)}
    routers = {f"ap{n}": at for n, at in enumerate(np.random.default_rng(0).uniform(0, 60, (10, 2)))}
    reads = small_home(visits=2, reads=4, rooms=rooms, routers=routers)
    run_benchmark(Survey(reads), tmp_path / "out", replace(KNN, twin=False))
    text = in_browser(tmp_path / "out", tmp_path)
    assert "of 400 rooms" in text and "The commonest mistakes" in text
    assert 20 <= text.count("Office") <= 60
    assert (tmp_path / "out" / "report.html").stat().st_size < 2**20
