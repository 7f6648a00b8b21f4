"""Model files, damaged byte by byte. Whatever is accepted must give valid JSON or a clear error."""

import tempfile
from pathlib import Path

import orjson

from roomprint.locate.sources import locate_replay
from roomprint.models.files import load_model
from tests.scenes import small_home

_folder = tempfile.TemporaryDirectory()
MODEL = Path(_folder.name, "model")
WALK = small_home(visits=1, reads=3, seed=1, missing=0.3)


def seeds() -> list[bytes]:
    return [
        file.read_bytes() for file in sorted(Path(__file__).parent.parent.glob("tests/formats/*/*.model"))
    ]


def run(data: bytes) -> None:
    MODEL.write_bytes(data)
    model = load_model(MODEL)
    for estimate in locate_replay(model, WALK):
        orjson.loads(estimate.to_json())
