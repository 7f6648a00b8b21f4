"""Lengths of time as people type them."""

import re

from roomprint.core.errors import RoomprintError

UNIT_SECONDS = {"h": 3600, "m": 60, "s": 1}
_PART = re.compile(r"(\d+(?:\.\d*)?|\.\d+) *(h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) *")


def parse_duration(text: str) -> float:
    """The seconds in "90", "90s", "1.5m", "2 min" or "1h30m"."""
    spelled = re.sub(r"^([\d.]+)$", r"\1s", text.strip().lower().replace(",", "."))
    if not spelled or _PART.sub("", spelled):
        raise RoomprintError(f"{text!r} is not a length of time. Write it as 90s, 3m or 1m30s.")
    return sum(float(count) * UNIT_SECONDS[unit[0]] for count, unit in _PART.findall(spelled))
