"""Importing files into a survey."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import SessionHeader, Transmitter, is_possible_level
from roomprint.dataset.importing.grouping import read_starts
from roomprint.labeling.site import Anchor
from roomprint.labeling.site_file import add_transmitters


def import_files(
    files: Iterable[Path], survey: str | os.PathLike[str], transmitters: Path | None = None
) -> int:
    folder, count = SurveyFolder(survey), 0
    for file in files:
        t = pd.read_csv(
            file, dtype=dict.fromkeys(("session", "transmitter", "room", "region", "device"), str)
        )
        t = t[is_possible_level(t["rssi"])].sort_values(["session", "time"], kind="stable")
        t = t.reindex(
            columns=["session", "time", "transmitter", "rssi", "room", "region", "x", "y", "floor", "device"]
        )
        session, ids = pd.factorize(t["session"])
        transmitter, names = pd.factorize(t["transmitter"])
        room, region, device = (
            t[key].astype(object).fillna("").to_numpy(object) for key in ("room", "region", "device")
        )
        ms = (t["time"].to_numpy() * 1000).round().astype(np.int64)
        first = np.diff(session, prepend=-1) != 0
        cut = first | (room != np.roll(room, 1)) | (region != np.roll(region, 1))
        offsets = np.append(np.flatnonzero(read_starts(ms, cut, 0.4)), len(t))
        last = offsets[1:] - 1
        reads = Reads(
            tuple(
                SessionHeader(i, "imported", device=d or None)
                for i, d in zip(ids, device[first], strict=True)
            ),
            tuple(map(Transmitter, names)),
            (None,),
            session[last],
            np.arange(len(last)),
            ms[last] / 1000,
            np.zeros(len(last), np.int32),
            room[last],
            region[last],
            t["x"].to_numpy(float)[last],
            t["y"].to_numpy(float)[last],
            t["floor"].to_numpy(float)[last],
            offsets,
            transmitter,
            t["rssi"].to_numpy(np.float32),
            ms / 1000,
        )
        count += len(folder.add(reads))
    if transmitters:
        rows = pd.read_csv(transmitters).to_dict("records")
        add_transmitters(folder.site_file, {row.pop("transmitter"): Anchor(**row) for row in rows})
    return count
