"""Telling whether a survey already has a session, and naming sessions so that it can be told."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import orjson

from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder, session_name
from roomprint.core.moments import id_stamp
from roomprint.core.reads import Reads, Texts
from roomprint.core.session_reader import load_session
from roomprint.core.text import folded
from roomprint.dataset.importing.options import ImportOptions
from roomprint.labeling.edit_log import Corrections, histories_of
from roomprint.labeling.survey import apply_edits

NAMING_READS = 10


def _made_up_id(reads: Reads, first: int, last: int, by_room: bool) -> str:
    """From the session's opening reads, not the file's name, so a renamed or grown copy is recognised."""
    header = reads.sessions[reads.session[first]]
    entries = slice(reads.offsets[first], reads.offsets[min(last, first + NAMING_READS)])
    ids = [reads.transmitters[code].id for code in reads.transmitter[entries].tolist()]
    heard = sorted(zip(reads.heard_at[entries].tolist(), ids, reads.dbm[entries].tolist(), strict=True))
    content = [header.device, heard, reads.room[first] if by_room and not header.real_times else None]
    digest = hashlib.sha256(orjson.dumps(content)).hexdigest()[:8]
    if not header.real_times:
        return f"scan{int(reads.time[first]) + 1:06}-{digest}"
    return f"{id_stamp(reads.time[first])}-{digest}"


def _bounds(reads: Reads) -> Iterator[tuple[int, int]]:
    return pairwise(reads.session_bounds.tolist())


def with_ids(reads: Reads, options: ImportOptions) -> Reads:
    """A room given by a flag is no part of an id, so that one file cannot come in as two rooms."""
    prefix, by_room = options.prefix, options.room is None
    headers = (
        header
        if header.id and not prefix
        else replace(header, id=prefix + (header.id or _made_up_id(reads, *bounds, by_room)))
        for header, bounds in zip(reads.sessions, _bounds(reads), strict=True)
    )
    return replace(reads, sessions=tuple(headers))


def _readings(session: Reads) -> tuple[list[str], bytes]:
    """In an order that does not depend on the order of a file's rows and columns."""
    ids, rank = np.unique(np.array([each.id for each in session.transmitters], object), return_inverse=True)
    table = np.array(
        [(session.heard_at * 1000).round(), rank[session.transmitter], (session.dbm * 100).round()]
    )
    return ids.tolist(), (table[:, np.lexsort(table)] + 0.0).tobytes()


def _same_names(ours: Texts, theirs: Texts) -> bool:
    """Import gives a room the spelling that the survey has now, which a rename may have changed."""
    differ = ours != theirs
    return all(folded(one) == folded(other) for one, other in zip(ours[differ], theirs[differ], strict=True))


def _same_labels(one: Reads, other: Reads) -> bool:
    if len(one) != len(other):
        return False
    ours, theirs = (np.column_stack([each.position, each.floor]) for each in (one, other))
    names = _same_names(one.room, other.room) and _same_names(one.region, other.region)
    return bool(names and np.isclose(ours, theirs, rtol=0, atol=1e-5, equal_nan=True).all())


def _check_same(source: str, new: Reads, holder: object, versions: Sequence[Reads]) -> None:
    name, readings = new.sessions[0].id, _readings(new)
    alike = [held for held in versions if len(new.dbm) == len(held.dbm) and readings == _readings(held)]
    if not alike:
        raise RoomprintError(
            f"{source} has a session {name!r}, and {holder} has one of that id with other readings. "
            "Nothing was imported. If they are different visits, import this file alone with --prefix; "
            "if one is a longer copy, import it into a new --survey."
        )
    if not any(_same_labels(new, held) for held in alike):
        raise RoomprintError(
            f"{source} has a session {name!r}, and {holder} has its readings with other labels or reads. "
            "Nothing was imported. Change labels with `roomprint label`, or use another --survey."
        )


def unseen(tables: Sequence[tuple[str, Reads]], folder: SurveyFolder) -> list[Reads]:
    """Without the sessions that the survey or an earlier table has. Others of a known id are refused.

    The survey has a session as it was recorded and after each edit, since an export may date from any time.
    """
    stored, histories = set(folder.session_names()), histories_of(folder.path)
    earlier: dict[str, tuple[str, Reads, tuple[int, int]]] = {}
    kept = []
    for source, reads in tables:
        new = np.ones(len(reads.sessions), bool)
        for index, (header, bounds) in enumerate(zip(reads.sessions, _bounds(reads), strict=True)):
            if header.id in earlier:
                holder, table, rows = earlier[header.id]
                versions = [table.take(np.arange(*rows))]
            elif stored and session_name(header.id) in stored:
                holder, recorded = str(folder.path), load_session(folder.session_file(header.id))
                history = histories.get(header.id, [Corrections()])
                versions = [apply_edits(recorded, each.edits) for each in history]
            else:
                earlier[header.id] = source, reads, bounds
                continue
            _check_same(source, reads.take(np.arange(*bounds)), holder, versions)
            new[index] = False
        if new.any():
            kept.append(reads if new.all() else reads.take(new[reads.session]))
    return kept
