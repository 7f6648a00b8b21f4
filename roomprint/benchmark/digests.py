"""Digests of data, settings and code, so that a stored result is reused only for the very same work."""

import dataclasses
import hashlib
import inspect
import marshal
from collections.abc import Callable, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

PACKAGE = Path(__file__).parent.parent
FOLDERS_WITHOUT_RESULTS = {"cli", "collector", "report"}
NUMERIC_LIBRARIES = ("numpy", "scipy", "scikit-learn", "torch")


def _digest(*parts: str | bytes) -> str:
    whole = hashlib.sha256()
    for part in parts:
        data = part.encode(errors="backslashreplace") if isinstance(part, str) else part
        whole.update(len(data).to_bytes(8))
        whole.update(data)
    return whole.hexdigest()


@cache
def source_digest() -> str:
    """Of roomprint's own code: a checkout changes far more often than its version number."""
    files = sorted(PACKAGE.rglob("*.py"), key=Path.as_posix)
    used = [each for each in files if FOLDERS_WITHOUT_RESULTS.isdisjoint(each.relative_to(PACKAGE).parts)]
    return _digest(*(each.read_text("utf-8") for each in used))


@cache
def software_digest() -> str:
    return _digest(source_digest(), *map(version, NUMERIC_LIBRARIES))


def _code(function: Callable[..., Any]) -> str | bytes:
    try:
        return inspect.getsource(inspect.getmodule(function) or function)
    except OSError, TypeError:  # typed at a prompt or in a notebook
        return marshal.dumps(function.__code__)


class Digester:
    """Digests values by content. It remembers each object, since many cells share one survey."""

    def __init__(self) -> None:
        self._seen: dict[int, tuple[Any, str]] = {}

    def __call__(self, value: Any) -> str:
        if value is None or isinstance(value, str | bytes | int | float | np.generic):
            return _digest(repr(value))
        if id(value) not in self._seen:
            self._seen[id(value)] = value, _digest(type(value).__name__, *self._parts(value))
        return self._seen[id(value)][1]

    def _parts(self, value: Any) -> list[str | bytes]:
        if isinstance(value, np.ndarray):
            content = repr(value.tolist()) if value.dtype == object else value.tobytes()
            return [str(value.dtype), str(value.shape), content]
        if dataclasses.is_dataclass(value) and not isinstance(value, type):
            return [self(getattr(value, field.name)) for field in dataclasses.fields(value)]
        if isinstance(value, Mapping):
            return [self(part) for item in value.items() for part in item]
        if isinstance(value, list | tuple | range):
            return [self(each) for each in value]
        if isinstance(value, Path):
            files = sorted(value.rglob("*")) if value.is_dir() else [value]
            return [_digest(each.name, each.read_bytes()) for each in files if each.is_file()]
        if inspect.isfunction(value) and "<" not in value.__qualname__:
            return [value.__module__, value.__qualname__, _code(value)]
        raise TypeError(
            f"A cell cannot hold {value!r}. Pass numbers, text, arrays, paths, top-level functions, "
            "or lists, dicts and dataclasses of those."
        )
