"""One spelling for each room and region, settled before a change of name can end a read or a visit."""

import logging
from collections.abc import Sequence
from functools import partial

import pandas as pd

from roomprint.core.text import folded
from roomprint.dataset.importing.table import recode

log = logging.getLogger(__name__)


class Spellings:
    """`Kitchen` and `kitchen` are one room. Punctuation is left alone, since `P1_2` and `P1_-2` are two."""

    def __init__(self, rooms: Sequence[str]) -> None:
        """`rooms` are the survey's, which keep their spelling."""
        self._chosen = {("room", room): room for room in rooms}
        self._first = {("room", folded(room) or room): room for room in reversed(rooms)}

    def _choose(self, kind: str, name: str) -> str:
        if (kind, name) not in self._chosen:
            chosen = self._chosen[kind, name] = self._first.setdefault((kind, folded(name) or name), name)
            if chosen != name:
                log.warning("Taking %r to be the %s %r.", name, kind, chosen)
        return self._chosen[kind, name]

    def settle(self, readings: pd.DataFrame) -> pd.DataFrame:
        for kind in ("room", "region"):
            if kind in readings:
                names = readings[kind].array
                typed = names.categories.tolist()
                if [self._choose(kind, name) for name in typed] != typed:
                    readings = readings.assign(**{kind: recode(names, partial(self._choose, kind))})
        return readings
