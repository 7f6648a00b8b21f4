"""Booting the guest, and calling its functions from the host."""

import compileall
import json
import os
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).resolve().parent.parent
USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
CACHE = Path(os.environ.get("ROOMPRINT_LAB_CACHE") or USER_CACHE / "roomprint-lab")
HOST_TIMEOUT_S = 600


class LabError(Exception):
    pass


class _GuestModule:
    def __init__(self, call: Callable[..., Any], name: str) -> None:
        self._call, self._name = call, name

    def __getattr__(self, function: str) -> Callable[..., Any]:
        return partial(self._call, self._name, function)


class Guest:
    """`guest.wifi.set_level(1, -60)` runs `set_level` of lab/guest/wifi.py there, and so for any module.

    Arguments and results travel as JSON.
    """

    def __init__(self, qemu: subprocess.Popen[bytes], exchange: Path) -> None:
        self._qemu, self._exchange = qemu, exchange
        self._receive()

    def __getattr__(self, module: str) -> Any:
        if not (REPOSITORY / "lab" / "guest" / f"{module}.py").exists():
            raise AttributeError(f"There is no lab/guest/{module}.py")
        return _GuestModule(self._call, module)

    def fetch(self, path: str) -> Path:
        """A copy on the host of a file or folder of the guest, kept until the guest shuts down."""
        folder = Path(tempfile.mkdtemp(dir=self._exchange))
        self.shell.run(["cp", "-r", path, f"/exchange/{folder.name}/"])
        return folder / Path(path).name

    def send(self, path: Path) -> str:
        """Make a host file readable in the guest, and give its path there."""
        folder = Path(tempfile.mkdtemp(dir=self._exchange))
        shutil.copy(path, folder)
        return f"/exchange/{folder.name}/{path.name}"

    def _call(self, module: str, function: str, /, *args: Any, **kwargs: Any) -> Any:
        assert self._qemu.stdin
        self._qemu.stdin.write(json.dumps([module, function, args, kwargs]).encode() + b"\n")
        self._qemu.stdin.flush()
        return self._receive()

    def _receive(self) -> Any:
        assert self._qemu.stdout
        answered, _, _ = select.select([self._qemu.stdout], [], [], HOST_TIMEOUT_S)
        line = self._qemu.stdout.readline() if answered else b""
        if not line:
            self._qemu.kill()  # a late answer must not be taken for the next call's
            console = (self._exchange / "console.log").read_text(errors="replace")
            raise LabError(f"The guest stopped answering. Its console ends:\n{console[-3000:]}")
        answer = json.loads(line)
        if "error" in answer:
            raise LabError(f"In the guest:\n{answer['error']}")
        return answer["result"]


def _host_folders() -> list[Path]:
    """This checkout and this Python, which the guest sees at the same paths."""
    folders: list[Path] = []
    for folder in sorted({REPOSITORY, Path(sys.prefix), Path(sys.base_prefix)}):
        if not any(folder.is_relative_to(each) for each in (Path("/usr"), *folders)):
            folders.append(folder)
    return folders


def _share(tag: str, folder: Path, options: str = ",readonly=on") -> list[str]:
    path = str(folder).replace(",", ",,")
    return ["-virtfs", f"local,path={path},mount_tag={tag},security_model=none,multidevs=remap{options}"]


def _qemu_command(exchange: Path, folders: dict[str, Path]) -> list[str]:
    return [
        *shlex.split("qemu-system-x86_64 -accel tcg -cpu Nehalem -smp 1 -m 1024 -nic none -nodefaults"),
        # The guest's clock counts instructions while it computes, so a slow host hardly disturbs its timing.
        *shlex.split("-icount shift=0,sleep=on -display none -no-reboot"),
        *("-serial", f"file:{exchange / 'console.log'}", "-serial", "stdio"),
        *("-kernel", str(CACHE / "vmlinuz"), "-initrd", str(CACHE / "initrd.cpio")),
        *("-append", "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests"),
        *_share("exchange", exchange, options=""),
        *_share("usr", Path("/usr")),
        *_share("packages", CACHE / "root"),
        *(word for tag, folder in folders.items() for word in _share(tag, folder)),
    ]


@contextmanager
def boot() -> Iterator[Guest]:
    """A running guest without a network. It can write to nothing of the host's but one temporary folder."""
    if not (CACHE / "recipe").exists():
        raise LabError("The lab has not been built. Run lab/setup.sh.")
    for package in ("roomprint", "lab"):
        compileall.compile_dir(REPOSITORY / package, quiet=2)  # the guest could not keep what it compiles
    folders = {f"host{number}": folder for number, folder in enumerate(_host_folders())}
    environment = {
        "PYTHON": sys.executable,
        "PYTHONPATH": str(REPOSITORY),
        "PATH": f"{Path(sys.executable).parent}:/usr/sbin:/usr/bin:/busybox",
        "LANG": "C.UTF-8",
        "HOME": "/tmp",
    }
    with tempfile.TemporaryDirectory(prefix="roomprint-lab-") as name:
        exchange = Path(name)
        (exchange / "console.log").touch()
        (exchange / "mounts").write_text("".join(f"{tag} {folder}\n" for tag, folder in folders.items()))
        (exchange / "environment").write_text(
            "".join(f"export {key}={shlex.quote(value)}\n" for key, value in environment.items())
        )
        command = _qemu_command(exchange, folders)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as qemu:
            try:
                yield Guest(qemu, exchange)
            finally:
                qemu.kill()
