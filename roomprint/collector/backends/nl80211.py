"""The kernel's WiFi interface: radios, scans and their results. Numbers are from linux/nl80211.h."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends.netlink import Attributes, Family, members, number, pack, u32, unpack
from roomprint.core.radio_frames import access_point
from roomprint.core.records import Origin, Reading

GET_WIPHY, GET_INTERFACE, GET_SCAN, TRIGGER_SCAN, NEW_SCAN_RESULTS, SCAN_ABORTED = 1, 5, 32, 33, 34, 35
IFINDEX, IFNAME, IFTYPE, WIPHY_BANDS, SCAN_FREQUENCIES, SCAN_SSIDS, BSS, SSID = 3, 4, 5, 22, 44, 45, 47, 52
SPLIT_WIPHY_DUMP = 174
BAND_FREQUENCIES, FREQUENCY_MHZ, FREQUENCY_DISABLED = 1, 1, 2
BSS_BSSID, BSS_MHZ, BSS_ELEMENTS, BSS_SIGNAL_MBM, BSS_SIGNAL_UNSPEC = 1, 2, 6, 7, 8
BSS_SEEN_MS_AGO, BSS_LAST_SEEN_BOOTTIME = 10, 15
TYPE_STATION, SSID_ELEMENT, FLAG_UP = 2, 0, 1
INTERFACES = Path("/sys/class/net")

NO_RADIO_REMEDY = (
    "Plug in a WiFi adapter (a virtual machine or container sees none of its host's), "
    "use --radio ble, or feed in a recording with --replay FILE."
)


class Interface(NamedTuple):
    name: str
    number: int
    associated: bool


def origin_of(interface: str) -> Origin:
    """Whether the interface is a real radio, or one of the kernel's simulated ones."""
    return "emulated" if "mac80211_hwsim" in (INTERFACES / interface).resolve().parts else "recorded"


def why_off(interface: str) -> RadioUnavailableError | None:
    """What keeps the interface from scanning, if anything does."""
    folder = INTERFACES / interface
    try:
        if int((folder / "flags").read_text(), 16) & FLAG_UP:
            return None
        blocked = any(state.read_text().strip() != "1" for state in folder.glob("phy80211/rfkill*/state"))
    except OSError:
        return RadioUnavailableError(Reason.NO_RADIO, f"{interface} has gone.", "Plug the adapter in again.")
    remedy = (
        "Turn off flight mode, or run `rfkill unblock wifi`."
        if blocked
        else f"Turn WiFi on, or run `sudo ip link set {interface} up`."
    )
    return RadioUnavailableError(Reason.OFF, f"WiFi is switched off on {interface}.", remedy)


def open_nl80211() -> Family:
    try:
        return Family("nl80211")
    except OSError as error:
        raise RadioUnavailableError(
            Reason.NO_RADIO, "This computer has no WiFi radio: no wireless driver is loaded.", NO_RADIO_REMEDY
        ) from error


def find_station(kernel: Family, name: str | None) -> Interface:
    """The named client interface, or else the best one: connected, then up, then the first."""
    stations = [
        Interface(each[IFNAME].rstrip(b"\0").decode(), number(each[IFINDEX]), SSID in each)
        for each in kernel.request(GET_INTERFACE, {}, dump=True)
        if IFINDEX in each and number(each[IFTYPE]) == TYPE_STATION
    ]
    if not stations:
        raise RadioUnavailableError(
            Reason.NO_RADIO, "This computer has no WiFi radio that can scan.", NO_RADIO_REMEDY
        )
    if named := [each for each in stations if name in (None, each.name)]:
        return min(named, key=lambda each: (not each.associated, bool(why_off(each.name)), each.number))
    choices = ", ".join(sorted(each.name for each in stations))
    raise RadioUnavailableError(
        Reason.NO_RADIO, f"{name!r} is no WiFi client interface.", f"Choose from {choices}."
    )


def usable_channels(kernel: Family, interface: Interface) -> set[int]:
    question = {IFINDEX: u32(interface.number), SPLIT_WIPHY_DUMP: b""}
    return {
        number(channel[FREQUENCY_MHZ])
        for part in kernel.request(GET_WIPHY, question, dump=True)
        for band in members(part.get(WIPHY_BANDS, b""))
        for channel in members(band.get(BAND_FREQUENCIES, b""))
        if FREQUENCY_DISABLED not in channel
    }


def trigger_scan(kernel: Family, interface: Interface, channels: Collection[int] | None) -> None:
    """An active scan, which is twice as quick as listening. The kernel only listens where it may not send."""
    request = {IFINDEX: u32(interface.number), SCAN_SSIDS: pack({1: b""})}
    if channels is not None:
        request[SCAN_FREQUENCIES] = pack(dict(enumerate(map(u32, channels))))
    kernel.request(TRIGGER_SCAN, request)


def scanned_channels(event: Attributes) -> set[int]:
    return set(map(number, unpack(event.get(SCAN_FREQUENCIES, b"")).values()))


def _ssid(elements: bytes) -> bytes:
    offset = 0
    while offset + 2 <= len(elements):
        end = offset + 2 + elements[offset + 1]
        if elements[offset] == SSID_ELEMENT:
            return elements[offset + 2 : end]
        offset = end
    return b""


def fresh_readings(
    dump: Iterable[Attributes], after: float, now: float, wall_ahead: float
) -> tuple[Reading, ...]:
    """The entries of the kernel's scan cache that were heard after a moment, one for each access point.

    `after` and `now` are on CLOCK_BOOTTIME, which `wall_ahead` turns into Unix time.
    """
    newest: dict[bytes, Reading] = {}
    for entry in dump:
        bss = unpack(entry.get(BSS, b""))
        if BSS_SIGNAL_UNSPEC in bss:
            raise RadioUnavailableError(
                Reason.UNSUPPORTED,
                "This WiFi driver gives signal strength in no known unit.",
                "Use another adapter.",
            )
        if BSS_LAST_SEEN_BOOTTIME in bss:
            heard = number(bss[BSS_LAST_SEEN_BOOTTIME]) / 1e9
        elif BSS_SEEN_MS_AGO in bss:
            heard = now - number(bss[BSS_SEEN_MS_AGO]) / 1000
        else:
            continue
        if heard <= after or BSS_SIGNAL_MBM not in bss:
            continue
        # A hidden network can be listed twice: from its beacon, and from its answer to a probe.
        bssid, time = bss[BSS_BSSID], heard + wall_ahead
        if bssid not in newest or time > newest[bssid].time:
            sender = access_point(bssid, number(bss[BSS_MHZ]), _ssid(bss.get(BSS_ELEMENTS, b"")))
            newest[bssid] = Reading(sender, number(bss[BSS_SIGNAL_MBM], signed=True) / 100, time)
    return tuple(newest.values())
