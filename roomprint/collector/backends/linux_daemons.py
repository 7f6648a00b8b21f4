"""WiFi on Linux without root: the daemon that manages the radio is asked to scan."""

import socket
from pathlib import Path
from typing import Any

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.linux import LinuxWifi

SUPPLICANT_SOCKETS = Path("/run/wpa_supplicant")
ANSWER_TIMEOUT_S = 5.0
ANOTHER_WAY = "Leave out --backend, or run this with sudo."


class WpaSupplicant(LinuxWifi):
    """Through the control socket, which takes a list of channels and so is as quick as nl80211."""

    name = "wpa_supplicant"

    def _connect(self) -> None:
        path = SUPPLICANT_SOCKETS / self.interface.name
        self._socket = self._opened.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        self._socket.settimeout(ANSWER_TIMEOUT_S)
        self._socket.bind("")  # an abstract address, which leaves no file behind
        try:
            self._socket.connect(str(path))
        except PermissionError as error:
            raise RadioUnavailableError(
                Reason.DENIED,
                f"You may not use {path}.",
                f"Join the group that owns {path.parent} (`sudo adduser $USER netdev` on Debian), "
                "then log in again.",
            ) from error
        except OSError as error:
            raise RadioUnavailableError(
                Reason.NOT_INSTALLED, f"No wpa_supplicant listens at {path}.", ANOTHER_WAY
            ) from error

    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        # TYPE=ONLY keeps the results out of network selection, so that our scans cause no roaming.
        limit = "" if channels is None else f" freq={','.join(map(str, channels))}"
        self._socket.send(f"SCAN TYPE=ONLY{limit}".encode())
        return self._socket.recv(4096).startswith(b"OK")


class _BusDaemon(LinuxWifi):
    """Neither daemon takes a list of channels, so every scan is a full one."""

    retry_s = 0.25
    title: str
    bus_name: str

    def _call(self, path: str, member: str, signature: str = "", *body: Any) -> list[Any] | None:
        """The method's results, or None if the daemon declines for now."""
        import asyncio
        from concurrent.futures import ThreadPoolExecutor

        from dbus_fast import BusType, DBusFastError, Message, MessageFlag
        from dbus_fast.aio import MessageBus

        interface, _, method = member.rpartition(".")
        message = Message(self.bus_name, path, interface, method, signature=signature, body=list(body))
        message.flags = MessageFlag.NO_AUTOSTART  # a second manager waking up would take the radio over

        async def call() -> Any:
            bus = await MessageBus(bus_type=BusType.SYSTEM).connect()
            try:
                return await bus.call(message)
            finally:
                bus.disconnect()

        absent = RadioUnavailableError(Reason.NOT_INSTALLED, f"{self.title} is not running.", ANOTHER_WAY)
        try:
            with ThreadPoolExecutor(1) as thread:  # the caller's own thread may be running an event loop
                reply = thread.submit(asyncio.run, asyncio.wait_for(call(), ANSWER_TIMEOUT_S)).result()
        except (OSError, EOFError, DBusFastError) as error:
            raise absent from error
        if reply.error_name is None:
            return list(reply.body)
        if reply.error_name.endswith(("ServiceUnknown", "NameHasNoOwner")):
            raise absent
        if reply.error_name.endswith(("AccessDenied", "PermissionDenied")):
            raise RadioUnavailableError(
                Reason.DENIED,
                f"{self.title} does not let you start scans.",
                "Log in at the computer itself, join the group netdev, or run this with sudo.",
            )
        return None

    def _unmanaged(self) -> RadioUnavailableError:
        cause = f"{self.title} does not manage {self.interface.name}."
        return RadioUnavailableError(Reason.NO_RADIO, cause, ANOTHER_WAY)


class NetworkManager(_BusDaemon):
    name = "networkmanager"
    title, bus_name = "NetworkManager", "org.freedesktop.NetworkManager"
    UNMANAGED = 10

    def _connect(self) -> None:
        root = "/org/freedesktop/NetworkManager"
        if not (found := self._call(root, f"{self.bus_name}.GetDeviceByIpIface", "s", self.interface.name)):
            raise self._unmanaged()
        self._device = found[0]
        state = self._call(
            self._device, "org.freedesktop.DBus.Properties.Get", "ss", f"{self.bus_name}.Device", "State"
        )
        if not state or state[0].value <= self.UNMANAGED:
            raise self._unmanaged()

    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        return (
            self._call(self._device, f"{self.bus_name}.Device.Wireless.RequestScan", "a{sv}", {}) is not None
        )


class Iwd(_BusDaemon):
    name = "iwd"
    title, bus_name = "iwd", "net.connman.iwd"

    def _connect(self) -> None:
        (objects,) = self._call("/", "org.freedesktop.DBus.ObjectManager.GetManagedObjects") or [{}]
        for path, interfaces in objects.items():
            station = f"{self.bus_name}.Station" in interfaces
            if station and interfaces[f"{self.bus_name}.Device"]["Name"].value == self.interface.name:
                self._station = path
                return
        raise self._unmanaged()

    def _start_scan(self, channels: tuple[int, ...] | None) -> bool:
        return self._call(self._station, f"{self.bus_name}.Station.Scan") is not None
