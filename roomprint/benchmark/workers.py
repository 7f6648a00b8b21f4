"""Cells on this machine's cores, in processes that never outlive the one that started them."""

import logging
import multiprocessing
import os
import threading
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import as_completed
from contextlib import suppress
from functools import cache
from typing import Any

from roomprint.core.errors import RoomprintError

log = logging.getLogger(__name__)

ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "LOKY_MAX_CPU_COUNT",
    ),
    "1",
)
IDLE_WORKER_S = 20
# By default loky restarts a worker that grows by 300 MB, taking it for a leak. Importing torch does that.
ROOM_TO_GROW = {"LOKY_MAX_MEMORY_LEAK_SIZE": "4e9"}


@cache
def _lifeline() -> tuple[Any, Any]:
    """A pipe whose writing end only this process holds, so that it closes however the process ends."""
    return multiprocessing.Pipe(duplex=False)


def _end_with_parent(lifeline: Any) -> None:
    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv_bytes()
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def run_locally(cells: Mapping[str, Callable[[], bytes]], jobs: int | None) -> Generator[tuple[str, bytes]]:
    import loky

    if jobs is not None and jobs < 1:
        raise RoomprintError(f"The number of jobs is at least 1, not {jobs}.")
    workers = min(jobs or loky.cpu_count(), len(cells))
    log.info("Running %d cells, %d at a time.", len(cells), workers)
    pool = loky.get_reusable_executor(
        workers,
        timeout=IDLE_WORKER_S,
        env=ONE_THREAD | ROOM_TO_GROW,
        initializer=_end_with_parent,
        initargs=_lifeline()[:1],
    )
    try:
        futures = {pool.submit(cell): key for key, cell in cells.items()}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except loky.BrokenProcessPool as error:
        raise RoomprintError(
            "A worker process died, most likely for want of memory. Finished cells are kept: "
            "run the same command again with fewer --jobs."
        ) from error
    except BaseException:
        pool.shutdown(kill_workers=True)
        raise
