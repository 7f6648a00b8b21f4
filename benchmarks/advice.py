"""How often advice finds a planted fault, and how often it cries wolf: `python -m benchmarks.advice`"""

from collections import Counter
from dataclasses import replace

import numpy as np

from benchmarks.tasks import Task, task_folders
from roomprint.benchmark.advice import advise
from roomprint.dataset.twin.scenes import four_rooms
from roomprint.labeling.survey import Survey, load_survey

TRIES = 100
POWER_CUT_DB = 15


def found(survey: Survey) -> dict[str, str]:
    return dict(advise(survey, name=lambda each: f"<{each.id}>"))


def plant(survey: Survey, rng: np.random.Generator) -> dict[str, bool]:
    """Whether each kind of fault, planted once, is named."""
    reads = survey.reads
    session = rng.integers(len(reads.sessions))
    wrong = rng.choice(sorted(set(reads.room) - set(reads.room[reads.session == session])))
    transmitter = rng.choice(np.argsort(-np.bincount(reads.transmitter, 10 ** (reads.dbm / 40)))[:12])
    starts = np.sort(reads.time[np.diff(reads.session, prepend=-1) != 0])
    struck = (reads.transmitter == transmitter) & (
        reads.time[reads.read_of_reading] >= starts[len(starts) // 2]
    )
    name = f"<{reads.transmitters[transmitter].id}>"
    faults = {
        "mislabelled": (
            replace(reads, room=np.where(reads.session == session, wrong, reads.room)),
            f" {reads.sessions[session].id} is labelled",
        ),
        "misplaced": (
            replace(reads, x=np.where(reads.session == session, 10 * reads.x, reads.x)),
            f"Session {reads.sessions[session].id} at",
        ),
        "vanished": (reads.keep_readings(~struck), name),
        "moved": (replace(reads, dbm=reads.dbm - POWER_CUT_DB * struck.astype(np.float32)), name),
    }
    return {kind: mark in found(Survey(faulty)).get(kind, "") for kind, (faulty, mark) in faults.items()}


def report(title: str, surveys: list[Survey], rng: np.random.Generator) -> None:
    hits = Counter(kind for survey in surveys for kind, hit in plant(survey, rng).items() if hit)
    untouched = Counter(kind for survey in set(surveys) for kind in found(survey))
    alarms = ", ".join(f"`{kind}`" for kind in untouched) or "none"
    if len(set(surveys)) > 1:
        alarms = f"{untouched.total()} findings in {TRIES} flats"
    counts = " | ".join(str(hits[kind]) for kind in ("mislabelled", "misplaced", "vanished", "moved"))
    print(f"| {title} | {counts} | {alarms} |", flush=True)


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    for visits in (3, 9):
        flats = [four_rooms(rng, visits, reads=40) for _ in range(TRIES)]
        report(f"Simulated flats, {visits} visits a room", flats, rng)
    report("The emulated fixtures", [load_survey("fixtures/four-rooms")] * TRIES, rng)
    for title, folder in zip(("Minho", "Tetam"), task_folders(("minho-months", "tetam-walks")), strict=True):
        report(title, [Task.load(folder).survey] * TRIES, rng)
