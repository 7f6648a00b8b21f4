"""Whatever ends a visit, at most its last second is lost, its file opens, and a fault is called one."""

import random

import numpy as np
import pytest

from tests.lab.surveying import LEVELS, SURVEY, levels_of, sessions, start_collect


@pytest.fixture
def routers(guest):
    return guest.wifi.start_routers(LEVELS)


def fault_of(guest, pid):
    result = guest.shell.finish(pid, status=1)
    assert "Traceback" not in result["stderr"]
    assert result["stdout"].startswith("Saved")
    return result["stderr"].splitlines()[-1]


def test_collectors_sharing_a_survey_are_killed_at_random_moments(guest, routers):
    signals = ["SIGKILL", "SIGKILL", "SIGKILL", "SIGINT", "SIGTERM"]
    pids = [
        guest.shell.start(["collect", "--room", f"C{n}", "--survey", SURVEY]) for n in range(len(signals))
    ]
    for pid in pids:
        guest.shell.wait_for_text(pid, "fresh read")
    guest.shell.sleep(8)  # past the opening sweeps
    rng, stopped_at = random.Random(0), {}
    for number, (pid, signal) in enumerate(zip(pids, signals, strict=True)):
        guest.shell.sleep(rng.uniform(0.3, 1.5))
        stopped_at[f"C{number}"] = guest.shell.send_signal(pid, signal)
        printed = guest.shell.finish(pid, status=-9 if signal == "SIGKILL" else 0)
        assert printed["stdout"].startswith("Saved") == (signal != "SIGKILL")
    stored = sessions(guest)
    assert sorted(session.room[0] for session in stored) == list(stopped_at)
    for session in stored:
        assert session.time[-1] > stopped_at[session.room[0]] - 1
        assert all(
            levels_of(read).items() <= set(zip(routers, LEVELS, strict=True)) for read in session.records()
        )


def test_a_full_disk(guest, routers):
    guest.system.mount_small_disk("/tmp/work/small", kilobytes=64)
    pid = start_collect(guest, "--room C1", survey="/tmp/work/small/survey")
    guest.shell.run("cat /dev/zero >/tmp/work/small/filler", status=1)
    assert "No space left" in fault_of(guest, pid)
    ended = guest.shell.now()
    again = guest.shell.run("collect --room C2 --survey /tmp/work/small/survey", status=1)
    assert "No space left" in again["stderr"]
    (session,) = sessions(guest, "/tmp/work/small/survey")
    assert session.time[-1] > ended - 1


def test_a_radio_switched_off(guest, routers):
    pid = start_collect(guest, "--room C1")
    guest.shell.sleep(1.5)
    switched_off = guest.shell.now()
    guest.shell.run("rfkill block wifi")
    try:
        assert "rfkill unblock" in fault_of(guest, pid)
    finally:
        guest.shell.run("rfkill unblock wifi")
    assert sessions(guest)[0].time[-1] > switched_off - 1


def test_a_visit_that_ends_in_silence(guest, routers):
    pid = start_collect(guest, "--room C1 --duration 12")
    guest.shell.sleep(1.5)
    _, gone = guest.wifi.set_levels([None, None, None])
    assert "silent" in fault_of(guest, pid)
    assert gone - 1 < sessions(guest)[0].time[-1] <= gone


def test_the_clock_is_set_back_and_forth_and_then_the_computer_sleeps(guest, routers):
    pid = start_collect(guest, "--room C1")
    for hours in (-8, 16, -8):
        guest.shell.sleep(2)
        guest.system.set_clock_by(hours * 3600)
    guest.shell.sleep(2)
    asleep = guest.shell.send_signal(pid, "SIGSTOP")
    guest.wifi.set_levels([-90, -90, -90])
    guest.shell.sleep(12)
    guest.shell.send_signal(pid, "SIGCONT")
    assert "slept" in fault_of(guest, pid)
    (session,) = sessions(guest)
    gaps = np.sort(np.diff(session.time[1:]))
    assert gaps[-1] == pytest.approx(8 * 3600, abs=1)
    assert gaps[-2] < 1
    assert session.time[-1] - 8 * 3600 > asleep - 1
    assert set(session.dbm.tolist()) == set(LEVELS)
