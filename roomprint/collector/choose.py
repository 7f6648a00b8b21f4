"""The back ends by name, and the choice among them. Each is imported only once it is tried."""

import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from typing import Literal, NamedTuple

from roomprint.collector.backend import Backend, RadioUnavailableError, Reason
from roomprint.core.errors import RoomprintError
from roomprint.core.records import Radio

type Radios = Literal["wifi", "ble", "both"]
EVERYWHERE = ("linux", "win32", "darwin")


class Entry(NamedTuple):
    location: str
    radio: Radio
    platforms: tuple[str, ...]
    automatic: bool = True


BACKENDS = {
    "nl80211": Entry("linux:Nl80211", "wifi", ("linux",)),
    "wpa_supplicant": Entry("linux_daemons:WpaSupplicant", "wifi", ("linux",)),
    "networkmanager": Entry("linux_daemons:NetworkManager", "wifi", ("linux",)),
    "iwd": Entry("linux_daemons:Iwd", "wifi", ("linux",)),
    "windows": Entry("windows:Windows", "wifi", ("win32",)),
    "macos": Entry("macos:MacOS", "wifi", ("darwin",)),
    "pywifi": Entry("pywifi_:Pywifi", "wifi", ("linux", "win32"), automatic=False),
    "scapy": Entry("monitor:Monitor", "wifi", EVERYWHERE, automatic=False),
    "ble": Entry("ble:Ble", "ble", EVERYWHERE),
}
"""In order of preference."""


def backend_names(radio: Radio, automatic_only: bool = False) -> list[str]:
    """This system's back ends for a radio, best first."""
    return [
        name
        for name, entry in BACKENDS.items()
        if entry.radio == radio
        and sys.platform in entry.platforms
        and (entry.automatic or not automatic_only)
    ]


def _entry(name: str) -> Entry:
    if name not in BACKENDS:
        raise RoomprintError(f"There is no back end {name!r}. Choose from {', '.join(BACKENDS)}.")
    return BACKENDS[name]


def make_backend(name: str, interface: str | None = None) -> Backend:
    """A back end that has not been started."""
    entry = _entry(name)
    if sys.platform not in entry.platforms:
        raise RadioUnavailableError(
            Reason.UNSUPPORTED,
            f"The {name} back end does not run on this system.",
            "Leave out --backend, and one that does is chosen.",
        )
    module, class_name = entry.location.split(":")
    kind = getattr(import_module(f"roomprint.collector.backends.{module}"), class_name)
    return kind() if interface is None else kind(interface=interface)


def candidates(radio: Radios | None, backend: str | None) -> dict[Radio, list[str]]:
    """For each radio wanted, the back ends to try. Without a radio: the named back end's, else WiFi."""
    if radio not in (None, "wifi", "ble", "both"):
        raise RoomprintError(f"There is no radio {radio!r}. Choose wifi, ble or both.")
    named = {_entry(backend).radio: [backend]} if backend else {}
    wanted: list[Radio] = ["wifi", "ble"] if radio == "both" else [radio] if radio else [*named] or ["wifi"]
    if not named.keys() <= set(wanted):
        raise RoomprintError(f"The {backend} back end does not listen to {radio}. Leave out --radio.")
    return {each: named.get(each) or backend_names(each, automatic_only=True) for each in wanted}


def first_working(names: Sequence[str], interface: str | None, start: Callable[[Backend], None]) -> Backend:
    """The first back end that `start` accepts. If none does, the preferred one's error is raised."""
    errors = []
    for name in names:
        try:
            backend = make_backend(name, interface)
            start(backend)
        except RadioUnavailableError as error:
            errors.append(error)
        else:
            return backend
    if errors:
        raise errors[0]
    raise RadioUnavailableError(
        Reason.UNSUPPORTED,
        f"No back end can listen on this system ({sys.platform}).",
        "Record on Linux, Windows or macOS, or pass a capture to --replay.",
    )
