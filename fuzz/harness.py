"""A small seeded mutation fuzzer.

A target is a module `target_NAME` with `seeds() -> list[bytes]` and `run(data)`. RoomprintError is the only
exception that `run` may raise. An input that earns a new error message is mutated further.
"""

import random
import re
import signal
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

from roomprint.core.errors import RoomprintError

TARGETS = sorted(file.stem.removeprefix("target_") for file in Path(__file__).parent.glob("target_*.py"))
HANG_CPU_S = 10
MAX_POOL = 500
TOKEN = re.compile(rb'"[^"\n]*"|-?[\d.]+|\[[^\[\]\n]*\]|\{[^{}\n]*\}|[a-z_]+')
AWKWARD = [
    *b'null true false 0 -1 -0.001 0.5 1e308 -1e308 1e-320 nan inf [] {} [[]] [null] "" "x" {"x":1}'.split(),
    *b"4294967296 18446744073709551615 99999999999999999999 2024-01-02 , ; ' \" = % \xef\xbb\xbf".split(),
    *(b"", b"\n", b"\r", b"\t", b" ", b"\0", b"\xff", b"\xff\xff\xff\x7f", b"\0\0\0\0", b"[" * 2000),
]


def mutate(data: bytes, pool: list[bytes], rng: random.Random) -> bytes:
    for _ in range(rng.choice((1, 1, 2, 4))):
        start = rng.randrange(len(data) + 1)
        end = min(len(data), start + rng.choice((0, 1, 2, 4, 16, 100)))
        match rng.randrange(8):
            case 0:
                data = data[:start] + rng.randbytes(end - start) + data[end:]
            case 1:
                data = (
                    data[:start]
                    + bytes(byte ^ 1 << rng.randrange(8) for byte in data[start:end])
                    + data[end:]
                )
            case 2:
                data = data[:start] + rng.choice(AWKWARD) + data[end:]
            case 3:
                other = rng.choice(pool)
                first = rng.randrange(len(other) + 1)
                data = data[:start] + other[first : first + rng.randrange(200)] + data[end:]
            case 4:
                data = data[:start]
            case _:
                if token := TOKEN.search(data, start):
                    data = data[: token.start()] + rng.choice(AWKWARD) + data[token.end() :]
    return data


class Hang(BaseException):
    """Not an Exception, so that the code under test cannot report it as a damaged file."""


@contextmanager
def _watchdog() -> Iterator[None]:
    def bark(*_):
        raise Hang

    if not hasattr(signal, "setitimer"):
        yield
        return
    before = signal.signal(signal.SIGPROF, bark)
    signal.setitimer(signal.ITIMER_PROF, HANG_CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)


def trials(name: str, seed: int = 0) -> Iterator[tuple[bytes, str | None]]:
    """Inputs without end, each with its fault if it found one. A fault's first line tells it from others."""
    target, rng = import_module(f"fuzz.target_{name}"), random.Random(seed)
    seeds = target.seeds()
    for data in seeds:
        target.run(data)
    pool, messages = list(seeds), set()
    while True:
        data, fault = mutate(rng.choice(rng.choice((seeds, pool))), pool, rng), None
        try:
            with _watchdog():
                target.run(data)
        except RoomprintError as error:
            message = re.sub(r"\d+|'.*'|/\S+", "", str(error))
            if message not in messages and len(pool) < MAX_POOL:
                messages.add(message)
                pool.append(data)
        except (Exception, Hang) as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = ([each for each in frames if "site-packages" not in each.filename] or frames)[-1]
            where = "" if isinstance(error, Hang) else f" at {frame.filename}:{frame.lineno}"
            fault = f"{type(error).__name__}{where}\n" + "".join(traceback.format_exception(error, limit=-4))
        yield data, fault
