"""Running commands in the guest, and waiting by the guest's clock (which is not the host's)."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

USER_ID, NETDEV_ID = 1000, 101

# The user may read any file, since the checkout may be private. That gives no right to a radio.
AS_USER = (
    f"setpriv --reuid={USER_ID} --regid={USER_ID} --inh-caps=+dac_read_search --ambient-caps=+dac_read_search"
)
ROLES = {
    "root": [],
    "user": [*AS_USER.split(), "--clear-groups"],
    "netdev": [*AS_USER.split(), f"--groups={NETDEV_ID}"],
}

Command = str | Sequence[Any]


class _Job(NamedTuple):
    process: subprocess.Popen[bytes]
    folder: Path


_jobs: dict[int, _Job] = {}


def start(command: Command, role: str = "root", env: dict[str, str] | None = None) -> int:
    """Start a shell line or a list of words as one of `ROLES`, and give its process id."""
    words = ["sh", "-c", command] if isinstance(command, str) else list(map(str, command))
    folder = Path(tempfile.mkdtemp(dir="/run"))
    with (folder / "stdout").open("wb") as stdout, (folder / "stderr").open("wb") as stderr:
        process = subprocess.Popen(
            ROLES[role] + words,
            stdin=subprocess.PIPE,
            stdout=stdout,
            stderr=stderr,
            cwd="/tmp",
            env=os.environ | (env or {}),
            start_new_session=True,
        )
    _jobs[process.pid] = _Job(process, folder)
    return process.pid


def output(pid: int) -> dict[str, Any]:
    """`stdout` and `stderr` so far, and `status`, which is None while it runs."""
    process, folder = _jobs[pid]
    status = process.poll()
    return {name: (folder / name).read_text(errors="replace") for name in ("stdout", "stderr")} | {
        "status": status
    }


def finish(pid: int, status: int | None = 0, timeout: float = 90) -> dict[str, Any]:
    """Wait for the end, and fail on any other status than this one, unless that is None."""
    with suppress(subprocess.TimeoutExpired):
        _jobs[pid].process.wait(timeout)
    result = output(pid)
    if result["status"] is None or status not in (None, result["status"]):
        raise RuntimeError(
            f"{_jobs[pid].process.args} has status {result['status']}:\n{result['stdout']}{result['stderr']}"
        )
    return result


def run(command: Command, status: int | None = 0, timeout: float = 90, **how: Any) -> dict[str, Any]:
    """`start`, then `finish`."""
    return finish(start(command, **how), status, timeout)


def type_in(pid: int, text: str) -> None:
    keyboard = _jobs[pid].process.stdin
    assert keyboard
    keyboard.write(text.encode())
    keyboard.flush()


def send_signal(pid: int, name: str) -> float:
    """Send SIGINT, SIGKILL and so on, and give the time."""
    _jobs[pid].process.send_signal(signal.Signals[name])
    return now()


def now() -> float:
    return time.time()


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def wait_until(condition: Callable[[], Any], what: str, timeout: float = 60, pause: float = 0.05) -> None:
    deadline = time.monotonic() + timeout
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(f"Waited {timeout} s for {what}")
        time.sleep(pause)


def wait_for_text(pid: int, text: str, count: int = 1, timeout: float = 60) -> None:
    """Wait until the process has printed this text, on either stream."""

    def printed() -> bool:
        result = output(pid)
        found = (result["stdout"] + result["stderr"]).count(text) >= count
        if not found and result["status"] is not None:
            raise RuntimeError(f"Ended without printing {text!r}: {result}")
        return found

    try:
        wait_until(printed, repr(text), timeout)
    except TimeoutError as error:
        raise TimeoutError(f"{error}: {output(pid)}") from None


def stop_all() -> None:
    while _jobs:
        pid, (process, _) = _jobs.popitem()
        if process.poll() is None:
            os.killpg(pid, signal.SIGKILL)
        process.communicate()
