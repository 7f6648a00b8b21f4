"""The parts of `auto`, which are all dataclasses of arrays, as the flat arrays of a model file."""

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from roomprint.core.fields import require
from roomprint.models.auto.expert import Expert
from roomprint.models.auto.field import Field
from roomprint.models.auto.regression import Regression
from roomprint.models.auto.surveyor import UNNAMED
from roomprint.models.base import Arrays


def flatten(prefix: str, part: Any) -> Arrays:
    if is_dataclass(part):
        members = (flatten(f"{prefix}.{each.name}", getattr(part, each.name)) for each in fields(part))
        return {name: array for member in members for name, array in member.items()}
    return {} if part is None else {prefix: np.asarray(part)}


def upgraded(arrays: Arrays) -> Arrays:
    """Model formats 1 and 2 lack these arrays, and with them answer as they always did."""
    alone = np.ones(len(arrays["fingerprints.field.level"]), np.float32)
    lacking: Arrays = {
        "surveyor": np.array(UNNAMED),
        "blend.doubt_limits": np.full(2, 1e9),
        "fingerprints.field.independence": alone,
        "map.field.independence": alone,
    }
    if "map.position" in arrays:
        lacking["map.regression.targets"] = np.arange(len(arrays["map.position"]))
    return lacking | arrays


def rebuild(kind: Any, prefix: str, arrays: Arrays, **nested: Any) -> Any:
    own = {each.name: arrays[f"{prefix}.{each.name}"] for each in fields(kind) if each.name not in nested}
    for name, array in own.items():
        require(
            array.dtype.kind == ("i" if name in ("places", "targets") else "f"), "an array has the wrong type"
        )
        require((~np.isinf(array) if name == "position" else np.isfinite(array)).all(), "not a number")
    return kind(**own, **nested)


def rebuild_expert(prefix: str, arrays: Arrays, transmitters: int, places: int) -> Expert:
    field = rebuild(Field, f"{prefix}.field", arrays)
    has_regression = f"{prefix}.regression.spots" in arrays
    regression = rebuild(Regression, f"{prefix}.regression", arrays) if has_regression else None
    expert = rebuild(Expert, prefix, arrays, field=field, regression=regression)
    by_transmitter = [field.level, field.visit_variance, *field.noise]
    by_state = [
        field.level.T[: len(expert.position)],
        expert.position,
        expert.places,
        expert.shares,
        expert.log_prior,
    ]
    if regression:
        by_transmitter.append(regression.spots)
        by_state.append(regression.targets)
        targets = regression.targets
        require(0 <= targets.min() <= targets.max() < len(regression.coefficients), "a location has no votes")
    require(set(map(len, by_transmitter)) == {transmitters}, "its transmitters do not add up")
    require(len(set(map(len, by_state))) == 1, "its locations do not add up")
    require(0 <= expert.places.min() <= expert.places.max() < places, "a location lies in no place")
    require(0 <= field.rate.min() <= field.rate.max() <= 1, "an impossible detection rate")
    require(0 < field.independence.min() <= field.independence.max() <= 1, "an impossible weight")
    require(field.visit_variance.min() > 0 and field.read_variance.min() > 0, "an impossible variance")
    return expert
