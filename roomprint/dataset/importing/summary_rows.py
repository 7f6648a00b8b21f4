"""Rows that total or average the others, and so are no readings."""

import logging
import re

import numpy as np
import pandas as pd

from roomprint.core.reads import Bools
from roomprint.dataset.importing.grouping import changes
from roomprint.dataset.importing.table import Table

log = logging.getLogger(__name__)

LAST_ROWS = 8
SUMMARY = re.compile(r"(.+ )?((sub)?totals?|average|avg):?|(sum|mean|median):?", re.IGNORECASE)
EXTREME = re.compile(r"(min|max)(imum)?:?", re.IGNORECASE)


def _first_cell(table: Table, cells: list[object]) -> str:
    """Of those filled; "" in a row that also names a transmitter."""
    texts = (str(cell).strip() if cell == cell else "" for cell in cells)
    filled = {place: text for place, text in enumerate(texts) if text}
    first = min(filled, default=0)
    return "" if table.roles.get("transmitter") in filled.keys() - {first} else filled.get(first, "")


def _summaries(labels: pd.Categorical) -> Bools:
    """For each row but the first. A label that goes on is a room, and so is a Max beside no other summary."""
    begins = changes(labels.codes)
    lone = begins & np.append(begins[1:], True)
    sure, extreme = (
        lone & labels.isin(list(filter(words.fullmatch, labels.categories))) for words in (SUMMARY, EXTREME)
    )
    either = np.pad(sure | extreme, 1)
    found = np.asarray(sure | extreme & (either[:-2] | either[2:]))
    # A subtotal closes a room. A label that ever falls between two rows of one room is a room itself.
    others = pd.Series(labels.codes).mask(found | (labels == ""))
    amid = labels.codes[found & (others.ffill() == others.bfill()).to_numpy()]
    return (found & ~np.isin(labels.codes, amid))[1:]


def without_summaries(table: Table) -> Table:
    """They end a table or, in a wide one, may stand in the room's column after each room."""
    if len(table) < 2:
        return table
    found, last = np.zeros(len(table), bool), table.cells[-LAST_ROWS - 1 :].to_numpy(object).tolist()
    found[1 - len(last) :] = _summaries(pd.Categorical([_first_cell(table, cells) for cells in last]))
    if "room" in table.roles and "transmitter" not in table.roles:
        found[1:] |= _summaries(table.texts(table.roles["room"]))
    if found.any():
        more = f", and {found.sum() - 1} like it" if found.sum() > 1 else ""
        row = table.cells.index[found.argmax()]
        log.warning("%s: leaving out row %d, which sums up the others%s.", table.source, row, more)
    return table.rows(~found)
