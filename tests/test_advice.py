import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from roomprint.benchmark.advice import advise
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.dataset.twin.scenes import four_rooms
from roomprint.labeling.survey import Survey, load_survey
from tests.scenes import ROOMS, ROUTERS, small_home


def found(reads):
    return [tuple(each) for each in advise(Survey(reads))]


def only(reads, kind):
    ((found_kind, message),) = found(reads)
    assert found_kind == kind, message
    return message


def later(reads, seconds=86_400):
    return replace(reads, time=reads.time + seconds, heard_at=reads.heard_at + seconds)


def relabelled(reads, session, room):
    return replace(reads, room=np.where(reads.session == session, room, reads.room))


@pytest.mark.parametrize("seed", range(10))
def test_a_sound_survey_needs_no_advice(seed):
    assert found(small_home(visits=2 + seed % 3, seed=seed, missing=0.2)) == []


def test_few_sound_flats_raise_an_alarm():
    """Visits at random spots, behind walls, differ far more than those of `small_home`."""
    rng = np.random.default_rng(1)
    assert sum(bool(advise(four_rooms(rng, visits=4, reads=15))) for _ in range(25)) <= 4


def test_rooms_with_one_visit_are_named():
    attic = small_home(visits=1, seed=1, rooms={"attic": (5, 14)})
    assert "to attic." in only(Reads.concat([small_home(), attic]), "revisit")


@pytest.mark.parametrize("visits", [2, 3, 5])
def test_a_planted_wrong_label_is_found_and_no_other(visits):
    reads = relabelled(small_home(visits=visits + 1), 5, "C3")
    assert "C2-0-1 is labelled C3 but looks like C2" in only(reads, "mislabelled")


@pytest.mark.parametrize("with_rooms", [True, False])
def test_a_mistyped_position_is_found_and_mended(cli, tmp_path, with_rooms):
    reads = small_home(visits=5)
    reads = reads if with_rooms else replace(reads, room=np.full(len(reads), "", object))
    SurveyFolder(tmp_path).add(reads)
    x, y = reads.position[reads.session == 5][0]
    cli("label", "relabel", "C2-0-1", "--at", f"{10 * x},{y}", "--survey", tmp_path)
    ((kind, message),) = advise(tmp_path)
    assert (kind, message.partition(" sounds like ")[0]) == (
        "misplaced",
        f"Session C2-0-1 at {10 * x:.1f},{y:.1f}",
    )
    assert "mistyped" in cli("sessions", "--survey", tmp_path).output
    cli("label", "relabel", "C2-0-1", "--at", f"{x},{y}", "--survey", tmp_path)
    assert advise(tmp_path) == []


def test_a_shed_far_from_the_house_is_not_taken_for_a_mistyped_position():
    shed = small_home(visits=1, seed=1, rooms={"shed": (5, 40)})
    only(Reads.concat([small_home(visits=5), shed]), "revisit")


def test_a_planted_wrong_label_is_found_in_the_fixtures(fixtures):
    reads = load_survey(fixtures).reads
    assert "mislabelled" not in dict(found(reads))
    session = reads.session[reads.room == "C1"][0]
    assert reads.sessions[session].id in dict(found(relabelled(reads, session, "C4")))["mislabelled"]


def test_two_names_for_one_spot_cannot_be_told_apart():
    reads = small_home(visits=6, rooms=ROOMS | {"nook": ROOMS["C1"]})
    assert "C1 and nook" in only(reads, "alike")


def test_a_vanished_transmitter_is_named():
    remaining = {name: at for name, at in ROUTERS.items() if name != "ap2"}
    reads = Reads.concat([small_home(), later(small_home(visits=1, seed=1, routers=remaining))])
    assert ": ap2 after" in only(reads, "vanished")


def test_a_transmitter_on_a_channel_no_longer_scanned_has_not_vanished():
    remaining = {name: at for name, at in ROUTERS.items() if name != "ap2"}
    first = small_home()
    tuned = tuple(each._replace(mhz=5180 if each.id == "ap2" else 2412) for each in first.transmitters)
    second = replace(later(small_home(visits=1, seed=1, routers=remaining)), channel_sets=((2412,),))
    assert found(Reads.concat([replace(first, transmitters=tuned), second])) == []


def test_a_moved_transmitter_is_named():
    after = later(small_home(visits=2, seed=1, routers=ROUTERS | {"ap0": (9, 9)}))
    assert ": ap0 by" in only(Reads.concat([small_home(), after]), "moved")


def test_a_weaker_device_moves_no_transmitter():
    after = later(small_home(seed=1))
    assert found(Reads.concat([small_home(), replace(after, dbm=after.dbm - 8)])) == []


def test_unlabelled_sessions_are_named():
    reads = small_home(positions=False)
    assert "C1-0-0" in only(relabelled(reads, 0, ""), "unlabelled")
    assert "collect --room" in only(replace(reads, room=np.full(len(reads), "", object)), "unlabelled")


def test_advice_loads_no_heavy_library():
    script = "import sys, roomprint.benchmark.advice; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "numpy" in loaded and not {"torch", "sklearn", "pandas", "matplotlib", "scipy"} & set(loaded)
