import numpy as np
import pytest

from roomprint.core.reads import Reads
from roomprint.dataset.windows import Columns, make_windows
from tests.lab.surveying import LEVELS, SURVEY, check_walk, levels_of, sessions, start_collect

WALK = [[-41, -77, -90], [-55, -62, -83], [-68, None, -71], [-80, -49, -58], [None, -36, -100]]


def record_walk(guest, routers, steps, seconds_each, **how):
    began = guest.wifi.set_levels(steps[0])
    pid = start_collect(guest, f"--room C1 --duration {seconds_each * len(steps)}", **how)
    times = guest.wifi.walk(steps[1:], seconds_each)
    guest.shell.finish(pid)
    (session,) = sessions(guest)
    check_walk(session, routers, steps, [began, *times])
    heard = list(zip(session.transmitter.tolist(), session.heard_at.tolist(), strict=True))
    assert len(set(heard)) == len(heard)
    return session


def test_nl80211_stores_the_levels_set_on_a_steady_tick(guest):
    """Routers vanish on this walk too, while the kernel's cache keeps them for 30 s."""
    session = record_walk(guest, guest.wifi.start_routers(LEVELS), [LEVELS, *WALK], seconds_each=2)
    header, (sweep, *scans) = session.sessions[0], session.records()
    assert (header.backend, header.origin) == ("nl80211", "emulated")
    assert len(sweep.channels) > 30
    assert {mhz for read in scans for mhz in read.channels} == {2412, 2437, 2462}
    assert len(session) >= 0.95 * 12 / 0.4
    first_heard = np.array(
        [min(each.time for each in read.readings) for read in scans[1:] if len(read.readings) == 3]
    )
    off_the_tick = (first_heard - first_heard[0] + 0.2) % 0.4 - 0.2
    assert np.median(np.abs(off_the_tick[-5:])) < 0.03


def test_a_user_scans_through_wpa_supplicant_and_stays_connected(guest):
    routers = guest.wifi.start_routers([*LEVELS, -45], channels=(1, 6, 11, 6))
    supplicant = guest.wifi.start_supplicant(join="R4")
    steps = [[*levels, -45] for levels in (LEVELS, *WALK)]
    session = record_walk(guest, routers, steps, seconds_each=2.5, role="netdev")
    assert session.sessions[0].backend == "wpa_supplicant"
    assert len(session) >= 0.9 * 15 / 0.4
    assert "DISCONNECTED" not in guest.shell.output(supplicant)["stdout"]
    assert "SSID: R4" in guest.shell.run("iw dev wlan0 link")["stdout"]


@pytest.mark.parametrize(
    ("start", "name"), [("start_network_manager", "networkmanager"), ("start_iwd", "iwd")]
)
def test_a_user_scans_through_the_daemon_on_the_bus(guest, start, name):
    routers = guest.wifi.start_routers(LEVELS)
    getattr(guest.wifi, start)()
    pid = start_collect(guest, "--room C1 --duration 13", role="netdev")
    guest.wifi.set_levels(WALK[0])
    guest.shell.finish(pid)
    (session,) = sessions(guest)
    reads = list(session.records())
    assert session.sessions[0].backend == name
    assert len(reads) >= 3
    assert levels_of(reads[0]) == dict(zip(routers, LEVELS, strict=True))
    assert levels_of(reads[-1]) == dict(zip(routers, WALK[0], strict=True))


def test_without_rights_or_a_radio_it_says_what_to_do_and_leaves_nothing(guest):
    def refusal(arguments="", **how):
        result = guest.shell.run(f"collect --room C1 --survey {SURVEY} {arguments}", status=1, **how)
        assert "Traceback" not in result["stderr"]
        return result["stderr"]

    guest.wifi.start_supplicant()
    assert "sudo" in refusal(role="user")
    assert "netdev" in refusal("--backend wpa_supplicant", role="user")
    assert "Choose from wlan0" in refusal("--interface eth7")
    guest.shell.run("ip link set wlan0 down")
    assert "ip link set wlan0 up" in refusal()
    guest.shell.run(f"test ! -e {SURVEY}")
    guest.system.reset(radios=0)
    assert "no WiFi radio" in refusal()
    guest.shell.run(f"test ! -e {SURVEY}")


def test_120_access_points_all_arrive(guest):
    expected = {
        bssid: dbm
        for router, (channel, dbm) in enumerate(zip((1, 6, 11), LEVELS, strict=True), 1)
        for bssid in guest.wifi.start_router(router, channel, dbm, networks=40)
    }
    guest.shell.finish(start_collect(guest, "--room C1 --duration 3"))
    (session,) = sessions(guest)
    assert len(expected) == 120
    assert len(session) >= 7
    assert all(levels_of(read) == expected for read in session.records())


def test_odd_ssids_harm_nothing_and_under_sudo_the_files_are_the_users(guest):
    ssids = [b"\x1b[2J\x1b]0;x\x07", b"\xff\xfeK\xc3", b'a\0b\n"', b"\0\0\0", "Küche [/red]".encode()]
    bssids = guest.wifi.start_router(1, 6, -50, ssids_hex=[ssid.hex() for ssid in ssids])
    pid = start_collect(guest, "--room C1 --duration 1", env={"SUDO_UID": "1000", "SUDO_GID": "1000"})
    printed = guest.shell.finish(pid)
    assert "strongest" in printed["stderr"]
    assert (printed["stdout"] + printed["stderr"]).replace("\n", "").isprintable()
    names = {each.id: each.name for each in sessions(guest)[0].transmitters}
    assert [names[bssid] for bssid in bssids] == [
        "\x1b[2J\x1b]0;x\x07",
        "\\xff\\xfeK\\xc3",
        'a\0b\n"',
        None,
        "Küche [/red]",
    ]
    assert guest.shell.run(f"find {SURVEY} -printf '%u:%g\n'")["stdout"].split() == ["user:user"] * 4


def test_many_channels_take_turns_and_a_later_room_extends_the_plan(guest):
    channels = (1, 2, 3, 5, 6, 8, 9, 11)
    mhz = [2407 + 5 * channel for channel in channels]
    routers = guest.wifi.start_routers([-60] * 8, channels)
    # As if the survey came from a radio with a band that this one lacks.
    guest.shell.run(f"mkdir {SURVEY}; echo 58320 >{SURVEY}/channels.txt")
    guest.wifi.set_level(8, None)
    guest.shell.finish(start_collect(guest, "--room near --duration 5"))
    guest.wifi.set_levels([None, *[-60] * 7])
    guest.shell.finish(start_collect(guest, "--room far --duration 5"))

    plan = guest.shell.run(f"grep -v '#' {SURVEY}/channels.txt")["stdout"]
    assert list(map(int, plan.split())) == [*mhz, 58320]
    near, far = sessions(guest)
    assert min(len(near), len(far)) >= 12
    for session, planned, absent in ((near, mhz[:7], 7), (far, mhz, 0)):
        known = {each.id: each for each in Reads.concat([near, far]).transmitters}
        batch = make_windows(session, length=1).batch(Columns([known[router] for router in routers]))
        scanned, heard = batch.scanned[:, 0], batch.heard[:, 0]
        assert scanned.tolist() == [[each in read.channels for each in mhz] for read in session.records()]
        assert (heard == scanned & (np.arange(8) != absent)).all()
        assert scanned[0].all()
        assert not scanned[1:].all(axis=1).any()
        turns = scanned[1:].sum(axis=0)
        assert turns[: len(planned)].min() >= turns.max() - 1
        assert not turns[len(planned) :].any()


def test_a_guided_walk_gives_no_room_the_readings_of_the_way_there(guest):
    routers = guest.wifi.start_routers(LEVELS)
    pid = start_collect(guest, "--room C1 --room C2 --duration 1")
    guest.shell.wait_for_text(pid, "Go to C2")
    # In the corridor another program fills the kernel's cache, and is still scanning on arrival.
    guest.wifi.set_levels([-88, -88, -88])
    guest.shell.run("iw dev wlan0 scan freq 2412 2437 2462; iw dev wlan0 scan trigger; sleep 0.5")
    _, arrived = guest.wifi.set_levels([-72, -52, None])
    guest.shell.type_in(pid, "\n")
    guest.shell.finish(pid)
    first, second = sessions(guest)
    assert (set(first.room), set(second.room)) == ({"C1"}, {"C2"})
    assert all(levels_of(read) == dict(zip(routers, LEVELS, strict=True)) for read in first.records())
    assert all(levels_of(read) == {routers[0]: -72, routers[1]: -52} for read in second.records())
    assert second.heard_at.min() > arrived
