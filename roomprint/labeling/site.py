"""What people know about the building. Lengths are metres, in the frame of the x and y labels."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

type Point = tuple[float, float]


@dataclass(frozen=True)
class Room:
    name: str
    floor: int | None = None
    outline: tuple[Point, ...] = ()
    """Corners in order; empty where unknown."""
    regions: tuple[str, ...] = ()


@dataclass(frozen=True)
class Anchor:
    """A transmitter whose position is known."""

    x: float
    y: float
    z: float | None = None
    floor: int | None = None
    dbm_at_1m: float | None = None


@dataclass(frozen=True)
class Wall:
    start: Point
    end: Point
    loss_db: float = 5.0
    floor: int | None = None


@dataclass(frozen=True)
class FloorPlan:
    picture: Path
    extent: tuple[float, float, float, float]
    """The picture's left, right, bottom and top edges."""
    floor: int | None = None


@dataclass(frozen=True)
class Site:
    name: str | None = None
    cell_size: float | None = None
    """Side of the grid cells that serve as regions where reads have positions but no region."""
    rooms: tuple[Room, ...] = ()
    transmitters: Mapping[str, Anchor] = field(default_factory=dict)
    walls: tuple[Wall, ...] = ()
    plans: tuple[FloorPlan, ...] = ()
