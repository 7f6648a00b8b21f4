"""`auto` on held-out parts of the tasks' training surveys, for judging a change without the test answers.

`python -m benchmarks.holdouts [--task NAME]... [--rooms-only] [--harmed]`
"""

import logging
from dataclasses import replace

import click
import numpy as np
import pandas as pd

from benchmarks.auto_accuracy import (
    a_third_gone,
    calibration_error,
    eight_lower,
    errors,
    heading,
    in_squares,
    marked,
    row,
)
from benchmarks.tasks import Task, task_folders, without_positions
from roomprint import Survey, locate_replay, train
from roomprint.dataset.windows import DEFAULT_READS

FOLDS = 5
ENOUGH_REVISITS = 0.1
LONG_VISIT_READS = 100
MOST_VISITS = 500
MOVED_SHARE, MOVED_DB = 1 / 6, 12.0


def held_sessions(reads, rng):
    """[fold, session]. The hardest cut that the survey allows: by device, else by day, else by session."""

    def dealt(kind):
        groups = np.unique(kind, return_inverse=True)[1]
        folds = rng.permutation(groups.max() + 1)[groups] % FOLDS
        return np.unique(folds)[:, None] == folds

    first = reads.session_bounds[:-1]
    spots = pd.factorize(pd.Series(reads.labels(first)))[0]
    for kind in ([header.device or "" for header in reads.sessions], reads.time[first] // 86400):
        # A spot that only one device saw stays in, or whole buildings would go.
        folds = np.array([held & np.isin(spots, spots[~held]) for held in dealt(kind)])
        if folds.sum() > ENOUGH_REVISITS * len(first):
            return folds
    return dealt(first)


def questions(reads, rng):
    """Walks stay whole. A still visit is asked about as in the tasks, in sessions of its first few reads."""
    still = np.bincount(reads.session, reads.label_changes() & (reads.sequence > 0)) == 0
    chosen = rng.permutation(len(still)) < MOST_VISITS
    lengths = np.diff(reads.session_bounds)
    most = np.where(still, np.where(lengths > LONG_VISIT_READS, LONG_VISIT_READS, DEFAULT_READS), np.inf)
    return reads.take(chosen[reads.session] & (reads.sequence < most[reads.session]))


def some_moved(reads, rng):
    """In each session, other transmitters are off by other amounts."""
    shape = len(reads.sessions), len(reads.transmitters)
    shifts = rng.normal(0, MOVED_DB, shape) * (rng.random(shape) < MOVED_SHARE)
    dbm = reads.dbm + shifts[reads.session[reads.read_of_reading], reads.transmitter]
    return replace(reads, dbm=dbm.clip(-110, -26).astype(np.float32))


HARMS = {"a third gone": a_third_gone, "8 dB lower": eight_lower, "some moved": some_moved}


def answers(model, reads):
    """Those of a session's tenth read and later, or of its last."""
    late = (reads.sequence + 1 >= DEFAULT_READS) | (np.diff(reads.session, append=-1) != 0)
    truth = pd.DataFrame({"room": reads.room, "x": reads.x, "y": reads.y}).replace("", np.nan)
    return marked(list(locate_replay(model, reads)), truth.dropna(axis=1))[late]


def held_out(survey, harms):
    """For each harm, the marked answers of all folds."""
    reads, rng = survey.reads, np.random.default_rng(0)
    tables = {name: [] for name in harms}
    for fold, held in enumerate(held_sessions(reads, rng)[:, reads.session]):
        asked = held & np.isin(reads.room, np.unique(reads.room[~held]))
        if asked.any():
            model, test = train(Survey(reads.take(~held), survey.site)), questions(reads.take(asked), rng)
            for name, harm in harms.items():
                tables[name].append(answers(model, harm(test, np.random.default_rng(fold))))
    return {name: pd.concat(parts) for name, parts in tables.items()}


def confidence_cells(table):
    if "wrong" not in table:
        return "", ""
    given_to_truth = np.where(table.wrong, 1 - table.confidence, table.confidence)
    return f"{calibration_error(table):.3f}", f"{-np.log(given_to_truth.clip(1e-3)).mean():.3f}"


@click.command(help=__doc__)
@click.option("--task", "tasks", multiple=True)
@click.option("--rooms-only", is_flag=True, help="Take the positions away.")
@click.option("--harmed", is_flag=True, help="Also ask with transmitters gone, fainter or moved.")
def main(tasks, rooms_only, harmed):
    logging.disable(logging.WARNING)
    harms = {"as recorded": lambda reads, _: reads} | (HARMS if harmed else {})
    heading("task", "reads", "answers", "error", "calibration error", "log loss", "`unknown`")
    for folder in task_folders(tasks):
        survey = Task.load(folder).survey
        if rooms_only:
            survey = without_positions(in_squares(survey.reads))
        for name, table in held_out(survey, harms).items():
            unknown = f"{1 - table.known.mean():.1%}"
            row(f"`{folder.name}`", name, len(table), errors(table), *confidence_cells(table), unknown)


if __name__ == "__main__":
    main()
