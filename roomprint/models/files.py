"""The model file: safetensors arrays with a JSON description, so nothing in it can run."""

import os
from pathlib import Path

import numpy as np
import orjson
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from roomprint.core.errors import RoomprintError
from roomprint.core.files import replacing
from roomprint.core.records import Transmitter
from roomprint.dataset.places import Places
from roomprint.dataset.windows import Columns
from roomprint.models.base import Locator, Settings
from roomprint.models.registry import create_model

FORMAT_NAME = "roomprint-model"
FORMAT_VERSION = 1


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
    arrays = {name: np.array(array, order="C") for name, array in locator.arrays().items()}
    with replacing(Path(path)) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, {FORMAT_NAME: orjson.dumps(description).decode()}))


def load_model(path: str | os.PathLike[str]) -> Locator:
    if not Path(path).is_file():
        raise RoomprintError(f"There is no model file {path}. Make one with `roomprint train -o {path}`.")
    try:
        with safe_open(path, framework="np") as file:
            description = orjson.loads(file.metadata()[FORMAT_NAME])
            if (version := description["version"]) != FORMAT_VERSION:
                raise RoomprintError(f"{path} has model format {version!r}. Upgrade roomprint to read it.")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        locator = create_model(description["model"], Settings(**description["settings"]))
        locator.reads = int(description["reads"])
        locator.places = Places.from_json(description["places"])
        locator.columns = Columns([Transmitter(*each) for each in description["transmitters"]])
        locator.notes = list(description["notes"])
        locator.restore(arrays)
    except (SafetensorError, ValueError, TypeError, LookupError) as error:
        raise RoomprintError(
            f"{path} is damaged or is not a roomprint model ({error}). Train it again."
        ) from error
    return locator
