"""From the cells' answers to the rows of results.json."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from roomprint.benchmark.metrics import Marks
from roomprint.benchmark.results import Row
from roomprint.benchmark.trials import RADIOS, Trial
from roomprint.dataset.places import Places

CDF_STEPS = 100
SIDE_COLUMNS = {"twin": "trained_on_twin", "both": "trained_on_both"} | {radio: radio for radio in RADIOS}
TRIAL_OF_DATA = {"recorded": "recorded", "simulated": "twin"}


class Key(NamedTuple):
    model: str
    split: str
    trial: str


def _rounded(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: round(value, 6) if isinstance(value, float) else value for name, value in fields.items()}


class Scores:
    """Every model's marks, pooled over folds. A model skipped in one fold has none, lest it be flattered."""

    def __init__(self, outcomes: Iterable[tuple[str, Trial, dict[str, Any]]]) -> None:
        self._folds: dict[Key, list[tuple[Trial, dict[str, Any]]]] = defaultdict(list)
        self.skipped: dict[Key, str] = {}
        for model, trial, outcome in outcomes:
            key = Key(model, trial.split, trial.name)
            if "skipped" in outcome:
                self.skipped[key] = outcome["skipped"]
            self._folds[key].append((trial, outcome))
        for key in self.skipped:
            del self._folds[key]

    def marks(self, key: Key, data: str = "recorded") -> Marks | None:
        folds = [
            Marks.of(trial.tests[data], Places.from_json(outcome["places"]), outcome["answers"][data])
            for trial, outcome in self._folds.get(key, ())
        ]
        return Marks.concat(folds) if any(map(len, folds)) else None

    def main_marks(self, row: Row) -> Marks:
        marks = self.marks(Key(row["model"], row["split"], TRIAL_OF_DATA[row["data"]]), row["data"])
        assert marks
        return marks

    def rows(self, origin: str) -> list[Row]:
        rows = []
        for key, folds in self._folds.items():
            data = {trial: data for data, trial in TRIAL_OF_DATA.items()}.get(key.trial)
            if data and (marks := self.marks(key, data)):
                row = {"model": key.model, "data": data, "split": key.split}
                row |= {"origin": origin if data == "recorded" else "simulated"}
                costs = {name: fmean(each[name] for _, each in folds) for name in ("train_s", "predict_ms")}
                sizes = {"folds": len(folds), "reads": max(each["reads"] for _, each in folds)}
                beside = self._side_columns(key) if data == "recorded" else {}
                rows.append(_rounded(row | marks.figures() | sizes | costs | beside))
        columns = dict.fromkeys(name for row in rows for name in row)
        return [columns | row for row in rows]

    def _side_columns(self, key: Key) -> dict[str, float | None]:
        columns: dict[str, float | None] = {}
        for trial, suffix in SIDE_COLUMNS.items():
            if marks := self.marks(key._replace(trial=trial)):
                figures = marks.figures()
                columns |= {f"{name}_{suffix}": figures[name] for name in ("accuracy", "mean_error_m")}
        return columns

    def by_length(self) -> list[Row]:
        rows = []
        for key, ((trial, _), *_) in self._folds.items():
            if trial.reads and (marks := self.marks(key)):
                rows.append(_rounded({"model": key.model, "reads": trial.reads} | marks.figures()))
        return rows

    def notes(self, model: str, split: str) -> list[str]:
        """What training chose or cut in the first fold."""
        return list(self._folds[Key(model, split, "recorded")][0][1]["notes"])

    def mistakes(self, rows: list[Row]) -> dict[str, Any]:
        """Each row's confusion matrix and the quantiles of its position error."""
        marks = [self.main_marks(row) for row in rows]
        names = sorted({name for each in marks for name in (*each.truth, *each.answer)})
        index = {name: place for place, name in enumerate(names)}
        by_model: dict[str, dict[str, Any]] = defaultdict(dict)
        for row, each in zip(rows, marks, strict=True):
            shares = np.linspace(0, 1, CDF_STEPS + 1)
            quantiles = np.quantile(each.errors, shares).round(3).tolist() if len(each.errors) else None
            by_model[row["model"]][row["data"]] = {"confusion": each.confusion(index), "errors": quantiles}
        return {"places": names, "mistakes": by_model}
