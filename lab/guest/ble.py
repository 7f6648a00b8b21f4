"""An emulated Bluetooth LE controller on /dev/vhci, which hears beacons whose levels can be set.

Run as a module it is the controller. The host calls the other functions.
"""

import json
import os
import select
import struct
import sys
import time
from pathlib import Path
from typing import Any

from lab.guest import shell, system

SCENE = Path("/run/beacons.json")
ADVERTISING_INTERVAL_S = 0.1
COMMAND, EVENT = 0x01, 0x04
COMMAND_COMPLETE, LE_EVENT, ADVERTISING_REPORT, NOT_CONNECTABLE = 0x0E, 0x3E, 0x02, 0x03
SET_SCAN_ENABLE = 0x200C
ANSWERS = {
    0x1001: struct.pack("<BHBHH", 6, 0, 6, 0xFFFF, 0),  # version 4.0
    0x1002: bytes(64),  # no optional commands
    0x1003: b"\0\0\0\0\x60\0\0\0",  # LE only
    0x1009: bytes.fromhex("0100000000aa"),  # address
    0x0C14: bytes(248),  # name
    0x2002: struct.pack("<HB", 27, 4),  # buffers
    0x2003: bytes(8),  # LE features
    0x2007: b"\0",  # advertising power
    0x200F: b"\x08",  # accept list size
    0x201C: b"\xff" * 8,  # states
}


def _event(code: int, body: bytes) -> bytes:
    return bytes([EVENT, code, len(body)]) + body


def _report(beacon: dict[str, Any], turn: int) -> bytes:
    payload = bytes.fromhex(beacon["payloads"][turn % len(beacon["payloads"])])
    address = bytes.fromhex(beacon["address"].replace(":", ""))[::-1]
    head = bytes([ADVERTISING_REPORT, 1, NOT_CONNECTABLE, not beacon.get("public")])
    return _event(
        LE_EVENT, head + address + bytes([len(payload)]) + payload + struct.pack("b", beacon["dbm"])
    )


def _run_controller(obeys_filter: bool) -> None:
    device = os.open("/dev/vhci", os.O_RDWR)
    os.write(device, b"\xff\x00")
    scanning = filtering = False
    reported: set[str] = set()
    turn, began = 0, time.monotonic()
    while True:
        wait = began + turn * ADVERTISING_INTERVAL_S - time.monotonic()
        if select.select([device], [], [], max(0.0, wait))[0]:
            packet = os.read(device, 1024)
            if packet[0] == COMMAND:
                opcode = int.from_bytes(packet[1:3], "little")
                if opcode == SET_SCAN_ENABLE:
                    scanning, filtering, reported = bool(packet[4]), obeys_filter and bool(packet[5]), set()
                answer = b"\x01" + packet[1:3] + b"\0" + ANSWERS.get(opcode, b"")
                os.write(device, _event(COMMAND_COMPLETE, answer))
            continue
        for beacon in json.loads(SCENE.read_text()) if scanning else ():
            if not (filtering and beacon["address"] in reported):
                reported.add(beacon["address"])
                os.write(device, _report(beacon, turn))
        turn = int((time.monotonic() - began) / ADVERTISING_INTERVAL_S) + 1


def set_beacons(beacons: list[dict[str, Any]]) -> float:
    """Each has `address`, `dbm`, `payloads` (hex, sent in turn) and maybe `public`. Gives the time."""
    draft = SCENE.with_suffix(".draft")
    draft.write_text(json.dumps(beacons))
    draft.replace(SCENE)
    return shell.now()


def _adapter(method: str, *arguments: str) -> str:
    call = ["dbus-send", "--system", "--print-reply", "--dest=org.bluez", "/org/bluez/hci0"]
    names = ["string:org.bluez.Adapter1", "string:Powered"]
    return str(
        shell.run([*call, f"org.freedesktop.DBus.Properties.{method}", *names, *arguments], None)["stdout"]
    )


def switch(on: bool) -> float:
    _adapter("Set", f"variant:boolean:{str(on).lower()}")
    return shell.now()


def start(beacons: list[dict[str, Any]], obeys_filter: bool = True, monitors: bool = False) -> int:
    """BlueZ and a powered controller. Distributions run BlueZ without advertisement `monitors`."""
    set_beacons(beacons)
    shell.run("modprobe hci_vhci; rm -rf /var/lib/bluetooth/*; mkdir -p /var/lib/bluetooth")
    system.start_dbus()
    shell.start(["/usr/libexec/bluetooth/bluetoothd", "-n", *["-E"] * monitors])
    system.wait_for_bus_name("org.bluez")
    pid = shell.start([sys.executable, "-m", __name__, "obey" if obeys_filter else "ignore"])
    shell.wait_until(lambda: "boolean true" in _adapter("Get"), "a powered adapter", pause=0.2)
    return pid


if __name__ == "__main__":
    _run_controller(obeys_filter=sys.argv[1] == "obey")
