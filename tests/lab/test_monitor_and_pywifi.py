"""scapy and pywifi on the real Linux wireless stack."""

import numpy as np

from tests.lab.surveying import LEVELS, SURVEY, levels, start_collect, stored


def test_scapy_hops_and_records_the_levels_set(guest):
    routers = guest.wifi.start_routers(LEVELS)
    monitor = guest.wifi.start_monitor(3)
    collect = start_collect(guest, "--room C1 --backend scapy --duration 6s")
    guest.shell.sleep(3)
    before, after = guest.wifi.set_levels([-80, None, -40])
    guest.shell.finish(collect)

    reads = stored(guest)
    assert (reads.sessions[0].origin, reads.sessions[0].backend) == ("emulated", "scapy")
    assert levels(reads, end=before) == {name: {dbm} for name, dbm in zip(routers, LEVELS, strict=True)}
    assert levels(reads, start=after + 0.05) == {routers[0]: {-80}, routers[2]: {-40}}
    assert {(each.name, each.mhz) for each in reads.transmitters} == {
        ("R1", 2412),
        ("R2", 2437),
        ("R3", 2462),
    }
    assert len(reads) >= 0.95 * 6 / 0.4
    assert list(reads.records())[-1].channels == (2412, 2437, 2462)
    assert "channel 3 " in guest.shell.run(["iw", "dev", monitor, "info"])["stdout"]


def test_scapy_says_what_it_needs_and_notices_a_card_going_down(guest):
    guest.wifi.start_routers(LEVELS[:1], [1])
    command = f"collect --survey {SURVEY} --room C1 --backend scapy"
    assert "set type monitor" in guest.shell.run(f"{command} --interface wlan0", status=1)["stderr"]
    monitor = guest.wifi.start_monitor(1)
    assert "sudo" in guest.shell.run(command, role="user", status=1)["stderr"]
    collect = start_collect(guest, "--room C1 --backend scapy")
    guest.shell.run(["ip", "link", "set", monitor, "down"])
    assert f"{monitor} stopped" in guest.shell.finish(collect, status=1, timeout=10)["stderr"]
    assert set(stored(guest).dbm) == {LEVELS[0]}


def test_pywifi_gives_all_of_120_networks_once_a_scan_and_none_stale(guest):
    crowd = guest.wifi.start_router(1, 1, -50, networks=119)
    (leaving,) = guest.wifi.start_router(2, 6, -70)
    guest.wifi.start_supplicant()
    collect = start_collect(guest, "--room C1 --backend pywifi --duration 9s", role="netdev")
    guest.shell.sleep(2)  # the second scan is past 2.4 GHz by now
    before, after = guest.wifi.set_levels([-65, None])
    printed = guest.shell.finish(collect)["stderr"]

    reads = stored(guest)
    assert levels(reads, end=before) == {name: {-50} for name in crowd} | {leaving: {-70}}
    assert levels(reads, start=after) == {name: {-65} for name in crowd}
    assert len(set(zip(reads.transmitter, reads.heard_at, strict=True))) == len(reads.dbm)
    assert reads.counts[0] == 120 and reads.counts[-1] == 119
    assert (np.diff(reads.time) > 3).all()
    assert "pywifi 20" not in printed and "Find bss" not in printed
    assert guest.shell.run("ls /tmp")["stdout"].count("pywifi") == 0
