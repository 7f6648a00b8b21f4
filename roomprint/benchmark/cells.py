"""Independent pieces of work, run on every core or on a Dask cluster, and stored as each one ends."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import orjson

from roomprint.benchmark.digests import Digester, software_digest
from roomprint.benchmark.workers import run_locally
from roomprint.core.files import replacing

log = logging.getLogger(__name__)

SECONDS_BETWEEN_PROGRESS_LINES = 5.0


class Cell:
    """A call of a top-level function whose result depends on its arguments alone.

    The result comes back as it is stored, through JSON: tuples and arrays as lists, NaN as None.
    """

    def __init__(self, function: Callable[..., Any], /, **arguments: Any) -> None:
        self.function = function
        self.arguments = arguments

    def run(self) -> bytes:
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
        return orjson.dumps(self.function(**self.arguments), lambda array: array.tolist(), options)


def run_cells(
    cells: Sequence[Cell],
    store: str | os.PathLike[str],
    scheduler: str | None = None,
    jobs: int | None = None,
) -> list[Any]:
    """Each cell's result, in order. Those already in the folder `store` are not run again.

    Cells start in the order given, in `jobs` processes (default: every usable core) or on the Dask
    `scheduler`. Each gets one thread, so that its result does not depend on where it ran. Workers do not
    import the calling script, which therefore needs no `__main__` guard.
    """
    digest = Digester()
    keys = [digest([software_digest(), cell.function, sorted(cell.arguments.items())]) for cell in cells]
    files = {key: Path(store) / f"{key[:32]}.json" for key in keys}
    results = {}
    for key, file in files.items():
        with suppress(FileNotFoundError, orjson.JSONDecodeError):
            results[key] = orjson.loads(file.read_bytes())
    waiting = {key: cell for key, cell in zip(keys, cells, strict=True) if key not in results}
    if results:
        log.info("Reusing %d of %d cells from %s.", len(results), len(files), store)
    if waiting:
        if scheduler:
            from roomprint.benchmark.cluster import run_on_cluster

            finished = run_on_cluster(waiting, scheduler, digest)
        else:
            finished = run_locally({key: cell.run for key, cell in waiting.items()}, jobs)
        progress = _Progress(len(waiting))
        with closing(finished):
            for key, result in finished:
                with replacing(files[key]) as draft:
                    draft.write_bytes(result)
                results[key] = orjson.loads(result)
                progress.advance()
    return [results[key] for key in keys]


class _Progress:
    def __init__(self, total: int) -> None:
        self._total, self._done = total, 0
        self._started = self._last_line = time.monotonic()

    def advance(self) -> None:
        self._done += 1
        now = time.monotonic()
        elapsed = now - self._started
        if self._done == self._total:
            log.info("%d/%d cells, done in %s.", self._done, self._total, _duration(elapsed))
        elif now - self._last_line >= max(SECONDS_BETWEEN_PROGRESS_LINES, elapsed / 20):
            self._last_line = now
            left = elapsed / self._done * (self._total - self._done)
            log.info("%d/%d cells, about %s left.", self._done, self._total, _duration(left))


def _duration(seconds: float) -> str:
    return f"{max(1, seconds):.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
