"""Finding and tuning a Linux WiFi interface that is in monitor mode."""

from contextlib import suppress

from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.backends import nl80211
from roomprint.collector.backends.netlink import Family, number, u32

SET_WIPHY = 2
WIPHY_MHZ = 38
TYPE_MONITOR = 6


class MonitorRadio:
    """The named monitor interface, or the first that is up. Closing tunes it back."""

    def __init__(self, kernel: Family, name: str | None) -> None:
        self._kernel = kernel
        monitors = {
            each[nl80211.IFNAME].rstrip(b"\0").decode(): each
            for each in kernel.request(nl80211.GET_INTERFACE, {}, dump=True)
            if nl80211.IFINDEX in each and number(each[nl80211.IFTYPE]) == TYPE_MONITOR
        }
        if not (choices := [each for each in monitors if name in (None, each)]):
            card = name or "wlan1"
            raise RadioUnavailableError(
                Reason.NO_RADIO,
                f"{name} is not in monitor mode." if name else "No WiFi interface is in monitor mode.",
                f"On a card that you can take offline, run as root: `ip link set {card} down; "
                f"iw dev {card} set type monitor; ip link set {card} up`.",
            )
        self.name = min(choices, key=lambda each: bool(nl80211.why_off(each)))
        if error := nl80211.why_off(self.name):
            raise error
        self._interface = nl80211.Interface(self.name, number(monitors[self.name][nl80211.IFINDEX]), False)
        self._found_on = self._mhz = number(monitors[self.name].get(WIPHY_MHZ, b""))
        self.channels = nl80211.usable_channels(kernel, self._interface)

    def tune(self, mhz: int) -> bool:
        """False if that is refused, as when the card is also connected to a network."""
        if mhz != self._mhz:
            with suppress(OSError):
                self._kernel.request(
                    SET_WIPHY, {nl80211.IFINDEX: u32(self._interface.number), WIPHY_MHZ: u32(mhz)}
                )
                self._mhz = mhz
        return mhz == self._mhz

    def can_hop(self) -> bool:
        return any(map(self.tune, sorted(self.channels - {self._mhz})))

    def close(self) -> None:
        if self._found_on:
            self.tune(self._found_on)
