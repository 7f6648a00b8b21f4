"""The simulator of "Deep CNN for Indoor Localization in IoT-Sensor Systems", equations 13 and 14:

    R = pe - (pl0 + 20 log10 f + 10 n log10(d / 1 m)) + x,   x ~ N(0, sigma^2), drawn afresh for each read

The paper gives no pl0. Here it is 0 dB, and distances count as 0.1 m at least, so that every level is a
possible one (means of -15 to -95 dBm). It calls sigma both a variance and "sigma"; here it is the deviation.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.distance import cdist

from roomprint.core.errors import RoomprintError
from roomprint.core.reads import Floats, Ints
from roomprint.core.records import Labels, Transmitter
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.labeling.site import Anchor, Room, Site
from roomprint.labeling.survey import Survey

SIDE_M = 20.0
POWER_DBM = 20.0
REFERENCE_LOSS_DB = 0.0
FREQUENCY_MHZ = 2400.0
EXPONENT = 3.23
SIGMA_DB = 2.0
NEAREST_M = 0.1
DBM_AT_1M = POWER_DBM - REFERENCE_LOSS_DB - 20 * math.log10(FREQUENCY_MHZ)
REALISATIONS = 72
READS = 20
POINTS_PER_CELL = {5.0: 4, 2.0: 1}


@dataclass(frozen=True, eq=False)
class PaperLayout:
    """One draw of the paper's 20 x 20 m area. Cells are numbered along x first, from the origin."""

    aps: Floats
    """[ap, 2] in metres."""
    points: Floats
    """[point, 2], the training points in order of their cells."""
    cell_m: float

    @classmethod
    def random(cls, rng: np.random.Generator, aps: int = 10, cell_m: float = 2.0) -> PaperLayout:
        if cell_m not in POINTS_PER_CELL or aps < 1:
            raise RoomprintError("The paper's area has cells of 2 or 5 m, and at least one access point.")
        layout = cls(rng.uniform(0, SIDE_M, (aps, 2)), np.zeros((0, 2)), cell_m)
        return replace(layout, points=layout.new_points(rng))

    @property
    def cells_a_side(self) -> int:
        return round(SIDE_M / self.cell_m)

    @property
    def cell_corners(self) -> Floats:
        """[cell, 2], each cell's lowest x and y."""
        row, column = np.divmod(np.arange(self.cells_a_side**2), self.cells_a_side)
        return np.column_stack([column, row]) * float(self.cell_m)

    @property
    def cell_names(self) -> list[str]:
        """In the cells' order, which is also their alphabetical order."""
        return [f"cell{cell:02d}" for cell in range(self.cells_a_side**2)]

    def new_points(self, rng: np.random.Generator, per_cell: int | None = None) -> Floats:
        """[point, 2], uniform within each cell; as many a cell as the paper trains on, unless told."""
        corners = np.repeat(self.cell_corners, per_cell or POINTS_PER_CELL[self.cell_m], axis=0)
        return corners + rng.uniform(0, self.cell_m, corners.shape)

    def cell_of(self, points: Floats) -> Ints:
        """[point]; one outside the area counts to the nearest cell."""
        column, row = np.clip(points // self.cell_m, 0, self.cells_a_side - 1).astype(np.int64).T
        return row * self.cells_a_side + column

    def mean_dbm(self, points: Floats) -> Floats:
        """[point, ap], without noise."""
        return DBM_AT_1M - 10 * EXPONENT * np.log10(np.maximum(cdist(points, self.aps), NEAREST_M))

    def draw(
        self, points: Floats, rng: np.random.Generator, reads: int = READS, realisations: int = REALISATIONS
    ) -> Floats:
        """[point, realisation, read, ap] in dBm, as float32."""
        dbm = rng.standard_normal((len(points), realisations, reads, len(self.aps)), np.float32)
        dbm *= SIGMA_DB
        dbm += self.mean_dbm(points)[:, None, None]
        return dbm

    @property
    def site(self) -> Site:
        square = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * self.cell_m
        rooms = tuple(
            Room(name, outline=tuple(map(tuple, (corner + square).tolist())))
            for name, corner in zip(self.cell_names, self.cell_corners, strict=True)
        )
        anchors = {f"ap{number:02d}": Anchor(x, y) for number, (x, y) in enumerate(self.aps.tolist())}
        return Site("The kurtosis paper's area", rooms=rooms, transmitters=anchors)

    def survey(
        self,
        rng: np.random.Generator,
        points: Floats | None = None,
        reads: int = READS,
        realisations: int = REALISATIONS,
    ) -> Survey:
        """One session a point, with cells as rooms: at the training points, or for a test at `new_points`.

        Windows of `reads` reads at a stride of `reads` are the paper's realisations.
        """
        prefix, points = ("point", self.points) if points is None else ("new-point", points)
        names, site = self.cell_names, self.site
        itinerary = Itinerary.plan(
            [f"{prefix}-{number:03d}" for number in range(len(points))],
            reads * realisations,
            [
                Labels(names[cell], None, x, y)
                for cell, (x, y) in zip(self.cell_of(points), points.tolist(), strict=True)
            ],
            np.repeat(np.arange(len(points)), reads * realisations),
        )
        table = itinerary.filled(
            [Transmitter(name, "wifi") for name in site.transmitters],
            np.full(len(itinerary), len(self.aps)),
            np.tile(np.arange(len(self.aps)), len(itinerary)),
            self.draw(points, rng, reads, realisations).ravel().round(2),
        )
        return Survey(table, site)
