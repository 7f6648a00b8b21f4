"""What other room-finding tools store: FIND3 dumps and whereami folders, both JSON lines."""

import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from roomprint.core.errors import RoomprintError
from roomprint.core.fields import MALFORMED, cause_of, require
from roomprint.core.text import check_storable
from roomprint.dataset.cell_text import tidy
from roomprint.dataset.importing.levels import to_dbm
from roomprint.dataset.importing.options import ImportOptions
from roomprint.dataset.importing.text_files import json_lines
from roomprint.dataset.importing.times import unix_seconds

log = logging.getLogger(__name__)

FIND3_RADIOS = {"wifi": "wifi", "bluetooth": "ble"}
WHEREAMI_STATE = "current.loc.txt"
HEARD = ("transmitter", "rssi", "radio", "ssid")

type Scan = tuple[dict[str, Any], list[tuple[str, float, str, str]]]
"""What holds for a whole line, and its readings as in `HEARD`."""


def _scans(path: Path, options: ImportOptions, parse: Callable[[Any], Scan], kind: str) -> Iterator[Scan]:
    torn = None
    for number, fields in json_lines(path, options.encoding):
        if torn:
            raise RoomprintError(f"{path}, line {torn}: not valid JSON. Mend or delete that line.")
        if fields is None:
            torn = number
            continue
        try:
            facts, heard = parse(fields)
            require(all(type(each[1]) in (int, float) for each in heard), "a level is not a number")
        except MALFORMED as error:
            raise RoomprintError(
                f"{path}, line {number} is not {kind}: {cause_of(error)}. Mend it, or name another --format."
            ) from error
        yield facts, heard
    if torn:
        log.warning("%s: leaving out line %d, which was cut short.", path, torn)


def _readings(path: Path, options: ImportOptions, parse: Callable[[Any], Scan], kind: str) -> pd.DataFrame:
    scans = [scan for scan in _scans(path, options, parse, kind) if scan[1]]
    if not scans:
        return pd.DataFrame()
    facts = pd.DataFrame([each for each, _ in scans])
    if "time" in facts:
        times = facts["time"].to_numpy(np.float64)
        facts["time"] = unix_seconds(
            str(path), times, lambda: pd.factorize(facts["device"])[0], options, "ms"
        )
    read = np.repeat(np.arange(len(scans)), [len(heard) for _, heard in scans])
    heard = pd.DataFrame([each for _, heard in scans for each in heard], columns=HEARD)
    heard["rssi"] = to_dbm(str(path), heard["rssi"].to_numpy(np.float64), options)
    readings = pd.concat([heard, facts.take(read).reset_index(drop=True)], axis=1)
    texts = dict.fromkeys(set(readings) - {"time", "rssi"}, "category")
    return readings.astype(texts).assign(read=read)


def _find3_scan(fields: Any) -> Scan:
    require(type(fields["t"]) in (int, float), "its time is not a number")
    facts = {
        "time": fields["t"],
        "device": tidy(str(fields.get("d") or "")),
        "room": tidy(str(fields.get("l") or "")),
    }
    return facts, [
        (tidy(address), level, FIND3_RADIOS[kind.lower()], "")
        for kind, levels in fields["s"].items()
        if kind.lower() in FIND3_RADIOS and levels
        for address, level in levels.items()
        if address.strip()
    ]


def find3_readings(path: Path, options: ImportOptions) -> pd.DataFrame:
    return _readings(path, options, _find3_scan, "a FIND3 fingerprint")


def whereami_files(folder: Path) -> list[Path]:
    files = sorted(
        file for file in folder.glob("[!.]*.[tT][xX][tT]") if file.name != WHEREAMI_STATE and file.is_file()
    )
    if not files:
        raise RoomprintError(
            f"{folder} is no whereami folder: it holds no ROOM.txt. Name the files to import."
        )
    return files


def whereami_readings(path: Path, options: ImportOptions) -> pd.DataFrame:
    check_storable(path.stem, "room")

    def scan(fields: Any) -> Scan:
        keys = (key.rpartition(" ") for key in fields)
        # Without location access macOS hides addresses, and the network's name is all there is.
        return {"room": tidy(path.stem)}, [
            (address or tidy(ssid), quality, "wifi", ssid)
            for (ssid, _, address), quality in zip(keys, fields.values(), strict=True)
            if (address or ssid.strip()) and quality is not None
        ]

    return _readings(path, options, scan, "a whereami scan")
