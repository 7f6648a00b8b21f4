"""From a table of readings, which every format yields, to reads in sessions.

The table has the long table's columns: text is categorical, `time` is Unix seconds and `rssi` is dBm.
It needs `transmitter`, `rssi`, and `time` or `read`. Sessions that it does not name get the id "".
"""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from roomprint.core.addresses import normal_id
from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_TRANSMITTERS
from roomprint.core.moments import PLAUSIBLE_UNIX_SECONDS
from roomprint.core.reads import LABEL_COLUMNS, Ints, Reads, Texts
from roomprint.core.records import Radio, SessionHeader, Transmitter
from roomprint.dataset.importing.grouping import (
    VISIT_GAP_S,
    changes,
    clock_restarts,
    combined,
    comes_back,
    distinct_reads,
    infer_visits,
    read_starts,
    sort_order,
)
from roomprint.dataset.importing.table import recode

MADE_UP_STEP_MS = 1000
RADIOS: dict[str, Radio] = {"wifi": "wifi", "wi-fi": "wifi", "ble": "ble", "bluetooth": "ble"}
WIFI_MHZ = 700, 72_000
NO = ("false", "no", "0")


class _Columns:
    def __init__(self, readings: pd.DataFrame) -> None:
        self.readings = readings
        self._arrays: dict[Any, Any] = {name: column.array for name, column in readings.items()}

    def values(self, name: str) -> Any:
        """Numbers, or the codes of text; None if there is no such column."""
        if (column := self._arrays.get(name)) is None:
            return None
        return column.codes if isinstance(column, pd.Categorical) else np.asarray(column)

    def key(self, *names: str) -> Ints:
        return combined(len(self.readings), *map(self.values, names))

    def texts(self, name: str, rows: Ints) -> Texts:
        if name not in self.readings:
            return np.full(len(rows), "", object)
        return np.asarray(self._arrays[name].categories, object)[self.values(name)[rows]]

    def numbers(self, name: str, rows: Ints) -> Any:
        return self.values(name)[rows] if name in self.readings else np.full(len(rows), np.nan)


def _sessions(columns: _Columns, time_ms: Ints, read: Ints | None) -> Ints:
    readings = columns.readings
    if "session" in readings:
        return columns.key("session", "device")
    if "time" in readings:
        position = readings[["x", "y"]].to_numpy() if "x" in readings else None
        return infer_visits(time_ms, columns.key("device"), columns.key("room", "floor", "restart"), position)
    # Without a clock, only a shared label says that two rows belong together.
    rows = np.arange(len(readings))
    labelled = (columns.texts("room", rows) != "") | (columns.texts("region", rows) != "")
    alone = np.where(labelled | ~np.isnan(columns.numbers("x", rows)), -1, read if read is not None else -1)
    return combined(len(readings), columns.key("device", "room", "region", "floor", "x", "y"), alone)


def _with_restarts(columns: _Columns, heard_ms: Ints | None) -> _Columns:
    """A relative clock may start again at each place of a table, which `restart` then tells apart."""
    if heard_ms is None or "session" in columns.readings or heard_ms[0] >= PLAUSIBLE_UNIX_SECONDS[0] * 1000:
        return columns
    restart = clock_restarts(heard_ms, columns.key("device", *LABEL_COLUMNS))
    return columns if restart is None else _Columns(columns.readings.assign(restart=restart))


def _given_reads(columns: _Columns, transmitter: Ints, heard_ms: Ints | None) -> Ints:
    """[reading], its read. With times, the position may change within one, as on a walk."""
    scanner = "session", "device", "restart"
    read = columns.key(*scanner, *(LABEL_COLUMNS if heard_ms is None else ("room", "region")), "read")
    return distinct_reads(read, columns.key(*scanner), transmitter, heard_ms) if comes_back(read) else read


def _read_times(source: str, read: Ints, heard_ms: Ints | None) -> Ints:
    """[reading], when its read was complete."""
    if heard_ms is None:
        return read * MADE_UP_STEP_MS
    newest = np.full(read.max() + 1, heard_ms.min())
    np.maximum.at(newest, read, heard_ms)
    if (newest[read] - heard_ms).max() > VISIT_GAP_S * 1000:
        raise RoomprintError(
            f"{source}: readings more than {VISIT_GAP_S // 60} minutes apart have the same read number. "
            "Add a session column, or leave the numbers out with --ignore."
        )
    return newest[read]


def _headers(columns: _Columns, rows: Ints, interval: float) -> tuple[SessionHeader, ...]:
    timed, named = "time" in columns.readings, "session" in columns.readings
    names = ("session", "device", "origin", "backend", "real_times", "real_visit")
    ids, devices, *others = (columns.texts(name, rows).tolist() for name in names)
    uses = Counter(ids)
    intervals = np.nan_to_num(columns.numbers("session_interval", rows), nan=interval).tolist()
    return tuple(
        SessionHeader(
            f"{name}/{device}" if name and device and uses[name] > 1 else name,
            origin or "imported",
            device=device or None,
            backend=backend or None,
            interval=tick,
            real_times=timed and real_times.lower() not in NO,
            real_visit=(timed or named) and real_visit.lower() not in NO,
        )
        for name, device, tick, origin, backend, real_times, real_visit in zip(
            ids, devices, intervals, *others, strict=True
        )
    )


def _transmitters(source: str, columns: _Columns) -> tuple[Ints, tuple[Transmitter, ...]]:
    ids = recode(columns.readings["transmitter"].array, normal_id)
    codes, used = pd.factorize(ids.codes)
    if len(used) > MAX_TRANSMITTERS:
        raise RoomprintError(
            f"{source} names {len(used)} transmitters, and the limit is {MAX_TRANSMITTERS}. "
            "Check the transmitter column, or leave out passing devices."
        )
    last = np.zeros(len(used), np.int64)
    last[codes] = np.arange(len(codes))
    radios, names = columns.texts("radio", last), columns.texts("ssid", last)
    return codes.astype(np.int32), tuple(
        Transmitter(
            id_,
            RADIOS.get(radio.lower()),
            int(mhz) if WIFI_MHZ[0] <= mhz <= WIFI_MHZ[1] else None,
            name or None,
        )
        for id_, radio, mhz, name in zip(
            ids.categories[used].tolist(), radios, columns.numbers("mhz", last).tolist(), names, strict=True
        )
    )


def _channels(text: str) -> tuple[int, ...] | None:
    return tuple(map(int, text.replace("none", "").split())) if text else None


def to_reads(source: str, readings: pd.DataFrame, interval: float) -> Reads:
    columns = _Columns(readings)
    transmitter, transmitters = _transmitters(source, columns)
    heard_ms = (columns.values("time") * 1000).round().astype(np.int64) if "time" in readings else None
    columns = _with_restarts(columns, heard_ms)
    if heard_ms is None or "read" in readings:
        read = _given_reads(columns, transmitter, heard_ms)
        session = _sessions(columns, time_ms := _read_times(source, read, heard_ms), read)
        if heard_ms is not None and "session" not in readings:
            # A jump in position may have parted a read, and each part ends at a time of its own.
            time_ms = _read_times(source, combined(len(read), session, read), heard_ms)
        order = sort_order(session, time_ms, read)
        begins = changes(read[order]) | changes(session[order])
    else:
        session = _sessions(columns, heard_ms, None)
        order = sort_order(session, heard_ms)
        cut = changes(session[order])
        for name in {"room", "region"} & set(readings):
            cut |= changes(columns.values(name)[order])
        begins = read_starts(heard_ms[order], cut, interval)
    offsets = np.append(np.flatnonzero(begins), len(begins))
    last = offsets[1:] - 1 if isinstance(order, slice) else order[offsets[1:] - 1]
    if heard_ms is None:
        heard_at = (np.cumsum(begins) - 1) * (MADE_UP_STEP_MS / 1000)
    else:
        heard_at = heard_ms[order] / 1000
    session = session[last].astype(np.int32)
    firsts = np.flatnonzero(changes(session))
    coverage, channel_texts = pd.factorize(columns.texts("scanned_mhz", last))
    return Reads(
        sessions=_headers(columns, last[firsts], interval),
        transmitters=transmitters,
        channel_sets=tuple(map(_channels, channel_texts)),
        session=session,
        sequence=np.arange(len(last)) - firsts[session],
        time=np.maximum.reduceat(heard_at, offsets[:-1]),
        coverage=coverage.astype(np.int32),
        room=columns.texts("room", last),
        region=columns.texts("region", last),
        x=columns.numbers("x", last),
        y=columns.numbers("y", last),
        floor=columns.numbers("floor", last),
        offsets=offsets,
        transmitter=transmitter[order],
        dbm=columns.values("rssi")[order].astype(np.float32),
        heard_at=heard_at,
    )
