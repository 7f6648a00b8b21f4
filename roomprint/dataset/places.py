"""The classes that models tell apart: rooms, regions, or grid cells where reads have only positions."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Floats, Ints, Reads, factorize, gather
from roomprint.core.records import Labels
from roomprint.labeling.site import Site

Target = Literal["room", "region"]

MAX_AUTOMATIC_CELLS = 300
SMALLEST_CELL_M = 1.0
MAX_LANDMARKS = 12


def _cells(reads: Reads, size: float) -> tuple[Ints, list[str]]:
    placed = ~np.isnan(reads.position).any(axis=1)
    grid = np.column_stack([np.floor(reads.position / size), np.nan_to_num(reads.floor)])[placed]
    codes, cells = factorize(list(map(tuple, grid.astype(np.int64).tolist())))
    cell = np.full(len(reads), len(cells))
    cell[placed] = codes
    return cell, [f"cell {x},{y}" + (f" floor {floor}" if floor else "") for x, y, floor in cells] + [""]


def _automatic_cell_size(reads: Reads) -> float:
    size = SMALLEST_CELL_M
    while len(_cells(reads, size)[1]) > MAX_AUTOMATIC_CELLS:
        size *= 2
    return size


@dataclass(frozen=True)
class Scheme:
    """How a read's labels name its class. Chosen once, so that all parts of a survey are named alike."""

    target: Target
    cell_size: float | None = None

    @classmethod
    def choose(cls, reads: Reads, site: Site, target: Target = "room") -> Scheme:
        if (getattr(reads, target) != "").any():
            return cls(target)
        if not np.isnan(reads.position).any(axis=1).all():
            return cls(target, site.cell_size or _automatic_cell_size(reads))
        raise UnsuitableSurveyError(
            f"No read has a {target} or a position. Record with `collect --{target} NAME`, "
            "or add labels with `roomprint label`."
        )

    def keys(self, reads: Reads) -> tuple[Ints, list[tuple[str, str]]]:
        """Each read's code, and the (room, region) of each code. Unlabelled reads have ("", "")."""
        if self.cell_size:
            cell, names = _cells(reads, self.cell_size)
            return cell, [("", name) for name in names]
        if self.target == "room":
            codes, rooms = factorize(reads.room.tolist())
            return codes, [(room, "") for room in rooms]
        return factorize(list(zip(np.where(reads.region == "", "", reads.room), reads.region, strict=True)))


@dataclass(frozen=True, eq=False)
class Places:
    """The classes found in training data, each with its usual room, mean position and usual floor."""

    scheme: Scheme
    keys: tuple[tuple[str, str], ...]
    labels: tuple[Labels, ...]
    landmarks: tuple[tuple[str, ...], ...]
    """The transmitters heard most often in each, by which locating notices that the building has changed."""

    @classmethod
    def find(cls, reads: Reads, scheme: Scheme) -> Places:
        codes, keys = scheme.keys(reads)
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        found = {key: rows for key, rows in zip(keys, members, strict=False) if any(key) and len(rows)}
        if not found:
            raise UnsuitableSurveyError(f"No training read has a {scheme.target}. Label more sessions.")
        ordered = tuple(sorted(found))
        labels = tuple(_typical(reads, found[key], key, scheme) for key in ordered)
        return cls(scheme, ordered, labels, tuple(_landmarks(reads, found[key]) for key in ordered))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def names(self) -> list[str]:
        return [" / ".join(filter(None, key)) for key in self.keys]

    @cached_property
    def position(self) -> Floats:
        """[place, 2], NaN where unknown."""
        return np.array([(each.x, each.y) for each in self.labels], np.float64)

    @cached_property
    def unplaced(self) -> Ints:
        """The places that no read gave a position."""
        return np.flatnonzero(np.isnan(self.position[:, 0]))

    @cached_property
    def floor(self) -> Floats:
        return np.array([each.floor for each in self.labels], np.float64)

    def of(self, reads: Reads) -> Ints:
        """[read], its place; -1 where it is unlabelled and -2 where its place is not among these."""
        index = {key: place for place, key in enumerate(self.keys)} | {("", ""): -1}
        codes, keys = self.scheme.keys(reads)
        return np.array([index.get(key, -2) for key in keys], np.int64)[codes]

    def with_landmarks_among(self, names: Container[str]) -> Places:
        landmarks = (tuple(name for name in each if name in names) or each for each in self.landmarks)
        return replace(self, landmarks=tuple(landmarks))

    def to_json(self) -> dict[str, Any]:
        return {
            "scheme": vars(self.scheme),
            "keys": self.keys,
            "labels": [each.given() for each in self.labels],
            "landmarks": self.landmarks,
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Places:
        keys = tuple((str(room), str(region)) for room, region in fields["keys"])
        landmarks = tuple(tuple(map(str, names)) for names, _ in zip(fields["landmarks"], keys, strict=True))
        return cls(
            Scheme(**fields["scheme"]), keys, tuple(Labels(**each) for each in fields["labels"]), landmarks
        )


def _landmarks(reads: Reads, rows: Ints) -> tuple[str, ...]:
    counts = np.bincount(reads.transmitter[gather(reads.offsets, rows)[0]])
    usual = np.argsort(-counts, kind="stable")[:MAX_LANDMARKS]
    return tuple(reads.transmitters[each].id for each in usual[2 * counts[usual] >= counts.max()])


def _commonest(values: Any) -> Any:
    if not len(values):
        return None
    codes, distinct = factorize(values.tolist())
    return distinct[np.bincount(codes).argmax()]


def _typical(reads: Reads, rows: Ints, key: tuple[str, str], scheme: Scheme) -> Labels:
    rooms, floors, positions = reads.room[rows], reads.floor[rows], reads.position[rows]
    positions = positions[~np.isnan(positions).any(axis=1)]
    x, y = positions.mean(axis=0).tolist() if len(positions) else (None, None)
    floor = _commonest(floors[~np.isnan(floors)])
    region = key[1] if scheme.target == "region" else None
    return Labels(_commonest(rooms[rooms != ""]), region, x, y, None if floor is None else int(floor))
