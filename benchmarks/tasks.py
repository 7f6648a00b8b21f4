"""The public recordings, laid out as tasks. ROOMPRINT_DATA names their folder."""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from roomprint.core.reads import Reads
from roomprint.dataset.importing.importer import import_files
from roomprint.labeling.survey import Survey, load_survey

CLOCK_SLACK_S = 0.002


def task_folders(names=()):
    if "ROOMPRINT_DATA" not in os.environ:
        raise SystemExit("Set ROOMPRINT_DATA to the folder of public recordings.")
    folder = Path(os.environ["ROOMPRINT_DATA"]) / "tasks"
    return [folder / name for name in names] or sorted(folder.iterdir())


def without_positions(reads):
    """A survey of these reads as `collect --room` would give it: room labels, and no site."""
    nowhere = np.full(len(reads), np.nan)
    return Survey(replace(reads, x=nowhere, y=nowhere, floor=nowhere))


def last_reads(reads, moments):
    """For each session and time in the frame, the last read up to then, or -1."""
    table = pd.DataFrame({"time": reads.time - CLOCK_SLACK_S, "read": np.arange(len(reads))})
    table["session"] = pd.Series([header.id for header in reads.sessions])[reads.session].to_numpy()
    wanted = moments[["session", "time"]].reset_index(drop=True).sort_values("time").reset_index()
    found = pd.merge_asof(wanted, table.sort_values("time"), on="time", by="session")
    return found.sort_values("index").read.fillna(-1).to_numpy(int)


@dataclass
class Task:
    name: str
    survey: Survey
    test: Reads
    truth: pd.DataFrame

    @classmethod
    def load(cls, folder):
        known = folder / "transmitters.csv"
        with tempfile.TemporaryDirectory() as scratch:
            train, test = Path(scratch, "train"), Path(scratch, "test")
            import_files([folder / "train.csv.gz"], train, transmitters=known if known.exists() else None)
            import_files([folder / "test.csv.gz"], test)
            return cls(
                folder.name, load_survey(train), load_survey(test).reads, pd.read_csv(folder / "truth.csv.gz")
            )

    def labelled_test(self):
        """The test reads, each with the room and position of the answers around it."""
        test, truth = self.test, dict(list(self.truth.groupby("session")))
        room, x, y = test.room.copy(), test.x.copy(), test.y.copy()
        for number, header in enumerate(test.sessions):
            rows, answers = np.flatnonzero(test.session == number), truth[header.id]
            times = test.time[rows]
            x[rows], y[rows] = (np.interp(times, answers.time, answers[axis]) for axis in "xy")
            room[rows] = answers.room.to_numpy()[
                np.abs(times[:, None] - answers.time.to_numpy()).argmin(axis=1)
            ]
        return replace(test, room=room, x=x, y=y)
