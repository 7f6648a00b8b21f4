"""Cells on a Dask cluster. Their data travels through the scheduler, so no disk is shared."""

import logging
import os
import threading
import warnings
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from roomprint.benchmark.cells import Cell
from roomprint.benchmark.digests import Digester, source_digest
from roomprint.benchmark.workers import ONE_THREAD
from roomprint.core.errors import RoomprintError

log = logging.getLogger(__name__)

CONNECT_TIMEOUT_S = 10

# Thread limits and torch's random state belong to a whole process, so its cells take turns.
_turn = threading.Lock()


def _run_remotely(source: str, names: list[str], *packed: bytes) -> bytes:
    import cloudpickle

    if source != source_digest():
        raise RoomprintError(
            "A Dask worker runs another version of roomprint. Install this one on every worker, "
            "and restart them."
        )
    os.environ.update(ONE_THREAD)
    function, *values = map(cloudpickle.loads, packed)
    with _turn, threadpool_limits(1):
        return Cell(function, **dict(zip(names, values, strict=True))).run()


def _describe(workers: Mapping[str, int], cells: int) -> None:
    if not workers:
        log.info("The scheduler has no workers yet. Waiting for one.")
    else:
        log.info("Running %d cells on %d Dask workers.", cells, len(workers))
    if any(threads > 1 for threads in workers.values()):
        log.info("A worker runs one cell at a time. To use every core: --nworkers CORES --nthreads 1.")


@contextmanager
def _without_dask_chatter() -> Iterator[None]:
    """Sending the data is our intent, and a lost scheduler gets one message from us, not a traceback."""
    client_log = logging.getLogger("distributed.client")
    level = client_log.level
    client_log.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        client_log.setLevel(level)


def run_on_cluster(
    cells: Mapping[str, Cell], scheduler: str, digest: Digester
) -> Generator[tuple[str, bytes]]:
    try:
        import cloudpickle
        import distributed
    except ImportError as error:
        raise RoomprintError("--scheduler needs Dask. Install roomprint with its [cluster] extra.") from error
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RoomprintError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, "
            "and give its address as tcp://HOST:PORT."
        ) from error
    sent: dict[str, Any] = {}

    def send_once(value: Any) -> Any:
        # A task, unlike scattered data, stays with the scheduler and so outlives the worker that held it.
        key = f"argument-{digest(value)}"
        if key not in sent:
            sent[key] = client.submit(bytes, cloudpickle.dumps(value), key=key)
        return sent[key]

    with _without_dask_chatter(), client:
        _describe(client.nthreads(), len(cells))
        futures: dict[Any, str] = {}
        for order, (key, cell) in enumerate(cells.items()):
            packed = map(send_once, (cell.function, *cell.arguments.values()))
            call = (source_digest(), list(cell.arguments), *packed)
            futures[client.submit(_run_remotely, *call, key=f"cell-{key}", priority=-order)] = key
        try:
            for future in distributed.as_completed(futures, loop=client.loop):
                yield futures[future], future.result()
        except (CancelledError, distributed.KilledWorker) as error:
            raise RoomprintError(
                f"The cluster at {scheduler} went away, or a cell kept killing its workers. "
                "Finished cells are kept: run the same command again."
            ) from error
