"""Records fixtures/four-rooms with `collect` in the lab: `python -m lab.four_rooms [FOLDER]`.

Three routers and rooms C1-C4, as in the 1D ConvNet paper. The floor plan is our own. The routers' levels
follow path loss, walls, shadowing fixed to the building, a change from visit to visit, and fading.
"""

import shutil
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from lab.guest.wifi import bssid
from lab.machine import REPOSITORY, boot
from roomprint.labeling.site import Anchor, Room, Site, Wall
from roomprint.labeling.site_file import save_site

WIDTH_M, DEPTH_M = 7.0, 5.0
CORNERS = {"C1": (0.0, 7.0), "C2": (7.0, 7.0), "C3": (0.0, 0.0), "C4": (7.0, 0.0)}
ROUTERS = [(1.0, 11.0), (13.5, 6.0), (5.0, 0.5)]
WALLS = (
    Wall((0.0, 5.0), (14.0, 5.0), 5.0),
    Wall((0.0, 7.0), (14.0, 7.0), 5.0),
    Wall((7.0, 0.0), (7.0, 5.0), 4.0),
    Wall((7.0, 7.0), (7.0, 12.0), 4.0),
)
SITE = Site(
    name="Four rooms (emulated)",
    rooms=tuple(
        Room(name, outline=((x, y), (x + WIDTH_M, y), (x + WIDTH_M, y + DEPTH_M), (x, y + DEPTH_M)))
        for name, (x, y) in CORNERS.items()
    ),
    transmitters={bssid(number): Anchor(*place) for number, place in enumerate(ROUTERS, 1)},
    walls=WALLS,
)

DBM_AT_1M, EXPONENT = -40.0, 2.4
SHADOW_DB, SHADOW_M, SHADOW_WAVES = 3.0, 3.0, 40
VISIT_DB, VISIT_ROUTER_DB = 1.5, 2.0
RICE_FACTOR, FADING_MEMORY = 4.0, 0.7
MISSED_SHARE = 0.04
VISIT_S, STEP_S, STEPS = 36, 0.4, 106
SEED = 1

Array = NDArray[np.float64]


def _side(start: Array, end: Array, point: Array) -> bool:
    (ax, ay), (bx, by) = end - start, point - start
    return bool(ax * by > ay * bx)


def _wall_loss(router: Array, spot: Array) -> float:
    ends = [(np.array(wall.start), np.array(wall.end), wall.loss_db) for wall in WALLS]
    return sum(
        loss
        for start, end, loss in ends
        if _side(start, end, router) != _side(start, end, spot)
        and _side(router, spot, start) != _side(router, spot, end)
    )


def _mean_dbm(spot: Array) -> Array:
    building = np.random.default_rng([SEED, 0])
    waves = building.normal(0, 1 / SHADOW_M, (len(ROUTERS), SHADOW_WAVES, 2))
    phases = building.uniform(0, 2 * np.pi, waves.shape[:2])
    shadow = SHADOW_DB * np.sqrt(2 / SHADOW_WAVES) * np.cos(waves @ spot + phases).sum(axis=1)
    routers = np.array(ROUTERS)
    distance = np.maximum(1.0, np.linalg.norm(routers - spot, axis=1))
    walls = np.array([_wall_loss(router, spot) for router in routers])
    return DBM_AT_1M - 10 * EXPONENT * np.log10(distance) - walls + shadow


def visit_levels(spot: Array, rng: np.random.Generator) -> list[list[int | None]]:
    """Each router's level at each step of a visit, None where its frames get lost."""
    mean = _mean_dbm(spot) + rng.normal(0, VISIT_DB) + rng.normal(0, VISIT_ROUTER_DB, len(ROUTERS))
    scatter = rng.normal(0, np.sqrt(0.5), (STEPS, len(ROUTERS), 2)) @ np.array([1, 1j])
    for step in range(1, STEPS):
        scatter[step] = FADING_MEMORY * scatter[step - 1] + np.sqrt(1 - FADING_MEMORY**2) * scatter[step]
    fading = 10 * np.log10(np.abs(np.sqrt(RICE_FACTOR) + scatter) ** 2 / (RICE_FACTOR + 1))
    levels = np.minimum(mean + fading, -35).round().astype(int).tolist()
    return [[None if dbm < -92 or rng.random() < MISSED_SHARE else dbm for dbm in step] for step in levels]


def visits() -> list[tuple[str, Array, list[list[int | None]]]]:
    """Four rounds through the rooms, which stand once in each quarter of each."""
    rng = np.random.default_rng([SEED, 1])
    quarters = {room: rng.permutation([(0, 0), (0, 1), (1, 0), (1, 1)]) for room in CORNERS}
    planned = []
    for number in range(4):
        for room, corner in CORNERS.items():
            within = (quarters[room][number] + rng.uniform(0.2, 0.8, 2)) * (WIDTH_M, DEPTH_M) / 2
            spot = (corner + within).round(1)
            planned.append((room, spot, visit_levels(spot, rng)))
    return planned


def record(destination: Path) -> None:
    survey = "/tmp/work/four-rooms"
    with boot() as guest:
        guest.system.reset()
        guest.wifi.start_routers([-60] * len(ROUTERS))
        for room, (x, y), levels in visits():
            guest.wifi.set_levels(levels[0])
            pid = guest.shell.start(
                f"collect --room {room} --at {x},{y} --duration {VISIT_S} --device lab --survey {survey}"
            )
            guest.wifi.walk(levels, STEP_S)
            print(guest.shell.finish(pid)["stdout"], end="", flush=True)
        recorded = guest.fetch(survey)
        for old in (destination / "sessions").glob("*.jsonl"):
            old.unlink()
        shutil.copytree(recorded, destination, dirs_exist_ok=True)
    save_site(destination / "site.toml", SITE)


if __name__ == "__main__":
    record(Path(sys.argv[1]) if sys.argv[1:] else REPOSITORY / "fixtures" / "four-rooms")
