"""bleak, BlueZ and the kernel's Bluetooth stack, over an emulated controller."""

import json

import pytest

from lab.beacons import eddystone, eddystone_id, gadget, ibeacon, ibeacon_id
from tests.lab.surveying import levels, start_collect, stored


@pytest.mark.parametrize(
    ("obeys_filter", "monitors"),
    [(True, False), (True, True), (False, False)],
    ids=["filtering-controller", "filtering-controller-with-monitors", "unfiltering-controller"],
)
def test_each_beacon_is_heard_each_tick_at_the_level_set(guest, obeys_filter, monitors):
    guest.ble.start([ibeacon(1, -50), ibeacon(2, -61), eddystone(3, -72)], obeys_filter, monitors)
    collect = start_collect(guest, "--room C1 --radio ble --duration 4s")
    guest.shell.sleep(2)
    changed = guest.ble.set_beacons([ibeacon(1, -51), ibeacon(2, -90), eddystone(3, -72)])
    guest.shell.finish(collect)

    reads = stored(guest)
    assert (reads.sessions[0].origin, reads.sessions[0].backend) == ("emulated", "ble")
    ids = ibeacon_id(1), ibeacon_id(2), eddystone_id(3)
    assert levels(reads, end=changed - 0.1) == dict(zip(ids, ({-50}, {-61}, {-72}), strict=True))
    assert levels(reads, start=changed + 0.2) == dict(zip(ids, ({-51}, {-90}, {-72}), strict=True))
    for beacon in ids[:2]:
        ticks = sum(beacon in {each.transmitter.id for each in read.readings} for read in reads.records())
        assert ticks >= 9  # of 10
    # The beacons send ten advertisements a second. More readings than that would be repeats.
    assert len(reads.dbm) <= 3 * 10 * 4.5


def test_passers_by_and_missing_levels_are_left_out(guest):
    lasting = [gadget("00:11:22:33:44:55", -60, public=True), gadget("e0:11:22:33:44:55", -65)]
    passing = [
        gadget("50:11:22:33:44:55", -40),
        gadget("10:11:22:33:44:55", -40),
        gadget("f0:11:22:33:44:55", -40, maker=0x004C),
    ]
    no_level = [ibeacon(5, 127), ibeacon(6, -127), ibeacon(7, 0)]
    guest.ble.start([*lasting, *passing, *no_level, ibeacon(1, -70, "51:00:00:00:00:01")])
    collect = start_collect(guest, "--room C1 --radio ble --duration 3s")
    guest.ble.set_beacons([*lasting, *passing, *no_level, ibeacon(1, -75, "52:00:00:00:00:02")])
    assert "Several beacons" not in guest.shell.finish(collect)["stderr"]
    assert levels(stored(guest)) == {
        "00:11:22:33:44:55": {-60},
        "e0:11:22:33:44:55": {-65},
        ibeacon_id(1): {-70, -75},
    }


@pytest.mark.parametrize("monitors", [False, True])
def test_switching_bluetooth_off_is_a_fault_and_loses_nothing(guest, monitors):
    guest.ble.start([ibeacon(1, -50)], monitors=monitors)
    collect = start_collect(guest, "--room C1 --radio ble --duration 60s")
    guest.shell.sleep(2)
    before = guest.shell.now()
    guest.ble.switch(False)
    assert "Bluetooth is switched off" in guest.shell.finish(collect, status=1, timeout=10)["stderr"]
    assert stored(guest).time[-1] > before - 0.5


def test_both_radios_share_one_session(guest):
    routers = guest.wifi.start_routers([-45, -60, -75])
    guest.ble.start([ibeacon(1, -55), eddystone(2, -80)])
    guest.shell.finish(start_collect(guest, "--room C1 --radio both --duration 4s"))
    reads = stored(guest)
    assert [each.backend for each in reads.sessions] == ["nl80211+ble"]
    expected = dict(zip([*routers, ibeacon_id(1), eddystone_id(2)], (-45, -60, -75, -55, -80), strict=True))
    assert levels(reads) == {name: {dbm} for name, dbm in expected.items()}
    radios = [{each.transmitter.radio for each in read.readings} for read in reads.records()]
    assert radios[-9:].count({"wifi", "ble"}) >= 8


def test_doctor_measures_what_works_and_gives_a_fix_for_the_rest(guest):
    guest.wifi.start_routers([-45, -60, -75])
    guest.ble.start([ibeacon(minor, -55) for minor in range(4)])
    printed = guest.shell.run(["roomprint", "doctor", "--json", "--seconds", "2"])["stdout"]
    found = {each["backend"]: each for each in json.loads(printed)}
    assert {name for name, each in found.items() if each["works"]} == {"nl80211", "ble"}
    for name, transmitters in (("nl80211", 3), ("ble", 4)):
        assert found[name]["chosen"] and found[name]["origin"] == "emulated"
        assert found[name]["transmitters"] == transmitters
        assert 2.0 <= found[name]["fresh_per_second"] <= 2.5
    assert all(each["cause"] and each["remedy"] for each in found.values() if not each["works"])

    guest.ble.switch(False)
    printed = guest.shell.run(["roomprint", "doctor"], role="user", status=1)["stdout"]
    assert "nl80211: not permitted" in printed and "sudo" in printed
    assert "ble: switched off" in printed and "bluetoothctl power on" in printed
