"""`roomprint simulate`, and the scenes and buildings behind it."""

from dataclasses import replace

import numpy as np
import pytest

from roomprint.core.folder import SurveyFolder
from roomprint.core.records import Labels
from roomprint.dataset.twin import routes, twin_of_site
from roomprint.dataset.twin.paper import PaperLayout
from roomprint.dataset.twin.parameters import Change, Fading, Receiver
from roomprint.dataset.twin.scenes import campus, four_rooms
from roomprint.dataset.twin.shadowing import Roughness, Shadowing
from roomprint.labeling.site import Anchor, Site, Wall
from roomprint.labeling.survey import load_survey
from tests.scenes import small_home

FLAT = """
[[rooms]]
name = "hall"
outline = [[0, 0], [4, 0], [4, 2], [2, 2], [2, 4], [0, 4]]

[[rooms]]
name = "study"
outline = [[4, 0], [8, 0], [8, 4], [4, 4]]

[transmitters.router]
x = 1
y = 1

[transmitters.repeater]
x = 1
y = 3

[[walls]]
start = [4, -9]
end = [4, 9]
loss_db = 20
"""


def rng(seed=0):
    return np.random.default_rng(seed)


def mean_level(reads, room, transmitter):
    column = [each.id for each in reads.transmitters].index(transmitter)
    return reads.dbm[(reads.transmitter == column) & (reads.room[reads.read_of_reading] == room)].mean()


def files_of(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*.*")}


@pytest.fixture
def flat(tmp_path):
    (tmp_path / "flat.toml").write_text(FLAT)
    return tmp_path / "flat.toml"


@pytest.fixture
def simulate(cli, tmp_path):
    def run(name, *options):
        cli("simulate", "-o", tmp_path / name, *options)
        return load_survey(tmp_path / name)

    return run


@pytest.mark.parametrize(("cell", "cells", "points"), [(5, 16, 64), (2, 100, 100)])
def test_the_papers_layout_and_equations(cell, cells, points):
    layout = PaperLayout.random(rng(), 5, cell)
    assert np.bincount(layout.cell_of(layout.points)).tolist() == [points // cells] * cells
    near, far = layout.mean_dbm(layout.aps[0] + np.array([[1, 0], [10, 0]]))[:, 0]
    assert (near, near - far) == pytest.approx((20 - 20 * np.log10(2400), 32.3))
    noise = layout.draw(layout.points, rng()) - layout.mean_dbm(layout.points)[:, None, None]
    assert noise.shape == (points, 72, 20, 5)
    assert (noise.mean(), noise.std()) == pytest.approx((0, 2), abs=0.02)


def test_the_papers_scene_at_new_points_of_the_same_layout(simulate):
    options = ("--aps", 5, "--cell", 5, "--reads", 4)
    training, test = simulate("a", *options), simulate("b", *options, "--new-points")
    assert training.site == test.site
    assert (len(training.site.transmitters), len(set(training.reads.room)), len(test.reads)) == (5, 16, 256)
    assert not set(training.reads.x) & set(test.reads.x)


def test_four_rooms_has_the_papers_size():
    reads = four_rooms(rng()).reads
    assert (len(reads.sessions), len(reads.transmitters)) == (36, 3)
    assert sorted(set(reads.room)) == ["C1", "C2", "C3", "C4"]
    assert len(reads) == pytest.approx(17_617, rel=0.01)


def test_a_campus_read_hears_few_of_its_transmitters():
    reads = campus(rng(), visits=1, reads=2).reads
    assert len(set(reads.room)) == 500
    assert len(reads.transmitters) == pytest.approx(2000, abs=5)
    assert reads.counts.mean() == pytest.approx(50, rel=0.15)


def test_a_seed_repeats_and_a_repeat_is_other_visits_on_later_days(simulate, tmp_path):
    options = ("--scene", "four-rooms", "--visits", 2, "--reads", 5)
    first, _, later = simulate("a", *options), simulate("b", *options), simulate("c", *options, "--repeat", 1)
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b") != files_of(tmp_path / "c")
    assert later.reads.time.min() > first.reads.time.max() + 86_400


def test_a_site_files_walls_weaken_signals_and_a_moved_transmitter_mends_that(simulate, flat):
    before = simulate("a", "--site", flat, "--visits", 8, "--reads", 10)
    after = simulate(
        "b", "--site", flat, "--place", "router=6,2", "--place", "new=7,1", "--remove", "repeater"
    )
    assert mean_level(before.reads, "hall", "router") - mean_level(before.reads, "study", "router") > 22
    assert mean_level(after.reads, "study", "router") - mean_level(after.reads, "hall", "router") > 15
    assert after.site.transmitters == {"router": Anchor(6, 2), "new": Anchor(7, 1)}
    assert {each.id for each in after.reads.transmitters} == {"router", "new"}
    in_hall = before.reads.position[before.reads.room == "hall"]
    assert (in_hall.min(axis=1) <= 2).all()


def test_walks_move_at_walking_pace_through_all_rooms(simulate, flat):
    reads = simulate("a", "--site", flat, "--walks", 1, "--reads", 200).reads
    assert np.median(np.linalg.norm(np.diff(reads.position, axis=0), axis=1)) == pytest.approx(0.32, abs=0.02)
    assert (reads.x[reads.room == "study"] >= 4).all()
    assert {"hall", "study"} <= set(reads.room)


@pytest.mark.parametrize(
    ("walls", "point", "loss"),
    [
        ([Wall((2, -1), (2, 1), 7), Wall((3, 1), (3, -1), 2)], (4, 0, 0), 9),
        ([Wall((2, -1), (2, 0), 7), Wall((2, 1), (2, 0), 7)], (4, 0, 0), 7),
        ([Wall((2, 1), (2, 5), 7), Wall((5, -1), (5, 1), 7), Wall((1, 0), (1, 0), 7)], (4, 0, 0), 0),
        ([Wall((2, -1), (2, 1), 7, floor=1)], (4, 0, 0), 0),
        ([Wall((2, -1), (2, 1), 7, floor=1)], (4, 0, 3.5), 7),
    ],
)
def test_a_path_loses_each_wall_it_crosses_once(walls, point, loss):
    site, point = Site(transmitters={"a": Anchor(0, 0)}), np.array([point], float)
    bare, walled = twin_of_site(site), twin_of_site(replace(site, walls=tuple(walls)))
    assert (bare.mean_dbm(point) - walled.mean_dbm(point)).item() == pytest.approx(loss)


@pytest.mark.parametrize("metres", [0.0, 0.1, 1.0, 4.0, 30.0])
def test_shadowing_has_its_covariance(metres):
    roughness, products = Roughness(3.0, 4.0, 2.0), []
    for seed in range(20):
        here, there = Shadowing.draw(roughness, 200, rng(seed)).db(np.array([[0, 0, 0], [metres, 0, 0.0]]))
        products.append(here * there)
    assert np.mean(products) == pytest.approx(roughness.covariance(metres), abs=0.7)


def test_fading_and_misses_keep_their_memory_through_a_long_visit():
    twin = replace(
        twin_of_site(Site(transmitters={"a": Anchor(0, 0)})),
        fading=Fading((3.0,), unevenness=0.0, skew=-0.8, seconds=2.0),
        receiver=Receiver(missed=0.0, step_db=0.01),
        change=Change(0, 0, 0, 0),
    )
    itinerary = routes.plan(routes.revisits([Labels(x=2.0, y=0.0)], 1), 60_000)
    dbm = twin.simulate(itinerary, rng()).dbm
    dbm = (dbm - dbm.mean()) / 3
    assert (dbm.std(), np.mean(dbm**3)) == pytest.approx((1, -0.8), abs=0.1)
    assert np.mean(dbm[5:] * dbm[:-5]) == pytest.approx(np.exp(-1), abs=0.04)
    assert np.mean(np.diff(dbm)[511::512] ** 2) < 0.6
    bursty = replace(twin, receiver=Receiver(missed=0.5, seconds=4.0)).simulate(itinerary, rng())
    assert len(bursty) == pytest.approx(30_000, rel=0.05)
    assert np.mean(np.diff(bursty.time) > 0.5) == pytest.approx((1 - np.exp(-0.1)) / 2, rel=0.1)


def test_like_never_sees_the_held_out_part_unless_told(simulate, tmp_path):
    home = small_home(positions=False)
    held_out = home.session[home.read_of_reading] < 4
    SurveyFolder(tmp_path / "home").add(home)
    SurveyFolder(tmp_path / "changed").add(replace(home, dbm=home.dbm - 9 * held_out))
    twin = simulate("a", "--like", tmp_path / "home").reads
    simulate("b", "--like", tmp_path / "changed")
    simulate("c", "--like", tmp_path / "changed", "--whole")
    assert files_of(tmp_path / "a") == files_of(tmp_path / "b") != files_of(tmp_path / "c")
    assert sorted(twin.room) == sorted(home.room)
    assert mean_level(twin, "C1", "ap0") == pytest.approx(mean_level(home, "C1", "ap0"), abs=5)


def test_like_makes_more_visits_at_the_surveys_pace(simulate, tmp_path):
    home = small_home(positions=False)
    SurveyFolder(tmp_path / "home").add(replace(home, time=home.time * 5, heard_at=home.heard_at * 5))
    reads = simulate("a", "--like", tmp_path / "home", "--visits", 5).reads
    assert (len(reads.sessions), len(reads)) == (20, 600)
    assert np.median(np.diff(reads.time)) == pytest.approx(2.0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--scene", "paper", "--like", "home"], "only one of"),
        (["--walks", "2"], "--walks goes with"),
        (["--scene", "campus", "--aps", "5"], "--aps goes with --scene paper"),
        (["--cell", "3"], "2 or 5 m"),
        (["--reads", "999999999"], "the limit is"),
        (["--scene", "campus", "--rooms", "9999999"], "at most"),
        (["--site", "flat.toml", "--walks", "999999999"], "the limit is"),
        (["--site", "missing.toml"], "no site file"),
        (["--site", "empty.toml"], "places no transmitter"),
        (["--site", "bare.toml"], "has an outline"),
        (["--site", "line.toml"], "encloses no area"),
        (["--site", "flat.toml", "--remove", "nobody"], "no transmitter 'nobody'"),
        (["--site", "flat.toml", "--remove", "router", "--remove", "repeater"], "leaves no transmitter"),
        (["--site", "flat.toml", "--remove", "router", "--place", "repeater=9000,0"], "was heard anywhere"),
        (["--like", "nowhere"], "no sessions"),
        (["--like", "home", "--place", "a=1,2"], "no positions"),
        (["--like", "home", "--walks", "1"], "Walks need"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(cli, flat, monkeypatch, options, message):
    monkeypatch.chdir(flat.parent)
    bare = "[transmitters.a]\nx = 0\ny = 0\n"
    flat.with_name("empty.toml").write_text("")
    flat.with_name("bare.toml").write_text(bare)
    flat.with_name("line.toml").write_text(bare + '[[rooms]]\nname = "r"\noutline = [[0, 0], [1, 1], [2, 2]]')
    SurveyFolder("home").add(small_home(reads=5, positions=False))
    assert message in cli("simulate", "-o", "out", *options, status=1).output
    assert not flat.with_name("out").exists()


@pytest.mark.parametrize("text", ["a", "=1,2", "a=1", "a=1,2,3,4", "a=nan,2", "a=1,2,1.5"])
def test_a_misspelt_place_is_refused(cli, flat, tmp_path, text):
    assert (
        "NAME=X,Y" in cli("simulate", "-o", tmp_path / "o", "--site", flat, "--place", text, status=2).output
    )


def test_simulated_sessions_never_join_a_survey(cli, tmp_path):
    SurveyFolder(tmp_path).add(small_home(reads=2))
    before = files_of(tmp_path)
    assert "already in use" in cli("simulate", "--survey", tmp_path, status=1).output
    assert files_of(tmp_path) == before
