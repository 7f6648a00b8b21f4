"""Models of every kind, with a changed array or field and a checksum to match. The input seeds the change."""

import copy
import random
from functools import cache

import numpy as np

from fuzz import target_model
from roomprint.labeling.survey import Survey
from roomprint.models.base import Settings
from roomprint.models.files import pack, save_model, unpack
from roomprint.models.registry import MODELS
from roomprint.models.training import train
from tests.scenes import small_home

VALUES = [None, True, 0, -1, 1, 999, 2**40, 0.5, 1e300, "", "x", [], [[]], {}, {"x": 1}]
NUMBERS = [0, -1, 1, 255, 10**4, 2**31 - 1, -(2**31), 1e30, np.nan, np.inf]


@cache
def _genuine(name: str) -> tuple[dict, dict]:
    save_model(train(Survey(small_home(reads=12)), name, Settings(max_steps=5)), target_model.MODEL)
    return unpack(target_model.MODEL)


def _changed_array(array: np.ndarray, rng: random.Random) -> np.ndarray:
    array = np.array(array)
    with np.errstate(all="ignore"):
        number = np.array(rng.choice(NUMBERS)).astype(array.dtype)
        match rng.randrange(8):
            case 0:
                return np.full_like(array, number)
            case 1:
                return array.astype(rng.choice([bool, np.uint8, np.int64, np.float32]))
            case 2 if array.ndim:
                axis = rng.randrange(array.ndim)
                return array.take(range(rng.randrange(array.shape[axis] + 1)), axis)
            case 3:
                return rng.choice([array.T, array.ravel(), array[None], np.tile(array, 2)])
    if array.size:
        array.flat[rng.randrange(array.size)] = number
    return array


def _change_field(holder: dict | list, rng: random.Random) -> None:
    key = rng.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
    if isinstance(holder[key], dict | list) and holder[key] and rng.random() < 0.8:
        _change_field(holder[key], rng)
    elif rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = rng.choice(VALUES)


def seeds() -> list[bytes]:
    for name in MODELS:
        _genuine(name)
    return [bytes(64)]


def run(data: bytes) -> None:
    rng = random.Random(data)
    description, arrays = copy.deepcopy(_genuine(rng.choice([*MODELS, *["auto"] * 5])))
    if data != bytes(64):
        if rng.random() < 0.25:
            _change_field(description, rng)
        else:
            name = rng.choice(sorted(arrays))
            arrays[name] = _changed_array(arrays[name], rng)
    with np.errstate(all="ignore"):
        target_model.run(pack(description, arrays))
