"""Checks on the JSON fields that session and model files share. A failed check raises ValueError."""

from types import NoneType
from typing import Any

import orjson

from roomprint.core.limits import MAX_FLOOR, MAX_METRES
from roomprint.core.records import Labels, Transmitter

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
TEXT, NUMBER, WHOLE = (str, NoneType), (int, float, NoneType), (int, NoneType)
MAX_MHZ = 1_000_000


def require(condition: Any, cause: str) -> None:
    if not condition:
        raise ValueError(cause)


def typed(values: tuple[Any, ...], *kinds: tuple[type, ...]) -> bool:
    """Exact types, so that `true` is no number."""
    return all(map(tuple.__contains__, kinds, map(type, values), strict=True))


def cause_of(error: Exception) -> str:
    if isinstance(error, orjson.JSONDecodeError):
        return "not valid JSON"
    if isinstance(error, KeyError):
        return f"the field {error} is missing"
    if isinstance(error, TypeError | AttributeError):
        return "a field is unknown, missing or of the wrong type"
    return str(error)[:200]


def checked_labels(labels: Labels) -> Labels:
    require(typed(labels, TEXT, TEXT, NUMBER, NUMBER, WHOLE), "a label has the wrong type")
    _, _, x, y, floor = labels
    require(
        abs(x or 0) <= MAX_METRES and abs(y or 0) <= MAX_METRES and abs(floor or 0) <= MAX_FLOOR,
        "a position or floor is out of range",
    )
    return labels


def checked_transmitter(transmitter: Transmitter) -> Transmitter:
    require(typed(transmitter, (str,), TEXT, WHOLE, TEXT), "a transmitter field has the wrong type")
    require(0 <= (transmitter.mhz or 0) <= MAX_MHZ, "a channel is not in MHz")
    return transmitter
