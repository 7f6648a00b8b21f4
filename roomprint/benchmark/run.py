"""The benchmark: every model on a survey and on its twin, scored on what it has not seen."""

from __future__ import annotations

import logging
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from roomprint.benchmark.advice import advise
from roomprint.benchmark.aliases import Aliases
from roomprint.benchmark.answers import fit_and_answer
from roomprint.benchmark.cells import Cell, run_cells
from roomprint.benchmark.floors import describe_floors
from roomprint.benchmark.options import Options
from roomprint.benchmark.report import write_report
from roomprint.benchmark.results import Results
from roomprint.benchmark.scores import Scores
from roomprint.benchmark.second_survey import split_against, without_copies
from roomprint.benchmark.signals import compare_signals
from roomprint.benchmark.trials import Planner, Trial, thinned
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.files import make_private_folder
from roomprint.core.reads import Reads
from roomprint.dataset.places import Places, Scheme
from roomprint.dataset.splits import Split, split_reads
from roomprint.labeling.survey import Survey, load_survey

log = logging.getLogger(__name__)

SurveyOrPath = Survey | str | os.PathLike[str]

CHEAP_MODELS = ("knn", "forest", "auto")


def _loaded(survey: SurveyOrPath) -> Survey:
    return survey if isinstance(survey, Survey) else load_survey(survey)


class _Plan:
    """The trials of one benchmark, and the remarks that planning them gave rise to."""

    def __init__(self, survey: Survey, test: Reads | None, options: Options) -> None:
        self.options, self.site = options, replace(survey.site, plans=())
        self.scheme = Scheme.choose(survey.reads, survey.site, options.settings.target)
        self.notes: list[str] = []
        self.twin_notes: list[str] = []
        self.reads = self._bounded(survey.reads, "survey")
        self.split, *others = self._splits(None if test is None else self._fresh(test, survey.reads))
        planner = Planner(self.scheme, options.stride)
        self.real = [planner.recorded(self.split.name, fold) for fold in self.split.folds]
        self.twin = self._twin_trials(planner)
        self.trials = [*self.real, *self.twin]
        self.trials += [planner.recorded(split.name, fold) for split in others for fold in split.folds]
        if self.split.name != "shuffled":
            self.trials += [trial for real in self.real for trial in planner.by_radio(real)]
            self.trials += planner.by_length(self.real)

    def _remark(self, *notes: str) -> None:
        for note in notes:
            if note not in self.notes:
                log.info("%s", note)
                self.notes.append(note)

    def _bounded(self, reads: Reads, what: str) -> Reads:
        kept = thinned(reads, self.scheme, self.options.max_readings)
        if len(kept) < len(reads):
            self._remark(
                f"Used {len(kept.dbm):,} of the {what}'s {len(reads.dbm):,} readings, from every visit; "
                "--max-readings 0 uses all."
            )
        return kept

    def _fresh(self, test: Reads, training: Reads) -> Reads:
        test, copies = without_copies(test, training)
        if copies:
            self._remark(f"Test sessions left out as copies of training ones: {copies}.")
        return self._bounded(test, "test survey")

    def _splits(self, test: Reads | None) -> list[Split]:
        """The headline's split, which must be possible, then those of the others that are."""
        options = self.options
        splits = {} if test is None else {"test": split_against(self.reads, test, self.scheme)}
        asked = options.splits or (() if splits else ("visit",))
        for name in (*sorted(asked, key=lambda name: name == "shuffled"), "shuffled"):
            try:
                split = split_reads(self.reads, self.scheme, name, options.folds, options.settings.seed)
            except UnsuitableSurveyError as error:
                if not splits:
                    raise
                self._remark(str(error))
            else:
                splits.setdefault(split.name, split)
        self._remark(*(note for split in splits.values() for note in split.notes))
        return list(splits.values())

    def _twin_trials(self, planner: Planner) -> list[Trial]:
        if not self.options.twin:
            return []
        if self.split.name == "shuffled":
            self._remark("There is no twin: a shuffled split has no training part to fit one to.")
            return []
        log.info("Fitting a twin to each fold's training part.")
        trials: list[Trial] = []
        for fold, real in enumerate(self.real):
            rng = np.random.default_rng([self.options.settings.seed, fold])
            try:
                more, notes = planner.with_twin(real, self.site, rng)
            except UnsuitableSurveyError as error:
                self._remark(f"There is no twin. {error}")
                return []
            trials += more
            self.twin_notes = self.twin_notes or notes
        return trials

    def fits(self) -> list[tuple[str, Trial]]:
        """Trial by trial, so that slow and quick models alternate and the time left is a fair guess."""
        models = list(dict.fromkeys(self.options.models))
        cheap = [model for model in (*CHEAP_MODELS, *models) if model in models][:1]
        return [(model, trial) for trial in self.trials for model in (cheap if trial.reads else models)]

    def cell(self, model: str, trial: Trial) -> Cell:
        settings = replace(self.options.settings, reads=trial.reads or self.options.settings.reads)
        given = {"site": self.site, "scheme": self.scheme, "training": trial.training, "tests": trial.tests}
        return Cell(fit_and_answer, model=model, settings=settings, **given)


def _describe(survey: Survey, plan: _Plan) -> dict[str, Any]:
    reads, tested = survey.reads, plan.split.folds[0].reads
    steps = np.diff(reads.time)[np.diff(reads.session) == 0]
    timed = len(steps) and all(header.real_times for header in reads.sessions)
    return {
        "name": survey.site.name,
        "origins": Counter(header.origin for header in tested.sessions),
        "sessions": len(reads.sessions),
        "readings": len(reads.dbm),
        "transmitters": len(reads.transmitters),
        "places": len(Places.find(plan.reads, plan.scheme)),
        "target": plan.scheme.target,
        "cell_size": plan.scheme.cell_size,
        "read_interval_s": float(np.median(steps)) if timed else None,
    }


def _results(survey: Survey, plan: _Plan, scores: Scores) -> Results:
    split, aliases = plan.split.name, Aliases(survey.reads, plan.options.show_addresses)
    details: dict[str, Any] = {"split": split, "survey": _describe(survey, plan)}
    results = Results(scores.rows("+".join(sorted(details["survey"]["origins"]))), details)
    skipped = {key.model: why for key, why in scores.skipped.items() if key[1:] == (split, "recorded")}
    if not results.ranking:
        reasons = " ".join(f"{model}: {why}" for model, why in skipped.items())
        raise UnsuitableSurveyError(f"No model could be tested. {reasons}")
    details["skipped"] = skipped
    details["notes"] = [aliases.hide_in(note) for note in plan.notes]
    details["twin_notes"] = [aliases.hide_in(note) for note in plan.twin_notes]
    details["model_notes"] = {row["model"]: scores.notes(row["model"], split) for row in results.ranking}
    details["advice"] = [
        (kind, aliases.hide_addresses(message))
        for kind, message in advise(survey, plan.scheme.target, aliases.name)
    ]
    details["show_addresses"] = plan.options.show_addresses
    details["by_length"] = scores.by_length()
    details |= scores.mistakes([row for row in results.rows if row["split"] == split])
    details["floors"] = describe_floors(plan.reads, survey.site, scores.main_marks(results.best), aliases)
    firsts = dict(zip(("recorded", "simulated"), plan.real[:1] + plan.twin[:1], strict=False))
    sides, visits = {}, len(plan.real[0].tests["recorded"].reads.sessions)
    for data, trial in firsts.items():
        held_out = trial.tests[data].reads  # of the twin's draws, the first: the rest revisit its very spots
        sides[data] = held_out.take(held_out.session < visits), trial.training.reads
    details["signals"] = compare_signals(sides, plan.scheme, aliases)
    return results


def run_benchmark(
    survey: SurveyOrPath,
    out: str | os.PathLike[str],
    options: Options | None = None,
    *,
    test: SurveyOrPath | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> Results:
    """Score the models, and write results.json, details.json and report.html in the folder `out`.

    With `test`, models learn from the whole survey and are scored on that one. A second run into the same
    folder trains only what has changed.
    """
    survey, out = _loaded(survey), Path(out)
    plan = _Plan(survey, None if test is None else _loaded(test).reads, options or Options())
    make_private_folder(out / "cells")
    fits = plan.fits()
    outcomes = run_cells([plan.cell(*fit) for fit in fits], out / "cells", scheduler, jobs)
    scores = Scores((*fit, outcome) for fit, outcome in zip(fits, outcomes, strict=True))
    results = _results(survey, plan, scores)
    results.save(out)
    write_report(out)
    return results
