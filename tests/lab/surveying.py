"""What the lab's tests of `collect` share."""

from roomprint.labeling.survey import iter_sessions

SURVEY = "/tmp/work/survey"
LEVELS = [-50, -60, -70]


def start_collect(guest, arguments, survey=SURVEY, **how):
    """Start `collect`, and wait until its first read is stored."""
    pid = guest.shell.start(f"exec collect --survey {survey} {arguments}", **how)
    guest.shell.wait_for_text(pid, "fresh read")
    return pid


def sessions(guest, survey=SURVEY):
    """The survey's sessions, oldest first. All of its files must open."""
    folder = guest.fetch(survey)
    opened = sorted(iter_sessions(folder), key=lambda session: session.time[0])
    assert len(opened) == len(list(folder.glob("sessions/[!.]*")))
    return opened


def levels_of(read):
    return {reading.transmitter.id: reading.dbm for reading in read.readings}


def check_walk(session, routers, steps, times):
    """Each reading is exactly the level that was set when it was heard, and each step shows."""
    matched = set()
    for read in session.records():
        for sender, dbm, heard in read.readings:
            router = routers.index(sender.id)
            # A reading from the very moment of a change may be of either level.
            last = max((n for n, (before, _) in enumerate(times) if before <= heard + 0.01), default=0)
            settled = heard > times[last][1] + 0.01
            assert dbm in [
                levels[router] for levels in steps[last if settled else max(0, last - 1) : last + 1]
            ]
            matched.add((last, router))
    assert matched >= {
        (step, router) for step, levels in enumerate(steps) for router, dbm in enumerate(levels) if dbm
    }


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
