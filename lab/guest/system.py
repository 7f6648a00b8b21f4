"""The guest's accounts and system bus, and the clean slate that each test starts from."""

import time
from contextlib import ExitStack
from pathlib import Path

from lab.guest import shell

STATION, MONITOR = "wlan0", "wlan9"
RADIOS = 10
"""The station, eight for routers, and the monitor."""

cleanup = ExitStack()
"""Whatever a guest module puts here is undone at the next `reset`."""


def prepare() -> None:
    user, netdev = shell.USER_ID, shell.NETDEV_ID
    Path("/etc/passwd").write_text(
        f"root:x:0:0::/tmp:/bin/sh\nmessagebus:x:100:100::/:/bin/false\nuser:x:{user}:{user}::/tmp:/bin/sh\n"
    )
    Path("/etc/group").write_text(
        f"root:x:0:\nmessagebus:x:100:\nnetdev:x:{netdev}:user\nbluetooth:x:102:\nuser:x:{user}:\n"
    )
    Path("/etc/machine-id").write_text("0123456789abcdef" * 2 + "\n")
    Path("/etc/bluetooth/main.conf").write_text("[Policy]\nAutoEnable=true\n")
    shell.run("hostname lab; ip link set lo up")


def reset(radios: int = RADIOS) -> None:
    """No process left, an empty /tmp/work, and new radios: the station up, the monitor down."""
    cleanup.close()
    shell.stop_all()
    shell.run(
        "set -e; rm -rf /tmp/work /run/dbus /run/wpa_supplicant /run/NetworkManager; mkdir -m 777 /tmp/work;"
        "if [ -d /sys/module/mac80211_hwsim ]; then rmmod mac80211_hwsim; fi"
    )
    if radios:
        shell.run(
            f"set -e; modprobe mac80211_hwsim radios={radios};"
            f"ip link set {STATION} up; iw dev {MONITOR} set type monitor"
        )


def start_dbus() -> None:
    if not Path("/run/dbus").exists():
        Path("/run/dbus").mkdir()
        shell.wait_for_text(
            shell.start("exec dbus-daemon --system --nofork --nopidfile --print-address"), "unix:"
        )


def wait_for_bus_name(name: str) -> None:
    bus = "--dest=org.freedesktop.DBus / org.freedesktop.DBus"
    question = f"dbus-send --system --print-reply {bus}.NameHasOwner string:{name}"
    shell.wait_until(lambda: "true" in shell.run(question)["stdout"], name, pause=0.2)


def set_clock_by(seconds: float) -> None:
    time.clock_settime(time.CLOCK_REALTIME, time.time() + seconds)


def mount_small_disk(path: str, kilobytes: int) -> None:
    shell.run(f"mkdir -p {path} && mount -t tmpfs -o size={kilobytes}k tmpfs {path}")
    cleanup.callback(shell.run, ["umount", "-l", path])
