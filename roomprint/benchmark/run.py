"""The benchmark: every model on a survey and on its twin, scored on what it has not seen."""

import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from roomprint.benchmark.advice import advise
from roomprint.benchmark.aliases import Aliases
from roomprint.benchmark.cells import run_cells
from roomprint.benchmark.floors import describe_floors
from roomprint.benchmark.options import Options
from roomprint.benchmark.plan import Plan
from roomprint.benchmark.report import REPORT_FILE, write_report
from roomprint.benchmark.results import Results
from roomprint.benchmark.scores import Scores
from roomprint.benchmark.signals import compare_signals
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.files import make_private_folder
from roomprint.dataset.places import Places
from roomprint.labeling.survey import AnySurvey, Survey, as_survey, check_outside


def _describe(survey: Survey, plan: Plan) -> dict[str, Any]:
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


def _results(survey: Survey, plan: Plan, scores: Scores) -> Results:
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
    details["twin_guesses_rooms"] = bool(plan.twin) and plan.twin_guesses_rooms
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
    survey: AnySurvey,
    out: str | os.PathLike[str],
    options: Options | None = None,
    *,
    test: AnySurvey | None = None,
    scheduler: str | None = None,
    jobs: int | None = None,
) -> Results:
    """Score the models, and write results.json, details.json and report.html in the folder `out`.

    With `test`, models learn from the whole survey and are scored on that one. A second run into the same
    folder trains only what has changed.
    """
    out = Path(out)
    for given in (survey, test):
        if isinstance(given, str | os.PathLike):
            check_outside(given, out / REPORT_FILE)
    survey = as_survey(survey)
    plan = Plan(survey, None if test is None else as_survey(test).reads, options or Options())
    make_private_folder(out / "cells")
    fits = plan.fits()
    outcomes = run_cells([plan.cell(*fit) for fit in fits], out / "cells", scheduler, jobs)
    scores = Scores((*fit, outcome) for fit, outcome in zip(fits, outcomes, strict=True))
    results = _results(survey, plan, scores)
    results.save(out)
    write_report(out)
    return results
