"""Labels as a person or a program gives them, made fit to store. Free of numpy."""

from roomprint.core.errors import RoomprintError
from roomprint.core.limits import MAX_FLOOR, MAX_METRES
from roomprint.core.records import Labels


def storable_labels(labels: Labels | str) -> Labels:
    """`labels` may be just a room's name, and may hold numpy's numbers or a room's number."""
    given = Labels(labels) if isinstance(labels, str) else labels
    _, _, x, y, floor = given
    if (x is None) != (y is None) or not all(abs(each or 0) <= MAX_METRES for each in (x, y)):
        raise RoomprintError(f"A position is two numbers in metres, not {x} and {y}.")
    if floor is not None and not (abs(floor) <= MAX_FLOOR and floor == int(floor)):
        raise RoomprintError(f"A floor is a whole number from -{MAX_FLOOR} to {MAX_FLOOR}, not {floor}.")
    kinds = str, str, float, float, int
    return Labels._make(each if each is None else kind(each) for kind, each in zip(kinds, given, strict=True))
