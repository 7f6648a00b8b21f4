import json
import os
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import beta

from roomprint.benchmark.metrics import interval_over_visits
from roomprint.benchmark.options import Options
from roomprint.benchmark.report.summary import summary
from roomprint.benchmark.run import run_benchmark
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.dataset import twin
from roomprint.labeling.survey import Survey
from tests.scenes import ROOMS, ROUTERS, small_home

KNN = Options(models=("knn",), twin=False)
TIMES = ("train_s", "predict_ms")


def saved(folder, reads):
    SurveyFolder(folder).add(reads)
    return folder


def rows_in(out):
    return json.loads((out / "results.json").read_text())


def untimed(rows):
    return [{name: value for name, value in row.items() if name not in TIMES} for row in rows]


def swapped(reads, first="C1", second="C2"):
    other = {first: second, second: first}
    return replace(reads, room=np.array([other.get(room, room) for room in reads.room], object))


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return saved(tmp_path_factory.mktemp("home"), small_home(positions=False))


@pytest.fixture(scope="module")
def finished(cli, home, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "out"
    return out, cli("benchmark", "--survey", home, "--out", out, "--models", "knn,trilateration")


def test_there_is_one_flat_row_for_each_model_data_and_split(finished):
    rows = rows_in(finished[0])
    assert sorted((row["model"], row["data"], row["split"]) for row in rows) == [
        ("knn", "recorded", "shuffled"),
        ("knn", "recorded", "visit"),
        ("knn", "simulated", "visit"),
    ]
    for row in rows:
        assert row.keys() == rows[0].keys()
        assert not any(isinstance(value, list | dict) for value in row.values())
        assert 0.5 < row["accuracy_low"] <= row["accuracy"] <= row["accuracy_high"] <= 1
        assert row["mean_error_m"] is None
    assert rows[0]["visits"] == 12
    assert min(rows[0]["accuracy_trained_on_twin"], rows[0]["accuracy_trained_on_both"]) > 0.7


def test_the_output_names_the_origin_the_skipped_model_and_the_report(finished):
    out, run = finished
    assert {row["origin"] for row in rows_in(out)} == {"simulated"}
    assert "This survey is simulated" in run.stdout and "real data" not in run.stdout
    assert "Skipped trilateration" in run.stdout
    assert run.stdout.endswith(f"{out / 'report.html'}\n")


@pytest.mark.skipif(os.name != "posix", reason="reads file modes")
def test_the_folder_is_private(finished):
    assert not [path for path in (finished[0], *finished[0].rglob("*")) if path.stat().st_mode & 0o077]


def test_a_seeded_run_repeats_exactly_and_a_second_trains_nothing(cli, home, finished, tmp_path):
    args = "benchmark", "--survey", home, "--out", tmp_path, "--models", "knn"
    cli(*args, "--jobs", 1)
    first = rows_in(tmp_path)
    assert untimed(first) == untimed(rows_in(finished[0]))
    assert "Running" not in cli(*args).stderr and rows_in(tmp_path) == first
    assert "Reusing" not in cli(*args, "--seed", 1).stderr


def test_min_accuracy_goes_by_held_out_visits_and_not_by_the_shuffled_figure(cli, tmp_path):
    fickle = Reads.concat([small_home(visits=1), swapped(small_home(visits=1, seed=1))])
    args = "benchmark", "--survey", saved(tmp_path / "s", fickle), "--out", tmp_path, "--models", "knn"
    assert "below the required 0.8" in cli(*args, "--min-accuracy", "80%", status=1).stderr
    accuracy = {row["split"]: row["accuracy"] for row in rows_in(tmp_path) if row["data"] == "recorded"}
    assert accuracy["visit"] < 0.8 < accuracy["shuffled"]
    cli(*args, "--min-accuracy", accuracy["visit"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--models", "knn,nope"], "no model 'nope'"),
        (["--models", ","], "no model"),
        (["--split", "random"], "no split 'random'"),
        (["--split", "device"], "second device"),
        (["--target", "region"], "--region"),
        (["--models", "trilateration", "--no-twin"], "No model could be tested"),
    ],
)
def test_a_mistake_gets_one_message(cli, home, tmp_path, flags, message):
    assert message in cli("benchmark", "--survey", home, "--out", tmp_path, *flags, status=1).stderr
    assert not (tmp_path / "results.json").exists()


@pytest.mark.parametrize("figure", ["90", "nan", "high"])
def test_min_accuracy_is_a_share(cli, home, tmp_path, figure):
    run = cli("benchmark", "--survey", home, "--out", tmp_path, "--min-accuracy", figure, status=2)
    assert "Write 0.9 or 90%" in run.stderr


def test_a_test_survey_is_scored_without_its_copies_of_training_sessions(cli, home, tmp_path):
    fresh = swapped(small_home(visits=1, seed=5, rooms=ROOMS | {"attic": (5, 5)}))
    test = saved(tmp_path / "test", Reads.concat([small_home(), fresh]))
    args = "benchmark", "--survey", home, "--out", tmp_path, "--models", "knn", "--test"
    remarks = cli(*args, test).stderr
    assert "copies of training ones: 12" in remarks and "training survey lacks (1)" in remarks
    row = rows_in(tmp_path)[0]
    assert (row["split"], row["visits"], row["accuracy"]) == ("test", 4, 0.5)
    assert "also in the training survey" in cli(*args, home, status=1).stderr


def test_each_twin_is_fitted_without_its_folds_visits(monkeypatch, tmp_path):
    seen, fit = [], twin.fit_twin

    def spy(survey, seed):
        seen.append({header.id[-1] for header in survey.reads.sessions})
        return fit(survey, seed)

    monkeypatch.setattr(twin, "fit_twin", spy)
    run_benchmark(Survey(small_home()), tmp_path, Options(models=("knn",)))
    assert seen == [{"1", "2"}, {"0", "2"}, {"0", "1"}]


def test_the_twin_of_a_tiny_survey_is_near_it_and_rests_on_many_visits(tmp_path):
    results = run_benchmark(Survey(small_home()), tmp_path, Options(models=("knn",)))
    real, simulated = results.row("knn"), results.row("knn", "simulated")
    assert simulated["accuracy"] == pytest.approx(real["accuracy"], abs=0.05)
    assert simulated["visits"] > 20 * real["visits"]


@pytest.mark.parametrize(("visits", "guessed"), [(2, True), (3, False)])
def test_a_twin_that_guessed_how_visits_to_a_room_differ_says_so(tmp_path, visits, guessed):
    home = Survey(small_home(visits=visits, positions=False))
    printed = summary(run_benchmark(home, tmp_path, Options(models=("knn",))))
    for text in (printed, (tmp_path / "report.html").read_text()):
        assert ("had to guess how visits differ" in text) == guessed


def test_without_a_twin_none_is_named_and_notes_say_that_they_are_of_a_part(tmp_path):
    printed = summary(run_benchmark(Survey(small_home()), tmp_path, replace(KNN, models=("trilateration",))))
    assert "twin" not in printed
    assert printed.startswith("Notes from training on part of the survey:\n  trilateration: ")


def test_single_visits_are_split_by_time_and_called_optimistic(tmp_path):
    results = run_benchmark(Survey(small_home(visits=1)), tmp_path, Options(models=("knn",)))
    assert {row["split"] for row in results.rows} == {"time", "shuffled"}
    page = (tmp_path / "report.html").read_text()
    assert "optimistic" in page and "of the time on a new visit" not in page


def test_several_splits_and_one_that_is_impossible(tmp_path):
    results = run_benchmark(Survey(small_home()), tmp_path, replace(KNN, splits=("place", "device", "time")))
    assert [row["split"] for row in results.rows] == ["place", "time", "shuffled"]
    assert "second device" in results.details["notes"][0]


def test_a_survey_of_positions_alone_is_judged_in_metres(tmp_path):
    reads = small_home(visits=6)
    reads = replace(reads, room=np.full(len(reads), "", object))
    results = run_benchmark(Survey(reads), tmp_path, Options(models=("knn",)))
    assert results.best["visits"] == 24 and 0.3 < results.best["mean_error_m"] < 2
    assert "m off on average" in (tmp_path / "report.html").read_text()


def test_radios_are_compared_where_there_are_two(tmp_path):
    reads = small_home(routers=ROUTERS | {"tag": (5, 5)})
    radios = tuple(each._replace(radio="ble" if each.id == "tag" else "wifi") for each in reads.transmitters)
    best = run_benchmark(Survey(replace(reads, transmitters=radios)), tmp_path, KNN).best
    assert best["accuracy_ble"] < 0.6 < 0.9 < min(best["accuracy_wifi"], best["accuracy"])
    assert "By radio" in (tmp_path / "report.html").read_text()


def test_longer_windows_help_where_reads_are_noisy(tmp_path):
    reads = small_home(reads=60)
    noisy = replace(reads, dbm=reads.dbm + np.random.default_rng(0).normal(0, 9, len(reads.dbm)))
    curve = {row["reads"]: row for row in run_benchmark(Survey(noisy), tmp_path, KNN).details["by_length"]}
    assert list(curve) == [1, 2, 5, 10, 20, 30]
    assert curve[30]["accuracy"] > curve[1]["accuracy"] + 0.15


def test_a_large_survey_is_thinned_but_keeps_every_visit(tmp_path):
    results = run_benchmark(Survey(small_home(reads=200)), tmp_path, replace(KNN, max_readings=2400))
    assert "Used 2,400 of the survey's 9,600 readings" in results.details["notes"][0]
    assert results.best["visits"] == 12


def test_the_interval_counts_visits_and_not_windows():
    visit = np.repeat(np.arange(10), 500)
    low, high = interval_over_visits((visit < 8).astype(float), visit)
    assert (low, high) == pytest.approx(beta.interval(0.95, 8.5, 2.5))
    assert interval_over_visits(np.ones(len(visit)), visit)[0] < 0.8


@pytest.mark.parametrize("visits", [8, 40])
def test_the_interval_covers_the_true_accuracy(visits):
    rng, visit, covered = np.random.default_rng(0), np.repeat(np.arange(visits), 50), []
    for _ in range(1500):
        right = rng.random(len(visit)) < rng.beta(0.85, 0.15, visits)[visit]
        low, high = interval_over_visits(right.astype(float), visit)
        covered.append(low <= 0.85 <= high)
    assert 0.93 <= np.mean(covered) < 1


def test_no_report_is_written_among_the_sessions(cli, tmp_path):
    files = SurveyFolder(tmp_path).add(small_home())
    done = cli("benchmark", "--survey", tmp_path, "--models", "knn", "--out", files[0].parent, status=1)
    assert "part of the survey" in done.stderr
    assert set(files[0].parent.iterdir()) == set(files)
