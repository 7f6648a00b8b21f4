import json

import pytest
import torch

from roomprint.benchmark.papers import convnet_plan, kurtosis_plan, kurtosis_report
from roomprint.benchmark.papers.kurtosis_cells import Scene, run_baselines, simulate, train_network
from roomprint.benchmark.papers.plan import Request, matching
from roomprint.benchmark.papers.spread import mean_and_interval
from roomprint.core.folder import SurveyFolder
from roomprint.labeling.survey import Survey
from tests.scenes import ROOMS, small_home


def test_convnet_on_a_survey_writes_tables_and_plots_and_resumes(cli, tmp_path):
    rooms = dict(zip(["$\\frac$", "[red]\x1b[2J", "C3", "C4"], ROOMS.values(), strict=True))
    SurveyFolder(tmp_path / "survey").add(small_home(rooms=rooms))
    arguments = ("reproduce", "convnet-1d", "--quick", "--epochs", 3, "--jobs", 1)
    arguments += ("--survey", tmp_path / "survey", "--out", tmp_path / "out")
    first = cli(*arguments)
    rows = json.loads((tmp_path / "out" / "results.json").read_text())
    runs = matching(rows, method="c10c10d12", split="shuffled", averaged=False)
    assert [(run["run"], run["epochs"]) for run in runs] == [(run, 3) for run in range(10)]
    assert sum(count for *_, count in runs[0]["confusion"]) == runs[0]["windows"]
    assert matching(rows, method="gru", split="visit")[0]["accuracy"] > 0.8
    assert "--quick cut: 3 of the 27 topologies" in first.stdout
    assert "\x1b" not in first.stdout
    assert (tmp_path / "out" / "confusion-visit.png").read_bytes().startswith(b"\x89PNG")
    again = cli(*arguments)
    assert again.stdout == first.stdout
    assert "Running" not in again.stderr


def test_the_default_sweep_has_all_27_topologies():
    cells = convnet_plan.plan(Request(surveys={"home": Survey(small_home())}))
    assert len({cell.arguments["topology"] for cell in cells if "topology" in cell.arguments}) == 27


def test_moving_average_looks_back_only_and_skips_unheard_reads():
    dbm = torch.tensor([-50, torch.nan, -60, -70, -40, -30, torch.nan])[None, :, None]
    assert convnet_plan.moving_average(dbm).flatten().tolist() == [-50, -50, -55, -60, -55, -50, -50]


def test_baselines_rank_as_theory_says():
    rows = {row["method"]: row for row in run_baselines(Scene())}
    assert max(rows, key=lambda method: rows[method]["accuracy_new"]) == "Bayes rule"
    assert rows["Trilateration"]["accuracy_same"] == pytest.approx(0.30, abs=0.05)  # the paper's figure
    assert rows["Nearest mean"]["accuracy_same"] > 0.98 > 0.7 > rows["Nearest mean"]["accuracy_new"]


def test_the_split_is_80_to_20_of_72_realisations():
    _, training, tests = simulate(Scene(cell_m=5.0, aps=5))
    assert (training.dbm.shape, tests["same"].dbm.shape) == ((64 * 58, 20, 5), (64 * 14, 20, 5))


def test_cnn_learns_the_papers_smallest_scene():
    (row,) = train_network(Scene(10, 5.0, reads=2), "CNNLocWoC", "Adam", 60, 228, seed=0, device="cpu")
    assert row["accuracy_same"] > 0.88  # the paper: 91.57%


def test_a_full_kurtosis_plan_fills_every_table():
    """Real cells' rows, with one tiny training run standing in for all the long ones."""
    (tiny,) = train_network(Scene(5, 5.0, reads=2), "0 layers", "Adam", 60, 2, seed=0, device="cpu")
    baselines, rows = run_baselines(Scene(5, 5.0)), []
    for cell in kurtosis_plan.plan(Request(surveys={"home": Survey(small_home(visits=2))})):
        given = dict(cell.arguments)
        if "survey" in given:
            rows += cell.function(**given | {"steps": 1})
        else:
            scene = vars(given.pop("scene"))
            rows += [row | scene | given for row in ([tiny] if given else baselines)]
    sizes = {table.title.split(",")[0]: len(table.rows) for table in kurtosis_report.tables(rows)}
    assert sizes == {
        "Table 9: methods": 9,
        "Table 7: kurtosis": 4,
        "Gain from kurtosis in simulation": 3,
        "Gain from kurtosis on surveys": 1,
        "Tables 3-4: optimisers": 12,
        "Tables 5-6: reads in a window": 20,
        "Table 8: depth": 6,
        "Errors that fall in one of the eight neighbouring cells": 4,
    }
    assert len(kurtosis_report.plots(rows)) == 4


def test_interval_is_students():
    assert mean_and_interval([0.01, 0.02, 0.03]) == "+2.0 (-0.5 to +4.5)"


def test_a_missing_device_is_refused_before_any_work(cli, tmp_path):
    result = cli("reproduce", "kurtosis-cnn", "--device", "cuda:99", "--out", tmp_path / "out", status=1)
    assert "no device 'cuda:99'" in result.stderr
    assert not (tmp_path / "out").exists()
