"""Reading and writing `site.toml`."""

import logging
import os
import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomprint.core.addresses import normal_id
from roomprint.core.errors import RoomprintError
from roomprint.core.files import AnyPath, replacing
from roomprint.core.limits import MAX_SITE_BYTES
from roomprint.labeling.site import Anchor, Site
from roomprint.labeling.site_schema import parse_site

log = logging.getLogger(__name__)


def _text(path: Path) -> str:
    if not path.exists():
        return ""
    if path.stat().st_size > MAX_SITE_BYTES:
        raise RoomprintError(f"{path} is larger than the limit of {MAX_SITE_BYTES // 2**20} MiB.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError as error:
        raise RoomprintError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error


def load_site(path: AnyPath) -> Site:
    """The site; an empty one where there is no file."""
    path = Path(path)
    try:
        site = parse_site(tomllib.loads(_text(path)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RoomprintError(
            f"{path} is not valid TOML: {error}. Text needs straight quotes, as do keys with a colon or a "
            "space; numbers need a decimal point; paths need forward slashes."
        ) from error
    except ValueError as error:
        raise RoomprintError(f"{path}: {error}") from error
    plans = []
    for plan in site.plans:
        # Path.is_file raises on a name that is too long.
        if os.path.isfile(picture := path.parent / plan.picture):  # noqa: PTH113
            plans.append(replace(plan, picture=picture))
        else:
            log.warning("%s names the floor plan %s, which is missing.", path, picture)
    return replace(site, plans=tuple(plans))


def _given(record: Any) -> dict[str, Any]:
    return {key: value for key, value in vars(record).items() if value is not None and value != ()}


def _write(path: Path, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8")


def _relative(picture: Path, folder: Path) -> str:
    """A picture inside the survey moves with it."""
    picture, folder = Path(os.path.abspath(picture)), Path(os.path.abspath(folder))  # noqa: PTH100
    return (picture.relative_to(folder) if picture.is_relative_to(folder) else picture).as_posix()


def _table(header: str, fields: Mapping[str, Any]) -> str:
    from tomlkit import item

    lines = [header, *(f"{key} = {item(value).as_string()}" for key, value in fields.items())]
    return "\n".join(lines) + "\n"


def _anchor_tables(anchors: Mapping[str, Anchor], section: str = "transmitters") -> list[str]:
    from tomlkit import key

    return [_table(f"[{section}.{key(name).as_string()}]", _given(each)) for name, each in anchors.items()]


def save_site(path: AnyPath, site: Site) -> None:
    """Write the whole file. Tables are laid out here because tomlkit takes quadratic time over many."""
    path = Path(path)
    plain = {key: value for key, value in _given(site).items() if key in ("name", "cell_size")}
    tables = [_table("# Lengths are in metres.", plain)]
    tables += [_table("[[rooms]]", _given(room)) for room in site.rooms]
    tables += _anchor_tables(site.transmitters)
    tables += [_table("[[walls]]", _given(wall)) for wall in site.walls]
    for plan in site.plans:
        tables.append(_table("[[plans]]", _given(plan) | {"picture": _relative(plan.picture, path.parent)}))
    _write(path, "\n".join(tables))


def _edited(text: str, anchors: Mapping[str, Anchor]) -> str:
    import tomlkit

    document = tomlkit.parse(text)
    section = next((key for key in document if key.lower() == "transmitters"), "transmitters")
    table: Any = document.get(section, {})
    spelling = {normal_id(name.strip()): name for name in table}
    new = {name: anchor for name, anchor in anchors.items() if name not in spelling}
    for name in anchors.keys() - new.keys():
        keys = {key.lower(): key for key in table[spelling[name]]}
        for key, value in _given(anchors[name]).items():
            table[spelling[name]][keys.get(key, key)] = value
    if isinstance(table, tomlkit.items.InlineTable):
        table.update({name: _given(anchor) for name, anchor in new.items()})
        return tomlkit.dumps(document)
    return "\n".join(filter(None, [tomlkit.dumps(document), *_anchor_tables(new, section)]))


def add_transmitters(path: Path, anchors: Mapping[str, Anchor]) -> None:
    """Set these positions, keeping the rest of the file and its comments."""
    known = load_site(path).transmitters
    merged = {name: replace(known.get(name, each), **_given(each)) for name, each in anchors.items()}
    changed = {name: anchor for name, anchor in merged.items() if anchor != known.get(name)}
    if not changed:
        return
    try:
        text = _edited(_text(path), changed)
        intact = parse_site(tomllib.loads(text)).transmitters == {**known, **changed}
    except ValueError, LookupError:
        intact = False
    if not intact:
        raise RoomprintError(
            f'Cannot add positions to {path} as it is laid out. Write each as a [transmitters."ID"] table.'
        )
    _write(path, text)
    if moved := changed.keys() & known.keys():
        log.warning("Changed the position of %s in %s.", ", ".join(sorted(moved)), path)
