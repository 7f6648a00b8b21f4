"""Fitting the names typed in `site.toml` to those in the sessions, which are never rewritten."""

import logging
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

from roomprint.core.addresses import normal_id
from roomprint.core.reads import Reads
from roomprint.core.text import folded
from roomprint.labeling.site import Site

log = logging.getLogger(__name__)


def _by_likeness(names: Iterable[str], kind: str) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[folded(normal_id(name) if kind == "transmitter" else name)].append(name)
    return groups


def _respellings(kind: str, typed: Collection[str], stored: Collection[str]) -> dict[str, str]:
    """For each typed name that the sessions have in exactly one other spelling."""
    undescribed, found = _by_likeness((name for name in stored if name not in typed), kind), {}
    for likeness, names in _by_likeness((name for name in typed if name not in stored), kind).items():
        if len(names) == len(meant := undescribed.get(likeness, [])) == 1:
            found[names[0]] = meant[0]
        elif meant:
            spelt = (" and ".join(map(repr, sorted(each))) for each in (names, meant))
            log.warning("site.toml has the %s %s, and the sessions %s. Spell them alike.", kind, *spelt)
    return found


def matched_site(site: Site, reads: Reads) -> Site:
    if site.rooms:
        names = _respellings("room", {room.name for room in site.rooms}, set(reads.room.tolist()))
        site = replace(
            site, rooms=tuple(replace(each, name=names.get(each.name, each.name)) for each in site.rooms)
        )
    if site.transmitters:
        names = _respellings("transmitter", site.transmitters, {each.id for each in reads.transmitters})
        site = replace(
            site, transmitters={names.get(name, name): at for name, at in site.transmitters.items()}
        )
    return site
