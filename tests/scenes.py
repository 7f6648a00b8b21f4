"""Small made-up surveys for tests."""

from dataclasses import replace

import numpy as np

from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter

ROOMS = {"C1": (2, 2), "C2": (8, 2), "C3": (2, 8), "C4": (8, 8)}
ROUTERS = {"ap0": (0, 0), "ap1": (10, 1), "ap2": (4, 10), "ap3": (11, 9)}
MORE_ROUTERS = ROUTERS | {"ap4": (5, -1), "ap5": (-1, 6), "ap6": (11, 4), "ap7": (5, 5), "ap8": (0, 11)}
CLOSE_ROOMS = {"C1": (3, 3), "C2": (5.5, 3), "C3": (3, 5.5), "C4": (5.5, 5.5)}


def small_home(visits=3, reads=30, seed=0, missing=0.0, positions=True, rooms=ROOMS, routers=ROUTERS):
    """Still visits near the middle of each room, with path loss, visit offsets and noise."""
    rng = np.random.default_rng(seed)
    spots = np.array(list(routers.values()))
    sessions = []
    for visit in range(visits):
        for room, centre in rooms.items():
            at = centre + rng.uniform(-1, 1, 2)
            mean = (
                -40 - 30 * np.log10(np.linalg.norm(spots - at, axis=1) + 1) + rng.normal(0, 1.5, len(spots))
            )
            start = 1.7e9 + 1000 * len(sessions)
            records = [
                Read(
                    tuple(
                        Reading(Transmitter(name), float(round(dbm)), start + 0.4 * tick)
                        for name, dbm in zip(routers, mean + rng.normal(0, 2, len(spots)), strict=True)
                        if rng.random() >= missing
                    )
                )
                for tick in range(reads)
            ]
            labels = Labels(room, None, *at.round(2).tolist()) if positions else Labels(room)
            sessions.append(
                Reads.from_records(SessionHeader(f"{room}-{seed}-{visit}", "simulated", labels), records)
            )
    return Reads.concat(sessions)


def walk(points, seed=0, interval=0.4, noise=2.0, routers=ROUTERS):
    rng = np.random.default_rng(seed)
    distance = np.linalg.norm(np.array(points)[:, None] - np.array(list(routers.values())), axis=2)
    levels = (-40 - 30 * np.log10(distance + 1) + rng.normal(0, noise, distance.shape)).round().tolist()
    senders = list(map(Transmitter, routers))
    reads = [
        Read(tuple(Reading(*each, 1.8e9 + tick * interval) for each in zip(senders, row, strict=True)))
        for tick, row in enumerate(levels)
    ]
    return Reads.from_records(SessionHeader("walk", "simulated"), reads)


def recorded_by(reads, device):
    return replace(reads, sessions=tuple(replace(header, device=device) for header in reads.sessions))


def with_spikes(reads):
    struck = np.random.default_rng(0).random(len(reads.dbm)) < 0.02
    return replace(reads, dbm=np.where(struck, np.float32(-14), reads.dbm))


def with_guest_networks(reads, count, drift_db):
    """The first router also sends this many more networks, and all of them drift together between visits."""
    rng, known = np.random.default_rng(len(reads)), len(reads.transmitters)
    copies = np.where(reads.transmitter == 0, 1 + count, 1)
    entries, starts = np.repeat(np.arange(len(copies)), copies), np.append(0, np.cumsum(copies))
    copy = np.arange(len(entries)) - starts[entries]
    drift = rng.normal(0, drift_db, len(reads.sessions))[reads.session[reads.read_of_reading]]
    dbm = (reads.dbm + drift * (copies > 1))[entries] + rng.normal(0, 1, len(entries))
    return replace(
        reads,
        transmitters=(*reads.transmitters, *(Transmitter(f"guest{number}") for number in range(count))),
        transmitter=np.where(copy, known - 1 + copy, reads.transmitter[entries]),
        dbm=dbm.round().astype(np.float32),
        heard_at=reads.heard_at[entries],
        offsets=starts[reads.offsets],
    )
