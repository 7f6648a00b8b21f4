"""How each publisher's files become reads and a site."""

import io
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import orjson
import pandas as pd

from roomprint.core.reads import Reads
from roomprint.dataset.importing.anchors import read_anchors
from roomprint.dataset.importing.formats import possible_reads, read_file
from roomprint.dataset.importing.options import ImportOptions
from roomprint.labeling.site import Anchor, FloorPlan, Site, Wall

type Files = Mapping[str, Path]

TETAM_CELL_M = 7.0
"""Cuts the hall, 20.7 m by 17.6 m, into three by three cells."""
FLAT_CELL_M = 2.5
UJI_ORIGIN = -7700.0, 4_864_700.0
"""Web Mercator metres, south-west of the campus. Subtracted, since seven digits swamp single precision."""


@dataclass(frozen=True)
class Converted:
    tables: list[tuple[Reads | None, int]]
    """Each with its count of impossible levels."""
    site: Site
    picture: bytes = b""
    """Of the site's plan."""


def _tetam_plan(files: Files) -> tuple[FloorPlan, bytes]:
    from PIL import Image

    scale = orjson.loads(files["cnf/tetam.par"].read_bytes())
    (y_origin, x_origin), metres = scale["origin"], scale["parity"]
    with Image.open(files["map/tetam.png"]) as published:
        upright = published.transpose(Image.Transpose.ROTATE_90)  # there, x runs down and y to the right
    upright.save(picture := io.BytesIO(), "PNG")
    edges = np.array([-x_origin, upright.width - x_origin, -y_origin, upright.height - y_origin]) * metres
    left, right, bottom, top = edges.round(3).tolist()
    return FloorPlan(Path("plan.png"), (left, right, bottom, top)), picture.getvalue()


def _tetam_session(name: str, readings: pd.DataFrame, sensors: Mapping[str, str]) -> tuple[Reads | None, int]:
    readings = readings.assign(session=name, transmitter=readings["transmitter"].map(sensors), radio="ble")
    kinds = dict.fromkeys(("session", "transmitter", "radio"), "category") | {"rssi": "float64"}
    return possible_reads(name, readings.astype(kinds), ImportOptions())


def _tetam(files: Files, parts: Collection[str]) -> Converted:
    """The beacon moves and the sensors listen. A link is alike both ways, so they count as transmitters."""
    dongles = orjson.loads(files["cnf/tetam.dev"].read_text().splitlines()[0].removeprefix("Dongles:"))
    sensors = {address: name for address, (_, _, name) in dongles.items()}
    columns = {0: "time", 1: "transmitter", 3: "rssi", 4: "x", 5: "y"}

    def parse(paths: list[Path], count: int) -> pd.DataFrame:
        text = io.BytesIO(b"\n".join(map(Path.read_bytes, paths)))
        cells = pd.read_csv(text, header=None, usecols=list(columns)[:count], dtype={1: object})
        return cells.rename(columns=columns)

    points: dict[tuple[str, ...], list[Path]] = {}
    tables = []
    for name, path in sorted(files.items()):
        if name.startswith("hst/") and "train" in parts:
            points.setdefault(tuple(path.stem.split("_")[1:3]), []).append(path)
        elif name.startswith("trk/") and "test" in parts:
            tables.append(
                _tetam_session(f"walk-{path.stem.removesuffix('_all_sensors')}", parse([path], 5), sensors)
            )
    for (x, y), paths in points.items():
        tables.append(
            _tetam_session(f"point-{x}-{y}", parse(paths, 3).assign(x=float(x), y=float(y)), sensors)
        )
    plan, picture = _tetam_plan(files)
    anchors = {name: Anchor(*position) for position, _, name in dongles.values()}
    return Converted(tables, Site("TETAM hall", TETAM_CELL_M, transmitters=anchors, plans=(plan,)), picture)


def _tables(files: Files, parts: Collection[str], **names: str) -> list[tuple[Reads | None, int]]:
    return [read_file(files[names[part]], ImportOptions()) for part in parts]


def _wut_flat(files: Files, parts: Collection[str]) -> Converted:
    tables = _tables(files, parts, train="calibration/calibration_df.csv", test="tests/test_robot_df.csv")
    anchors = {f"rssi_{name}": anchor for name, anchor in read_anchors(files["anchors.csv"]).items()}
    corners = pd.read_csv(files["layout.csv"]).itertuples(index=False, name=None)
    # The layout traces both faces of each inner wall, so each face gets half of a wall's loss.
    walls = tuple(Wall(start, end, Wall.loss_db / 2) for start, end in pairwise(corners))
    return Converted(tables, Site("WUT flat", FLAT_CELL_M, transmitters=anchors, walls=walls))


def _ujiindoorloc(files: Files, parts: Collection[str]) -> Converted:
    tables = [
        (
            reads
            and replace(reads, x=(reads.x - UJI_ORIGIN[0]).round(3), y=(reads.y - UJI_ORIGIN[1]).round(3)),
            dropped,
        )
        for reads, dropped in _tables(files, parts, train="trainingData.csv", test="validationData.csv")
    ]
    return Converted(tables, Site("UJIIndoorLoc"))


RECIPES: dict[str, Callable[[Files, Collection[str]], Converted]] = {
    "tetam": _tetam,
    "wut-flat": _wut_flat,
    "ujiindoorloc": _ujiindoorloc,
}
