"""Helpers for tests of files."""

import os
from contextlib import contextmanager

from roomprint.labeling.survey import load_survey


def content(reads):
    """All that a table holds, by session id, in a form that can be compared."""
    return {
        session.sessions[0].id: (
            vars(session.sessions[0]) | {"labels": None},
            [
                (
                    read.labels,
                    read.channels,
                    sorted((t, dbm, round(time, 3)) for t, dbm, time in read.readings),
                )
                for read in session.records()
            ],
        )
        for session in reads.by_session()
    }


def scans(survey):
    """Each read as (time, room, {transmitter: dBm}), in time order."""
    reads = load_survey(survey).reads.records()
    rows = [(read.time, read.labels.room, {t.id: dbm for t, dbm, _ in read.readings}) for read in reads]
    return sorted(rows, key=lambda row: row[0])


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@contextmanager
def untouched(folder):
    """Nothing is written there, not even a draft. Permissions would not show that to root."""
    paths = [folder, *folder.rglob("*")]
    for path in paths:
        os.utime(path, (10**9, 10**9))
    yield
    assert [path for path in paths if path.stat().st_mtime != 10**9] == []


def importer(cli, tmp_path):
    """A function that imports some text or bytes into its `survey`."""

    def run(data, *flags, name="table.csv", status=0):
        (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
        return cli("import", tmp_path / name, "--survey", run.survey, *flags, status=status).output

    run.survey = tmp_path / "survey"
    return run
