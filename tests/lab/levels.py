"""The levels that a lab test's one session holds."""

from tests.lab.surveying import sessions


def stored(guest):
    (session,) = sessions(guest)
    return session


def levels(reads, start=0, end=float("inf")):
    found = {}
    for read in reads.records():
        for transmitter, dbm, time in read.readings:
            if start <= time <= end:
                found.setdefault(transmitter.id, set()).add(dbm)
    return found
