"""What is particular to forest, trilateration and the features that the models share."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import ExtraTreeClassifier

from roomprint.dataset.windows import make_windows
from roomprint.labeling.site import Anchor, Site
from roomprint.models import forest
from roomprint.models.base import Settings
from roomprint.models.features import most_telling, thinned
from roomprint.models.ranging import PathLoss, decades, find_anchor
from roomprint.models.registry import create_model
from tests.scenes import ROUTERS, small_home


def test_packed_trees_answer_as_scikit_learn_does():
    rng, grown = np.random.default_rng(0), []

    def remembered(**choices):
        grown.append(ExtraTreeClassifier(**choices))
        return grown[-1]

    known, asked = rng.integers(0, 256, (2, 200, 9), np.uint8)
    place = rng.integers(0, 5, 200)
    trees = forest.Trees.pack(forest._grow(remembered, known, place, place, rng))
    np.testing.assert_array_equal(trees.answers(asked).T, [tree.predict(asked) for tree in grown])


def test_a_tree_that_loops_is_refused_rather_than_walked_for_ever():
    with pytest.raises(ValueError, match="itself"):
        forest.Trees(np.array([0]), np.zeros(2, int), np.zeros(2, int), np.array([1, 0])).check(1, 1)


@pytest.mark.parametrize("name", ["forest", "knn"])
def test_position_is_finer_than_the_room(name):
    def hall(seed):
        spots = {f"{x},{y}": (x, y) for x in (2, 5, 8) for y in (2, 5, 8)}
        reads = small_home(visits=3, reads=10, seed=seed, rooms=spots)
        return make_windows(replace(reads, room=np.full(len(reads), "hall", object)))

    test = hall(1)
    position = create_model(name).fit(hall(0)).predict(test).position
    assert np.linalg.norm(position - test.reads.position, axis=1).mean() < 1.6  # the hall's middle: 3.3


@pytest.fixture
def exact():
    rng = np.random.default_rng(0)
    anchors, points = rng.uniform(0, 20, (6, 2)), rng.uniform(0, 20, (80, 2))
    return anchors, points, rng.uniform(-45, -35, 6) - 2.6 * decades(points, anchors)


def test_both_solvers_are_exact_without_noise_and_skip_unheard_transmitters(exact):
    anchors, points, dbm = exact
    dbm[::2, 0] = np.nan
    model = PathLoss.fit(anchors, points, dbm)
    assert model.exponent == pytest.approx(2.6, abs=0.01)
    np.testing.assert_allclose(model.linear(dbm), points, atol=0.05)
    np.testing.assert_allclose(model.nonlinear(dbm), points, atol=0.05)


def test_under_noise_the_nonlinear_solver_is_the_better(exact):
    _, points, dbm = exact
    model, noisy = PathLoss.fit(*exact), np.random.default_rng(1).normal(dbm, 2)
    linear, nonlinear = (
        np.linalg.norm(f(noisy) - points, axis=1).mean() for f in (model.linear, model.nonlinear)
    )
    assert nonlinear < 0.6 * linear


def test_a_transmitter_is_found_from_labelled_positions(exact):
    anchors, points, dbm = exact
    np.testing.assert_allclose([find_anchor(points, levels) for levels in dbm.T], anchors, atol=1.0)


@pytest.mark.parametrize("solver", ["linear", "nonlinear"])
def test_trilateration_needs_only_room_labels_where_transmitters_are_placed(solver):
    site = Site(transmitters={name: Anchor(*at) for name, at in ROUTERS.items()})
    locator = create_model("trilateration", Settings(options={"solver": solver}))
    locator.fit(make_windows(small_home(positions=False)), site)
    test = make_windows(small_home(seed=1))
    assert (locator.predict(test).place == locator.places.of(test.reads)).mean() > 0.9


def test_copies_of_one_transmitter_do_not_crowd_out_another():
    rng, place = np.random.default_rng(0), np.arange(400) % 4
    east, north, same = 60 * (place % 2), 30 * (place // 2), np.zeros(400)
    fingerprints = rng.normal(100 + np.column_stack([east, east, east, same, north]), 5).astype(np.uint8)
    first, second = most_telling(fingerprints, place, 2)
    assert first < 3
    assert second == 4


def test_thinning_spares_small_places():
    place = np.repeat([0, 1, 2], [1000, 3, 1])
    assert np.bincount(place[thinned(place, 20, np.random.default_rng(0))]).tolist() == [16, 3, 1]


@pytest.mark.parametrize("name", ["forest", "knn"])
def test_a_channel_skipped_in_use_does_not_count_as_silence(name):
    def on_channels(reads):
        tuned = (each._replace(mhz=2412 + 5 * int(each.id[-1])) for each in reads.transmitters)
        return replace(reads, transmitters=tuple(tuned))

    locator = create_model(name).fit(make_windows(on_channels(small_home())))
    visit = on_channels(small_home(seed=1))
    visit = replace(visit.keep_readings(visit.transmitter != 0), channel_sets=((2417, 2422, 2427),))
    assert (locator.predict(make_windows(visit)).place == locator.places.of(visit)).mean() > 0.9
