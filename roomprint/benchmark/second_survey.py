"""The split that trains on one survey and tests on another."""

import numpy as np

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Bools, Reads
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import Fold, Split, markable, place_of_reads

UNMISTAKABLE_READINGS = 200


def _signatures(reads: Reads) -> list[tuple[float, ...]]:
    """[session], what it keeps under any id or labels: its size and levels, and if it is short its time."""
    session, levels = reads.session[reads.read_of_reading], reads.dbm.astype(np.float64)
    size = np.bincount(session)
    start = reads.time[np.diff(reads.session, prepend=-1) != 0] * (size < UNMISTAKABLE_READINGS)
    table = np.column_stack([size, start, np.bincount(session, levels), np.bincount(session, levels**2)])
    return list(map(tuple, table.round(2).tolist()))


def without_copies(test: Reads, training: Reads) -> tuple[Reads, int]:
    """The test sessions that are not also training ones, and how many were."""
    taught = set(_signatures(training))
    copy: Bools = np.array([each in taught for each in _signatures(test)])
    if copy.all():
        raise UnsuitableSurveyError(
            "Every session of the test survey is also in the training survey. Test on other visits, "
            "or leave --test out."
        )
    return test.take(~copy[test.session]), int(copy.sum())


def split_against(training: Reads, test: Reads, scheme: Scheme) -> Split:
    both = Reads.concat([training, test])
    held_out, place = np.arange(len(both)) >= len(training), place_of_reads(both, scheme)
    scored = markable(place, scheme, ~held_out) & held_out
    if not scored.any():
        label = "a position" if scheme.cell_size else f"a {scheme.target} that the training survey has"
        raise UnsuitableSurveyError(f"No read of the test survey is labelled with {label}. Check its labels.")
    strangers = len(np.unique(place[held_out & ~scored & (place >= 0)]))
    note = f"Not scored: test {scheme.target}s that the training survey lacks ({strangers})."
    return Split("test", (Fold(both, ~held_out, held_out, scored),), (note,) if strangers else ())
