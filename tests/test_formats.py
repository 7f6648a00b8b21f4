"""Session and model files: version 1 always opens, and damage gets one clear error."""

import shutil
from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from fuzz.harness import TARGETS, trials
from roomprint import locate_replay
from roomprint.core.errors import DamagedSessionError, RoomprintError
from roomprint.core.records import Labels, Read, Reading, Transmitter
from roomprint.core.session_reader import load_session, load_sessions
from roomprint.dataset.windows import make_windows
from roomprint.labeling.site import Anchor
from roomprint.labeling.survey import load_survey
from roomprint.models.files import FORMAT_VERSION, load_model, pack, unpack

V1 = Path(__file__).parent / "formats" / "v1"
"""Never make these files again: they stand for the ones that users have."""
HEADER = '{"format":"roomprint-session","version":1,"id":"s","origin":"recorded"}\n'
READ = '{"t":5,"id":["a"],"dbm":[-50]}\n'


def test_a_version_1_survey_opens():
    survey = load_survey(V1 / "survey")
    assert (len(survey.reads.sessions), len(survey.reads)) == (9, 98)
    assert survey.site.transmitters == {"02:00:00:00:00:01": Anchor(0, 0, 2, 0, -45)}
    *_, walk = survey.reads.by_session()
    router, beacon = Transmitter("02:00:00:00:00:01", "wifi", 2412, "home"), Transmitter("beacon")
    assert list(walk.records()) == [
        Read((Reading(router, -57.5, 1),), None, Labels("C1", "desk", 2, 2, 0)),
        Read((Reading(beacon, -61, 2), Reading(beacon, -63, 1.75)), (), Labels("C4")),
    ]
    assert not walk.sessions[0].real_times


def test_the_documented_session_opens(tmp_path):
    page = (Path(__file__).parent.parent / "docs" / "formats.md").read_text("utf-8")
    (tmp_path / "session").write_text(page.split("```json\n")[1].split("```")[0])
    reads = load_session(tmp_path / "session")
    assert (reads.room.tolist(), reads.heard_at[0]) == (["C1", "C2"], 1700000000.28)


@pytest.mark.parametrize("name", ["v1/knn", "v1/auto", "v2/auto", "v3/auto"])
def test_a_model_of_each_version_opens_and_locates(name):
    model, reads = load_model(V1.parent / f"{name}.model"), load_survey(V1 / "survey").reads
    assert np.isfinite([each.x for each in locate_replay(model, reads)]).all()
    windows = make_windows(reads, stride=12).take(slice(8))
    answer = model.predict(windows)
    assert [model.places.names[place] for place in answer.place] == reads.room[windows.ends].tolist()
    assert np.hypot(*(answer.position - reads.position[windows.ends]).T).max() < 2


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "not valid JSON"),
        ("[]", "wrong type"),
        ('{"t":6,"id":["a"]}', "'dbm' is missing"),
        ('{"t":4,"id":["a"],"dbm":[-50]}', "backwards"),
        ('{"t":1.7e12,"id":["a"],"dbm":[-50]}', "Unix seconds"),
        ('{"t":[6],"id":["a"],"dbm":[-50]}', "Unix seconds"),
        ('{"t":6,"id":["a","b"],"dbm":[-50]}', "differ in length"),
        ('{"t":6,"id":["a"],"dbm":[-0.001]}', "between -127 and 0"),
        ('{"t":6,"id":[1],"dbm":[-50]}', "not text"),
        ('{"t":6,"id":["a"],"dbm":[-50],"mhz":[18446744073709551615]}', "MHz"),
        ('{"t":6,"id":["a"],"dbm":[-50],"labels":{"x":1e308,"y":0}}', "out of range"),
        ('{"t":6,"id":["a"],"dbm":[-50],"labels":{"floor":true}}', "wrong type"),
        ('{"transmitter":{"id":"a","mhz":-1}}', "MHz"),
        pytest.param("x" * 5 * 2**20, "limit", id="endless"),
    ],
)
def test_a_damaged_session_names_its_file_and_line(tmp_path, line, cause):
    (path := tmp_path / "s.jsonl").write_text(f"{HEADER}{READ}\n{line}\n{READ}")
    with pytest.raises(DamagedSessionError, match=f"s.jsonl, line 4: .*{cause}"):
        load_session(path)


@pytest.mark.parametrize("damage", ["", "{", HEADER + "\0\0\n" + READ, HEADER.replace(":1", ':"x"')])
def test_a_damaged_session_spares_the_rest(cli, tmp_path, damage):
    survey = shutil.copytree(V1 / "survey", tmp_path / "survey")
    (survey / "sessions" / "C2-broken.jsonl").write_text(damage)
    result = cli("export", "--survey", survey, "-o", "-")
    assert "C2-broken.jsonl, line" in result.stderr
    assert result.stdout == cli("export", "--survey", V1 / "survey", "-o", "-").stdout


@pytest.mark.parametrize(("ending", "reads"), [(READ[:-9], 1), ("\0" * 9, 1), (READ.strip(), 2)])
def test_a_session_survives_a_crash_and_notepad(tmp_path, ending, reads):
    (path := tmp_path / "s.jsonl").write_text(HEADER + READ + ending, "utf-8-sig", newline="\r\n")
    assert len(load_session(path)) == len(*load_sessions([path])) == reads


def test_newer_formats_ask_for_an_upgrade(tmp_path):
    description, arrays = unpack(V1 / "knn.model")
    (tmp_path / "model").write_bytes(pack(description | {"version": FORMAT_VERSION + 1}, arrays))
    (tmp_path / "session").write_text(HEADER.replace(":1", ":2"))
    for load, name in ((load_model, "model"), (load_session, "session")):
        with pytest.raises(RoomprintError, match="Upgrade roomprint"):
            load(tmp_path / name)


@pytest.mark.parametrize("damage", ["flipped bit", "cut short", "renamed room", "empty", "pickle"])
def test_a_damaged_model_is_refused(cli, tmp_path, damage):
    data = (V1 / "knn.model").read_bytes()
    damaged = {
        "flipped bit": data[:-1] + bytes([data[-1] ^ 1]),
        "cut short": data[:-9],
        "renamed room": data.replace(b"C1", b"C9"),
        "empty": b"",
        "pickle": b"\x80\x04K\x01.",
    }
    (tmp_path / "model").write_bytes(damaged[damage])
    assert "damaged" in cli("locate", tmp_path / "model", "--replay", V1 / "survey", status=1).output


@pytest.mark.parametrize(
    "change",
    [{"reads": 10**9}, {"reads": 2.5}, {"transmitters": []}, {"transmitters": [[1]]}, {"model": "os"}],
)
def test_a_crafted_model_is_refused_on_load(tmp_path, change):
    description, arrays = unpack(V1 / "knn.model")
    (tmp_path / "model").write_bytes(pack(description | change, arrays))
    with pytest.raises(RoomprintError, match="damaged"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize(
    ("model", "name", "change"),
    [
        ("knn", "place", lambda array: array + 1000),
        ("auto", "map.position", lambda array: array.astype(bool)),
        ("auto", "map.position", lambda array: np.vstack([array[:-1], np.full(3, np.inf)])),
        ("auto", "map.field.level", lambda array: array[:-1]),
        ("auto", "map.weights", lambda array: array * np.nan),
        ("auto", "motion.restless", np.atleast_1d),
        ("auto", "blend.decisiveness", np.atleast_1d),
    ],
)
def test_crafted_arrays_give_one_clear_error(cli, tmp_path, model, name, change):
    description, arrays = unpack(V1 / f"{model}.model")
    (tmp_path / "model").write_bytes(pack(description, arrays | {name: change(arrays[name])}))
    assert "damaged" in cli("locate", tmp_path / "model", "--replay", V1 / "survey", status=1).output


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("map.regression.targets", lambda array: array + 1),
        ("map.regression.targets", lambda array: array[:-1]),
        ("map.field.level", lambda array: array[:, :9]),
        ("map.field.independence", lambda array: array - 1),
        ("surveyor", lambda array: np.full(2, array)),
        ("blend.doubt_limits", lambda array: array[:1]),
    ],
)
def test_crafted_arrays_of_version_3_are_refused(tmp_path, name, change):
    description, arrays = unpack(V1.parent / "v3" / "auto.model")
    (tmp_path / "model").write_bytes(pack(description, arrays | {name: change(arrays[name])}))
    with pytest.raises(RoomprintError, match="damaged"):
        load_model(tmp_path / "model")


def test_an_infinite_position_that_loading_misses_never_reaches_an_estimate():
    model = load_model(V1 / "knn.model")
    model.restore(model.arrays() | {"position": model.arrays()["position"] + np.inf})
    with pytest.raises(RoomprintError, match="damaged"):
        next(locate_replay(model, V1 / "survey"))


@pytest.mark.parametrize("target", [each for each in TARGETS if each != "crafted_model"])
def test_a_short_fuzz_run_finds_nothing(target):
    assert [(data, fault) for data, fault in islice(trials(target), 150) if fault] == []
