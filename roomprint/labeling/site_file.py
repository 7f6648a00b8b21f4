"""Reading and extending `site.toml`."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.labeling.site import Anchor, FloorPlan, Room, Site, Wall


def load_site(path: Path) -> Site:
    if not path.exists():
        return Site()
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        return Site(
            name=table.get("name"),
            cell_size=table.get("cell_size"),
            rooms=tuple(
                Room(**room | {"outline": tuple(map(tuple, room.get("outline", ())))})
                for room in table.get("rooms", ())
            ),
            transmitters={name: Anchor(**place) for name, place in table.get("transmitters", {}).items()},
            walls=tuple(Wall(**wall) for wall in table.get("walls", ())),
            plans=tuple(
                FloorPlan(**plan | {"picture": path.parent / plan["picture"]})
                for plan in table.get("plans", ())
            ),
        )
    except (ValueError, TypeError, KeyError) as error:
        raise RoomprintError(f"{path}: {error}") from error


def add_transmitters(path: Path, anchors: Mapping[str, Anchor]) -> None:
    """Set these positions, keeping the rest of the file and its comments."""
    import tomlkit

    document = tomlkit.parse(path.read_text("utf-8-sig") if path.exists() else "")
    table = document.setdefault("transmitters", tomlkit.table(is_super_table=True))
    for name, anchor in anchors.items():
        table[name] = {key: value for key, value in vars(anchor).items() if value is not None}
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps(document), "utf-8")


def _given(record: Any) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if value is not None and value != ()}


def save_site(path: Path, site: Site) -> None:
    """Write the whole file."""
    import tomlkit

    tables = {
        "rooms": [_given(room) for room in site.rooms],
        "transmitters": {name: _given(anchor) for name, anchor in site.transmitters.items()},
        "walls": [_given(wall) for wall in site.walls],
        "plans": [_given(plan) | {"picture": str(plan.picture.resolve())} for plan in site.plans],
    }
    with replacing(path) as draft:
        draft.write_text(tomlkit.dumps({k: v for k, v in (vars(site) | tables).items() if v}), "utf-8")
