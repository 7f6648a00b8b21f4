"""Fitting the names typed in `site.toml` to those in the sessions."""

import logging
from collections.abc import Collection
from dataclasses import replace

from roomprint.core.addresses import normal_id
from roomprint.core.reads import Reads
from roomprint.core.text import folded
from roomprint.labeling.site import Site

log = logging.getLogger(__name__)


def _warn_of_near_misses(kind: str, typed: Collection[str], stored: Collection[str]) -> None:
    undescribed = {folded(name): name for name in stored if name not in typed}
    missed = [name for name in typed if name not in stored and folded(name) in undescribed]
    if missed:
        log.warning(
            "site.toml describes a %s under another spelling than the sessions have. Write %s there.",
            kind,
            ", ".join(f"{undescribed[folded(name)]!r} for {name!r}" for name in missed),
        )


def matched_site(site: Site, reads: Reads) -> Site:
    """Sessions are never rewritten, so a position goes by the spelling that they give its address."""
    if site.rooms:
        _warn_of_near_misses("room", [room.name for room in site.rooms], set(reads.room.tolist()))
    if not site.transmitters:
        return site
    heard = dict.fromkeys(each.id for each in reads.transmitters)
    spelling = {normal_id(name): name for name in heard if name not in site.transmitters}
    anchors = {
        name if name in heard else spelling.get(name, name): anchor
        for name, anchor in site.transmitters.items()
    }
    _warn_of_near_misses("transmitter", anchors, heard)
    return replace(site, transmitters=anchors)
