"""`auto` trained on surveys with everyday flaws planted: `python -m benchmarks.flawed_surveys [--task NAME]`

Each is asked about held-out parts of the same training survey, without tracking.
"""

import logging
from dataclasses import replace

import click
import numpy as np
import pandas as pd

from benchmarks.auto_accuracy import heading, in_squares, row
from benchmarks.holdouts import held_sessions
from benchmarks.tasks import Task, task_folders, without_positions
from roomprint import Survey, train
from roomprint.dataset.windows import Windows

TASKS = ("minho-months", "tetam-walks")
CHANGED_SHARE, LATE_SHARE, LATE_S = 1 / 6, 1 / 3, 200 * 86400.0
SHORT_SHARE, SHORT_READS = 0.7, 8
DRAWS = 2


def some(values, share, rng):
    distinct = np.unique(values)
    return rng.permutation(distinct)[: max(1, round(share * len(distinct)))]


def among(reads, names):
    return np.isin([each.id for each in reads.transmitters], names)[reads.transmitter]


def extended_later(reads, rng):
    """Some rooms are surveyed months later. Gives their readings, and the transmitters that change."""
    late = np.isin(reads.room, some(reads.room, LATE_SHARE, rng))
    readings = late[reads.read_of_reading]
    reads = replace(reads, time=reads.time + LATE_S * late, heard_at=reads.heard_at + LATE_S * readings)
    return reads, readings, some([each.id for each in reads.transmitters], CHANGED_SHARE, rng)


def routers_came(reads, test, rng):
    reads, late, names = extended_later(reads, rng)
    return reads.keep_readings(late | ~among(reads, names)), test


def routers_went(reads, test, rng):
    reads, late, names = extended_later(reads, rng)
    return reads.keep_readings(~(late & among(reads, names))), test.keep_readings(~among(test, names))


def uneven_visits(reads, test, rng):
    short = np.isin(reads.session, some(reads.session, SHORT_SHARE, rng))
    return reads.take(~short | (reads.sequence < SHORT_READS)), test


def a_room_unplaced(reads, test, rng):
    unplaced = np.isin(reads.room, some(reads.room, 0, rng))
    return replace(reads, x=np.where(unplaced, np.nan, reads.x), y=np.where(unplaced, np.nan, reads.y)), test


def sound(reads, test, rng):
    return reads, test


FLAWS = (sound, routers_came, routers_went, uneven_visits, a_room_unplaced)


def wrong_rooms(survey, flaw):
    """In percent."""
    reads, wrong = survey.reads, []
    for fold, held in enumerate(held_sessions(reads, np.random.default_rng(0))[:, reads.session]):
        asked = reads.take(held & np.isin(reads.room, np.unique(reads.room[~held])))
        for draw in range(1 if flaw is sound else DRAWS):
            part, test = flaw(reads.take(~held), asked, np.random.default_rng([fold, draw]))
            model = train(Survey(part, survey.site))
            ends = np.flatnonzero((test.sequence % 20 == 9) | (np.diff(test.session, append=-1) != 0))
            wrong.append(pd.Series(model.predict(Windows(test, ends)).place != model.places.of(test)[ends]))
    return 100 * pd.concat(wrong).mean()


@click.command(help=__doc__)
@click.option("--task", "tasks", multiple=True, default=TASKS)
def main(tasks):
    logging.disable(logging.WARNING)
    heading("wrong rooms, without / with positions", *(each.__name__.replace("_", " ") for each in FLAWS))
    for folder in task_folders(tasks):
        survey = Task.load(folder).survey
        placed = Survey(in_squares(survey.reads), survey.site)
        surveys = without_positions(placed.reads), placed
        cells = (" / ".join(f"{wrong_rooms(each, flaw):.1f}" for each in surveys) for flaw in FLAWS)
        row(f"`{folder.name}`", *cells)


if __name__ == "__main__":
    main()
