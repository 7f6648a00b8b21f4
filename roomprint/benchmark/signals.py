"""How the twin's signals compare with held-out ones, which is why their accuracies agree or do not."""

from typing import Any

import numpy as np

from roomprint.benchmark.advice.visits import find_visits, sum_by
from roomprint.benchmark.aliases import Aliases
from roomprint.core.reads import Floats, Reads
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import place_of_reads

TRANSMITTERS_SHOWN = 6
LEVEL_EDGES = np.arange(-111.5, 1, 2)
SWING_EDGES = np.arange(-20.5, 21)


def _swings(reads: Reads, scheme: Scheme) -> Floats:
    """[reading], its level less its transmitter's mean in that visit; where it was heard more than once."""
    place = place_of_reads(reads, scheme) + 1
    visit = (reads.session.astype(np.int64) * (place.max() + 1) + place)[reads.read_of_reading]
    pair = visit * len(reads.transmitters) + reads.transmitter
    _, member, count = np.unique(pair, return_inverse=True, return_counts=True)
    return (reads.dbm - (np.bincount(member, reads.dbm) / count)[member])[count[member] > 1]


def _change_between_visits(reads: Reads, scheme: Scheme) -> float | None:
    visits = find_visits(reads, scheme)
    steady, rooms = visits.share > 0.5, len(visits.place_names)
    level, count = np.where(steady, visits.dbm, 0), sum_by(visits.place, steady, rooms)
    mean = sum_by(visits.place, level, rooms) / np.maximum(count, 1)
    freedom = np.maximum(count - 1, 0).sum()
    return float(np.sqrt((((level - mean[visits.place]) * steady) ** 2).sum() / freedom)) if freedom else None


def _histogram(values: Floats, edges: Floats) -> list[float]:
    return (np.histogram(values, edges)[0] / max(1, len(values))).round(5).tolist()


def _summary(held_out: Reads, training: Reads, scheme: Scheme, ids: list[str]) -> dict[str, Any]:
    column = {each.id: index for index, each in enumerate(held_out.transmitters)}
    swings = _swings(held_out, scheme)
    return {
        "mean_dbm": float(held_out.dbm.mean()),
        "readings_per_read": len(held_out.dbm) / len(held_out),
        "within_visit_db": float(swings.std()) if len(swings) else None,
        "between_visits_db": _change_between_visits(Reads.concat([training, held_out]), scheme),
        "levels": _histogram(held_out.dbm, LEVEL_EDGES),
        "swings": _histogram(swings, SWING_EDGES),
        "transmitters": [
            _histogram(held_out.dbm[held_out.transmitter == column.get(each, -1)], LEVEL_EDGES)
            for each in ids
        ],
    }


def compare_signals(
    sides: dict[str, tuple[Reads, Reads]], scheme: Scheme, aliases: Aliases
) -> dict[str, Any]:
    """`sides` holds the held-out and the training reads of the `recorded` and the `simulated` data."""
    shown = aliases.commonest[:TRANSMITTERS_SHOWN]
    return {
        "names": [aliases.name(each) for each in shown],
        "level_edges": LEVEL_EDGES.tolist(),
        "swing_edges": SWING_EDGES.tolist(),
    } | {data: _summary(*parts, scheme, [each.id for each in shown]) for data, parts in sides.items()}
