"""The model file: safetensors arrays with a JSON description, so nothing in it can run."""

import os
import zlib
from itertools import repeat
from pathlib import Path
from typing import Any, get_args

import numpy as np
import orjson
import safetensors.numpy
from safetensors import safe_open

from roomprint.core.errors import RoomprintError
from roomprint.core.fields import NUMBER, cause_of, checked_labels, checked_transmitter, require, typed
from roomprint.core.files import AnyPath, replacing
from roomprint.core.limits import MAX_TRANSMITTERS, MAX_UNPACKED_BYTES, MAX_WINDOW_READS
from roomprint.core.reads import Reads
from roomprint.core.records import Read, Reading, SessionHeader, Transmitter
from roomprint.dataset.places import Places, Target
from roomprint.dataset.windows import Columns, make_windows
from roomprint.models.base import Arrays, Locator, Settings
from roomprint.models.registry import MODELS, create_model

FORMAT_NAME = "roomprint-model"
FORMAT_VERSION = 3
READABLE_VERSIONS = (1, 2, 3)
"""They differ only in the arrays of `auto`."""
TRIAL_TRANSMITTERS = 50
TRIAL_READS = 6


def _checksum(description: dict[str, Any], arrays: Arrays) -> int:
    """Catches accidents: a flipped bit in a weight would otherwise give wrong answers in silence."""
    total = zlib.crc32(orjson.dumps(description, option=orjson.OPT_SORT_KEYS))
    for name, array in sorted(arrays.items()):
        total = zlib.crc32(orjson.dumps([name, array.dtype.name, array.shape]), total)
        total = zlib.crc32(array.reshape(-1).view(np.uint8).data, total)
    return total


def pack(description: dict[str, Any], arrays: Arrays) -> bytes:
    arrays = {name: np.array(array, order="C") for name, array in arrays.items()}
    text = orjson.dumps(description | {"crc32": _checksum(description, arrays)}).decode()
    return safetensors.numpy.save(arrays, {FORMAT_NAME: text})


def unpack(path: Path) -> tuple[dict[str, Any], Arrays]:
    require(path.stat().st_size <= MAX_UNPACKED_BYTES, f"larger than {MAX_UNPACKED_BYTES} bytes")
    with safe_open(path, framework="np") as file:
        description = orjson.loads(file.metadata()[FORMAT_NAME])
        if (version := description["version"]) not in READABLE_VERSIONS:
            raise RoomprintError(f"{path} has model format {version!r}. Upgrade roomprint to read it.")
        arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    require(description.pop("crc32") == _checksum(description, arrays), "its checksum is wrong")
    return description, arrays


def save_model(locator: Locator, path: str | os.PathLike[str]) -> None:
    description = {
        "version": FORMAT_VERSION,
        "model": locator.name,
        "settings": vars(locator.settings) | {"device": "cpu"},
        "reads": locator.reads,
        "places": locator.places.to_json(),
        "transmitters": [each[:3] for each in locator.columns.transmitters],
        "notes": locator.notes,
    }
    with replacing(Path(path)) as draft:
        draft.write_bytes(pack(description, locator.arrays()))


def _places(fields: dict[str, Any]) -> Places:
    places = Places.from_json(fields)
    require(0 < len(places) == len(list(map(checked_labels, places.labels))), "its places do not add up")
    target, cell_size = places.scheme.target, places.scheme.cell_size
    require(target in get_args(Target), "unknown target")
    require(typed((cell_size,), NUMBER) and (cell_size is None or cell_size > 0), "an impossible cell size")
    return places


def _described(description: dict[str, Any]) -> Locator:
    require(description["model"] in MODELS, f"this version has no model {description['model']!r}")
    locator = create_model(description["model"], Settings(**description["settings"] | {"device": "cpu"}))
    locator.reads = description["reads"]
    require(type(locator.reads) is int and 0 < locator.reads <= MAX_WINDOW_READS, "an impossible window")
    locator.places = _places(description["places"])
    transmitters = description["transmitters"]
    require(0 < len(transmitters) <= MAX_TRANSMITTERS, "an impossible number of transmitters")
    locator.columns = Columns([checked_transmitter(Transmitter(*each)) for each in transmitters])
    locator.notes = list(map(str, description["notes"]))
    return locator


def _try_out(locator: Locator) -> None:
    """Arrays that do not fit together must fail now, not in the middle of a walk."""
    transmitters = locator.columns.transmitters[-TRIAL_TRANSMITTERS:]
    levels = np.random.default_rng(0).uniform(-95, -35, (TRIAL_READS, len(transmitters))).round().tolist()
    trial = [
        Read(tuple(map(Reading, transmitters[: 1 + tick**3], dbm, repeat(float(tick)))))
        for tick, dbm in enumerate(levels)
    ]
    with np.errstate(all="ignore"):
        answer = locator.predict(make_windows(Reads.from_records(SessionHeader("trial", "simulated"), trial)))
    shapes = [each.shape for each in (answer.probabilities, answer.position, answer.floor, answer.known)]
    expected = [(TRIAL_READS, *rest) for rest in ((len(locator.places),), (2,), (), ())]
    require(shapes == expected, "its arrays do not fit its places")
    require(np.isfinite(answer.probabilities).all(), "it gives no probabilities")
    require(not np.isinf(answer.position).any(), "it gives no position")


def load_model(path: str | os.PathLike[str]) -> Locator:
    if Path(path).is_dir():
        raise RoomprintError(
            f"{path} is a folder, not a model. For a survey, run `roomprint train --survey {path} -o MODEL`."
        )
    if not Path(path).is_file():
        raise RoomprintError(f"There is no model file {path}. Make one with `roomprint train -o {path}`.")
    try:
        description, arrays = unpack(Path(path))
        locator = _described(description)
        locator.restore(arrays)
        _try_out(locator)
    except RoomprintError, OSError, ImportError:
        raise
    except Exception as error:  # safetensors, numpy, scipy and torch each have their own
        raise RoomprintError(
            f"{path} is damaged or is not a roomprint model ({cause_of(error)}). Train it again."
        ) from error
    return locator


def as_model(given: Locator | AnyPath) -> Locator:
    return given if isinstance(given, Locator) else load_model(given)
