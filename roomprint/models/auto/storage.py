"""The parts of `auto`, which are all dataclasses of arrays, as the flat arrays of a model file."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from roomprint.core.fields import require
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import Field
from roomprint.models.auto.regression import Regression
from roomprint.models.base import Arrays


def flatten(prefix: str, part: Any) -> Arrays:
    if is_dataclass(part):
        members = (flatten(f"{prefix}.{each.name}", getattr(part, each.name)) for each in fields(part))
        return {name: array for member in members for name, array in member.items()}
    return {} if part is None else {prefix: np.asarray(part)}


def rebuild(kind: Any, prefix: str, arrays: Arrays, **nested: Any) -> Any:
    own = {each.name: arrays[f"{prefix}.{each.name}"] for each in fields(kind) if each.name not in nested}
    for name, array in own.items():
        require(array.dtype.kind == ("i" if name == "places" else "f"), "an array has the wrong type")
        require((~np.isinf(array) if name == "position" else np.isfinite(array)).all(), "not a number")
    return kind(**own, **nested)


def rebuild_expert(prefix: str, arrays: Arrays, transmitters: int, places: int) -> Expert:
    field = rebuild(Field, f"{prefix}.field", arrays)
    has_regression = f"{prefix}.regression.spots" in arrays
    regression = rebuild(Regression, f"{prefix}.regression", arrays) if has_regression else None
    expert = rebuild(Expert, prefix, arrays, field=field, regression=regression)
    by_transmitter = [field.level, field.visit_variance, field.read_variance, field.read_bias]
    by_state = [field.level.T, expert.position, expert.places, expert.shares, expert.log_prior]
    if regression:
        by_transmitter.append(regression.spots)
        by_state.append(regression.coefficients)
    require(set(map(len, by_transmitter)) == {transmitters}, "its transmitters do not add up")
    require(len(set(map(len, by_state))) == 1, "its locations do not add up")
    require(0 <= expert.places.min() <= expert.places.max() < places, "a location lies in no place")
    require(0 <= field.rate.min() <= field.rate.max() <= 1, "an impossible detection rate")
    require(field.visit_variance.min() > 0 and field.read_variance.min() > 0, "an impossible variance")
    return expert
