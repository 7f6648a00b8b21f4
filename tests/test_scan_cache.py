"""What drivers put into the kernel's scan cache that the lab's emulated radios never do."""

import struct

import pytest

from roomprint.collector.backend import RadioUnavailableError
from roomprint.collector.backends.netlink import pack, u32
from roomprint.collector.backends.nl80211 import fresh_readings


def entry(last_byte, dbm=-50.0, boottime=None, ms_ago=None, elements=b"\0\2R1", percent=None):
    """Attribute numbers are those of enum nl80211_bss."""
    fields = {1: bytes([2, 0, 0, 0, 0, last_byte]), 2: u32(2412), 6: elements}
    fields |= {7: struct.pack("=i", round(dbm * 100))} if percent is None else {8: bytes([percent])}
    fields |= {} if boottime is None else {15: struct.pack("=Q", round(boottime * 1e9))}
    fields |= {} if ms_ago is None else {10: u32(ms_ago)}
    return {47: pack(fields)}


def fresh(*entries):
    readings = fresh_readings(entries, after=99.0, now=100.0, wall_ahead=1000.0)
    return [(sender.id[-2:], sender.name, dbm, time) for sender, dbm, time in readings]


def test_the_time_of_hearing_wins_over_the_age_which_is_the_fallback():
    assert fresh(
        entry(1, boottime=99.5, ms_ago=0),
        entry(2, boottime=98.0, ms_ago=0),
        entry(3, dbm=-61.5, ms_ago=250),
        entry(4, ms_ago=1500),
        entry(5),
    ) == [("01", "R1", -50, 1099.5), ("03", "R1", -61.5, 1099.75)]


def test_a_hidden_network_listed_twice_gives_one_reading():
    assert fresh(entry(1, -52, 99.75), entry(1, -50, 99.5, elements=b"\0\0")) == [("01", "R1", -52, 1099.75)]


@pytest.mark.parametrize(
    ("elements", "name"), [(b"", None), (b"\0", None), (b"\3\1\6\0\1A", "A"), (b"\3\xff\0", None)]
)
def test_odd_elements_cost_only_the_name(elements, name):
    assert fresh(entry(1, boottime=99.5, elements=elements)) == [("01", name, -50, 1099.5)]


def test_a_percentage_is_not_passed_off_as_dbm():
    with pytest.raises(RadioUnavailableError, match="no known unit"):
        fresh(entry(1, boottime=99.5, percent=70))
