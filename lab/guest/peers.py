"""Other libraries used the plain way, for benchmarks/collector.py to measure `collect` against."""

import itertools
import time
from contextlib import closing
from statistics import median

from lab.guest import wifi
from lab.guest.system import STATION


def pywifi_fresh_per_second(seconds: float) -> float:
    """`scan` and `scan_results` in a loop. Router 1's level never stands still, so new results show."""
    import pywifi

    interface = next(each for each in pywifi.PyWiFi().interfaces() if each.name() == STATION)
    arrivals, last, end = [], None, time.monotonic() + seconds
    for dbm in itertools.cycle(range(-100, -39)):
        wifi.set_level(1, dbm)
        interface.scan()
        time.sleep(0.05)
        result = [each.signal for each in interface.scan_results() if each.bssid == wifi.bssid(1)]
        if result and result != last:
            arrivals.append(time.monotonic())
            last = result
        if time.monotonic() > end:
            break
    return 1 / median(later - earlier for earlier, later in itertools.pairwise(arrivals))


def dump_seconds() -> dict[str, float]:
    """The time to fetch and decode the kernel's scan results: ours, and pyroute2's."""
    from pyroute2.iwutil import IW
    from pyroute2.netlink import NLM_F_DUMP, NLM_F_REQUEST
    from pyroute2.netlink.nl80211 import nl80211cmd

    from roomprint.collector.backends import nl80211
    from roomprint.collector.backends.netlink import u32

    with closing(nl80211.open_nl80211()) as kernel, closing(IW()) as peer:
        index = nl80211.find_station(kernel, STATION).number

        def ours() -> int:
            dump = kernel.request(nl80211.GET_SCAN, {nl80211.IFINDEX: u32(index)}, dump=True)
            return len(nl80211.fresh_readings(dump, after=0, now=0, wall_ahead=0))

        def theirs() -> int:
            request = nl80211cmd()
            request["cmd"], request["attrs"] = nl80211.GET_SCAN, [["NL80211_ATTR_IFINDEX", index]]
            dump = peer.nlm_request(request, msg_type=peer.prid, msg_flags=NLM_F_REQUEST | NLM_F_DUMP)
            entries = [each.get_attr("NL80211_ATTR_BSS") for each in dump]
            return len(
                {
                    each.get_attr("NL80211_BSS_BSSID"): each.get_attr("NL80211_BSS_SIGNAL_MBM")
                    for each in entries
                }
            )

        assert ours() == theirs() > 0
        seconds = {}
        for name, fetch in (("roomprint", ours), ("pyroute2", theirs)):
            began = time.process_time()
            for _ in range(3):
                fetch()
            seconds[name] = (time.process_time() - began) / 3
        return seconds
