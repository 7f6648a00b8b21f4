"""What every model in the registry must do."""

import functools
import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.dataset.windows import make_windows
from roomprint.labeling.site import Anchor, Site
from roomprint.models.base import Settings
from roomprint.models.files import load_model, save_model
from roomprint.models.registry import MODELS, create_model
from tests.scenes import ROUTERS, small_home

SITE = Site(transmitters={name: Anchor(*at) for name, at in ROUTERS.items()})
every_model = pytest.mark.parametrize("name", MODELS)


def fit(name, table, site=SITE, steps=60, **choices):
    steps = max(1, steps // 5) if name == "mlp" else steps  # it has 13 million weights
    return create_model(name, Settings(max_steps=steps, **choices)).fit(make_windows(table), site)


@functools.cache
def trained(name):
    return fit(name, small_home(missing=0.1), reads=6)


def accuracy(locator, windows):
    return (locator.predict(windows).place == locator.places.of(windows.reads)[windows.ends]).mean()


def assert_sound(prediction, windows):
    assert len(prediction.probabilities) == len(windows)
    assert (prediction.probabilities >= 0).all()
    np.testing.assert_allclose(prediction.probabilities.sum(axis=1), 1, atol=1e-5)


@pytest.fixture(scope="module")
def new_visit():
    return make_windows(small_home(visits=2, reads=20, seed=1, missing=0.1))


@every_model
def test_finds_the_room_and_position_on_a_new_visit(name, new_visit):
    prediction = trained(name).predict(new_visit)
    assert_sound(prediction, new_visit)
    assert accuracy(trained(name), new_visit) > 0.85
    assert np.linalg.norm(prediction.position - new_visit.reads.position, axis=1).mean() < 2.2


@every_model
def test_answers_from_the_first_read(name):
    assert accuracy(trained(name), make_windows(small_home(visits=10, reads=1, seed=2))) > 0.85


@every_model
def test_an_answer_does_not_depend_on_its_batch(name, new_visit):
    together = trained(name).predict(new_visit).probabilities
    for row in (0, 57):
        alone = trained(name).predict(new_visit.take(slice(row, row + 1))).probabilities
        np.testing.assert_allclose(alone[0], together[row], atol=1e-4)
    assert trained(name).predict(new_visit.take(slice(0))).probabilities.shape == (0, 4)


@every_model
def test_strange_transmitters_give_an_answer_marked_unknown(name):
    windows = make_windows(small_home(visits=1, reads=3, routers={"a": (0, 0), "b": (5, 5)}))
    prediction = trained(name).predict(windows)
    assert_sound(prediction, windows)
    assert np.isfinite(prediction.position).all()
    assert not prediction.known.any()


@every_model
def test_a_saved_model_answers_alike_and_needs_no_pickle(name, new_visit, tmp_path, monkeypatch):
    for function in ("dump", "dumps", "load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, function, None)
    save_model(trained(name), tmp_path / "model")
    before, after = trained(name).predict(new_visit), load_model(tmp_path / "model").predict(new_visit)
    for field, value in vars(before).items():
        np.testing.assert_array_equal(getattr(after, field), value)


@every_model
def test_a_seed_repeats_exactly_and_leaves_global_randomness_alone(name):
    def global_state():
        return torch.get_rng_state().tolist(), str(np.random.get_state())  # noqa: NPY002

    reads, before = small_home(visits=2, reads=8), global_state()
    first, second = (fit(name, reads, steps=5, seed=3).arrays() for _ in range(2))
    assert global_state() == before
    for key, array in first.items():
        np.testing.assert_array_equal(second[key], array)


@every_model
def test_single_scans_of_hundreds_of_transmitters_with_positions_but_no_rooms(name):
    spots = np.random.default_rng(0).uniform(-20, 30, (300, 2))
    routers = {f"ap{number}": at for number, at in enumerate(spots)}

    def scans(seed):
        reads = small_home(visits=8, reads=1, seed=seed, routers=routers, missing=0.1)
        return replace(reads, room=np.full(len(reads), "", object)).keep_readings(reads.dbm > -80)

    locator, test = fit(name, scans(0), Site(cell_size=5.0)), make_windows(scans(1))
    assert locator.reads == 1
    assert np.linalg.norm(locator.predict(test).position - test.reads.position, axis=1).mean() < 2.5
    if name not in ("auto", "forest", "knn", "trilateration"):
        assert len(locator.used) == 32
        assert any("32 most telling" in note for note in locator.notes)


@every_model
def test_one_room_one_transmitter_one_read(name):
    reads = small_home(visits=1, reads=1, positions=False, rooms={"C1": (2, 2)}, routers={"ap0": (0, 0)})
    if name == "trilateration":
        with pytest.raises(UnsuitableSurveyError, match=r"site\.toml.*--at"):
            fit(name, reads)
        return
    prediction = fit(name, reads, steps=5).predict(make_windows(reads))
    np.testing.assert_allclose(prediction.probabilities, [[1]])
    assert np.isnan(prediction.position).all()


CHANNELS = (2412, 2437, 2462)
PLANS = {
    "a channel left out": lambda tick: CHANNELS[:2],
    "one channel a read": lambda tick: (CHANNELS[tick % 3],),
}


def twin_rooms(plan, visits, seed):
    """Rooms A and B have the very same signals. A is scanned by `plan`, and B in full."""
    rng = np.random.default_rng(seed)
    transmitters = [Transmitter(f"ap{number}", "wifi", CHANNELS[number % 3]) for number in range(6)]
    sessions = []
    for number, room in enumerate("AB" * visits):
        means, reads = rng.normal([-50, -60, -55, -70, -65, -62], 1), []
        for tick in range(12):
            channels = plan(tick) if room == "A" else CHANNELS
            readings = [
                Reading(each, float(round(dbm)), 1.7e9 + 1e6 * seed + 100 * number + 0.4 * tick)
                for each, dbm in zip(transmitters, rng.normal(means, 3), strict=True)
                if each.mhz in channels and rng.random() > 0.1
            ]
            reads.append(Read(tuple(readings), channels))
        sessions.append(Reads.from_records(SessionHeader(str(number), "simulated", Labels(room)), reads))
    return Reads.concat(sessions)


@pytest.mark.parametrize("plan", PLANS)
@every_model
def test_the_channel_plan_does_not_give_the_room_away(name, plan):
    locator = fit(name, twin_rooms(PLANS[plan], 30, seed=0), reads=6)
    assert 0.4 < accuracy(locator, make_windows(twin_rooms(PLANS[plan], 80, seed=1), stride=4)) < 0.6


def test_that_scene_would_expose_a_constant_fill():
    def as_if_scanned(seed):
        reads = twin_rooms(PLANS["a channel left out"], 20, seed)
        return replace(reads, channel_sets=(None,) * len(reads.channel_sets))

    assert accuracy(fit("knn", as_if_scanned(0)), make_windows(as_if_scanned(1))) > 0.9


def test_baselines_locate_without_torch_or_scikit_learn(tmp_path):
    names = ("forest", "knn", "trilateration")
    for name in names:
        save_model(trained(name), tmp_path / name)
    script = (
        "import sys; from tests.scenes import small_home; from roomprint.models.files import load_model\n"
        "from roomprint.dataset.windows import make_windows\n"
        "for path in sys.argv[1:]: load_model(path).predict(make_windows(small_home(1, 2)))\n"
        "assert not {'torch', 'sklearn', 'scipy'} & set(sys.modules)"
    )
    root = Path(__file__).parent.parent
    subprocess.run([sys.executable, "-c", script, *(tmp_path / name for name in names)], check=True, cwd=root)
