"""The figures of docs/auto.md: `python -m benchmarks.auto_accuracy [PART...] [--task NAME]...`"""

import logging
import time
from dataclasses import replace
from functools import cache, partial

import click
import numpy as np
import pandas as pd

from benchmarks.tasks import Task, last_reads, task_folders, without_positions
from roomprint import Survey, locate_replay, train
from roomprint.core.reads import Reads
from roomprint.core.records import Transmitter
from roomprint.dataset.twin.paper import PaperLayout
from roomprint.dataset.windows import Windows, make_windows
from roomprint.labeling.site import Site
from roomprint.locate.estimate import estimates_of
from roomprint.models.base import Settings

MOST_QUESTIONS = 1000
STILL_VISITS = 80
ROOM_SIDE_M, HOME_M, ZONE_SIDE_M = 3.0, 20.0, 25.0
load = cache(Task.load)


@cache
def trained(folder, name):
    began = time.perf_counter()
    return train(load(folder).survey, name), time.perf_counter() - began


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def marked(estimates, truth):
    """The estimates, with whether each room is wrong and how far off each position is."""
    table = pd.DataFrame(estimates)
    if "room" in truth:
        table["wrong"] = 100.0 * (table.room.to_numpy() != truth.room.to_numpy())
    if "x" in truth:
        table["metres"] = np.hypot(*(table[["x", "y"]].to_numpy() - truth[["x", "y"]].to_numpy()).T)
    return table


def untracked(model, reads, truth):
    ends = last_reads(reads, truth)
    return marked(estimates_of(model, Windows(reads, ends[ends >= 0])), truth[ends >= 0])


def tracked(model, reads, truth):
    ends, estimates = last_reads(reads, truth), list(locate_replay(model, reads))
    return marked([estimates[read] for read in ends[ends >= 0]], truth[ends >= 0])


def errors(table):
    parts = (("wrong", "{:.1f}%"), ("metres", "{:.2f} m"))
    return ", ".join(form.format(table[column].mean()) for column, form in parts if column in table)


def calibration_error(table):
    gap = (table.confidence - 1 + table.wrong / 100).groupby((10 * table.confidence).clip(upper=9) // 1).sum()
    return gap.abs().sum() / len(table)


def accuracy(folders):
    heading(
        "task", "`auto`", "untracked", "`knn`", "`forest`", "calibration error", "false `unknown`", "training"
    )
    for folder in folders:
        task, (model, seconds) = load(folder), trained(folder, "auto")
        ours = tracked(model, task.test, task.truth)
        others = (
            untracked(trained(folder, name)[0], task.test, task.truth) for name in ("auto", "knn", "forest")
        )
        calibration = f"{calibration_error(ours):.3f}" if "wrong" in ours else ""
        unknown = f"{1 - ours.known.mean():.1%}"
        row(f"`{task.name}`", errors(ours), *map(errors, others), calibration, unknown, f"{seconds:.0f} s")


def square_names(reads, x, y, floor):
    side = ROOM_SIDE_M if np.ptp(reads.position) < HOME_M else ZONE_SIDE_M
    return np.array(
        [f"{each}" for each in np.nan_to_num(np.column_stack([x // side, y // side, floor]))], object
    )


def in_squares(reads):
    """Where the reads name no rooms, squares stand in for them."""
    return reads if reads.room[0] else replace(reads, room=square_names(reads, reads.x, reads.y, reads.floor))


def rooms_only(folders):
    """As `collect --room` surveys: no positions."""
    heading("without positions", "rooms", "`auto`", "untracked", "`knn`", "`forest`", "calibration error")
    for folder in folders:
        task = load(folder)
        reads, truth = in_squares(task.survey.reads), task.truth.copy()
        if "x" not in truth:
            continue
        if "room" not in truth:
            truth["room"] = square_names(reads, truth.x, truth.y, truth.get("floor", 0 * truth.x))
        survey = without_positions(reads)
        truth = truth.loc[truth.room.isin(reads.room), ["session", "time", "room"]]
        models = [train(survey, name) for name in ("auto", "knn", "forest")]
        ours = tracked(models[0], task.test, truth)
        others = (errors(untracked(model, task.test, truth)) for model in models)
        row(f"`{task.name}`", len(models[0].places), errors(ours), *others, f"{calibration_error(ours):.3f}")


def a_third_gone(reads, rng):
    gone = rng.permutation(len(reads.transmitters)) < len(reads.transmitters) / 3
    return reads.keep_readings(~gone[reads.transmitter])


def new_ones(reads, rng):
    """A third of the transmitters each gain a louder companion that the survey never heard."""
    count = len(reads.transmitters)
    copies = 1 + (rng.permutation(count) < count / 3)[reads.transmitter]
    entries = np.repeat(np.arange(len(copies)), copies)
    new = np.diff(entries, prepend=-1) == 0
    return replace(
        reads,
        transmitters=reads.transmitters + tuple(Transmitter(f"new-{number}") for number in range(count)),
        transmitter=reads.transmitter[entries] + count * new,
        dbm=np.minimum(reads.dbm[entries] + np.float32(3) * new, -1),
        heard_at=reads.heard_at[entries],
        offsets=np.concatenate([[0], np.cumsum(copies)])[reads.offsets],
    )


def eight_lower(reads, rng):
    return replace(reads, dbm=reads.dbm - 8)


def named(reads, device):
    return replace(
        reads, sessions=tuple(replace(each, device=each.device or device) for each in reads.sessions)
    )


def robustness(folders):
    heading("rise in error, `auto` / `forest`", "a third gone", "new ones", "8 dB lower", "and named")
    for folder in folders:
        task, cells = load(folder), []
        truth = task.truth.iloc[:: 1 + len(task.truth) // MOST_QUESTIONS]
        measure, form = ("wrong", "{:+.1f}") if "room" in truth else ("metres", "{:+.2f}")
        models = [
            partial(tracked, trained(folder, "auto")[0]),
            partial(untracked, trained(folder, "forest")[0]),
        ]
        before = np.array([model(task.test, truth)[measure].mean() for model in models])
        for harm, draws in ((a_third_gone, 3), (new_ones, 1), (eight_lower, 1)):
            harmed = [harm(task.test, np.random.default_rng(seed)) for seed in range(draws)]
            after = [np.mean([model(each, truth)[measure].mean() for each in harmed]) for model in models]
            cells.append(" / ".join(map(form.format, after - before)))
        model = train(Survey(named(task.survey.reads, "surveyor"), task.survey.site))
        visitor = tracked(model, named(eight_lower(task.test, None), "visitor"), truth)
        cells.append(form.format(visitor[measure].mean() - before[0]))
        row(f"`{task.name}`, {'points' if 'room' in truth else 'metres'}", *cells)


def outside(folders):
    """Leave out each end of the site in turn, and ask about it from the survey's own reads."""
    heading("area left out", "`unknown` there", "in its far half")
    for folder in folders:
        survey, flagged = load(folder).survey, []
        reads = survey.reads
        along = reads.x if np.isfinite(reads.x).all() else np.unique(reads.room, return_inverse=True)[1]
        for towards in (along, -along):
            edge, far = np.quantile(towards, [2 / 3, 5 / 6])
            model = train(Survey(reads.take(towards <= edge), survey.site))
            windows = make_windows(reads, stride=model.reads)
            windows = windows.take(towards[windows.ends] > edge)
            windows = windows.take(slice(None, None, 1 + len(windows) // MOST_QUESTIONS))
            flagged.append(np.array([~model.predict(windows).known, towards[windows.ends] >= far]))
        unknown, beyond = np.hstack(flagged)
        row(f"`{folder.name}`", f"{unknown.mean():.0%}", f"{unknown[beyond].mean():.0%}")


def one_after_another(first, second):
    """One session in which the device is in the first visit's spot, and at the next read in the second's."""
    shift = first.time[-1] + np.median(np.diff(first.time)) - second.time[0]
    later = replace(
        second,
        sessions=first.sessions,
        time=second.time + shift,
        heard_at=second.heard_at + shift,
        sequence=second.sequence - second.sequence[0] + first.sequence[-1] + 1,
    )
    return Reads.concat([first, later])


def tracking(folders):
    """On held-out still visits of the training part: every other one trains, and the rest are replayed."""
    heading("task", "false switches a minute", "untracked", "delay after a change", "untracked")
    for folder in folders:
        survey = load(folder).survey
        reads = survey.reads
        if not reads.room[0] or len(reads) < 20 * len(reads.sessions):
            continue
        by_room = np.argsort(
            reads.room[np.searchsorted(reads.session, np.arange(len(reads.sessions)))], kind="stable"
        )
        held = np.isin(reads.session, by_room[1::2])
        model = train(Survey(reads.take(~held), survey.site))
        visits = list(reads.take(held & (reads.sequence < STILL_VISITS)).by_session())
        order = np.random.default_rng(0).permutation(len(visits))
        pairs = [(visits[one], visits[other]) for one, other in zip(order, np.roll(order, 1), strict=True)]
        switches, delays = {True: [], False: []}, {True: [], False: []}
        for first, second in pairs:
            joined, cut = one_after_another(first, second), len(first)
            rooms = {
                on: np.array([each.room for each in locate_replay(model, joined, on)]) for on in switches
            }
            for on, room in rooms.items():
                minutes = (joined.time[cut - 1] - joined.time[model.reads - 1]) / 60
                switches[on].append(
                    (room[model.reads : cut] != room[model.reads - 1 : cut - 1]).sum() / minutes
                )
                if all(each[-1] == second.room[0] != each[cut - 1] for each in rooms.values()):
                    delays[on].append(
                        joined.time[cut + (room[cut:] == room[-1]).argmax()] - joined.time[cut - 1]
                    )
        rates, waits = (f"{np.mean(each):.2f}" for each in switches.values()), map(np.mean, delays.values())
        row(f"`{folder.name}`", *rates, *(f"{wait:.1f} s" for wait in waits))


def paper(_):
    heading("known to the model", "new points, mean of 5 layouts", "lowest", "highest")
    scores = {"cell outlines and AP positions": [], "labels and positions alone": []}
    for seed in range(5):
        rng = np.random.default_rng(seed)
        layout = PaperLayout.random(rng)
        survey, test = (
            layout.survey(rng),
            layout.survey(rng, layout.new_points(rng, 10), realisations=1).reads,
        )
        windows = make_windows(test, 20, 20)
        for found, site in zip(scores.values(), (survey.site, Site()), strict=True):
            model = train(Survey(survey.reads, site), settings=Settings(reads=20))
            found.append((model.predict(windows).place == model.places.of(test)[windows.ends]).mean())
    for known, found in scores.items():
        row(known, *(f"{each(found):.1%}" for each in (np.mean, min, max)))


PARTS = {part.__name__: part for part in (accuracy, rooms_only, robustness, outside, tracking, paper)}


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--task", "tasks", multiple=True)
def main(parts, tasks):
    logging.disable(logging.WARNING)
    for part in parts or PARTS:
        PARTS[part](task_folders(tasks) if part != "paper" else None)


if __name__ == "__main__":
    main()
