import math
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.collector import choose
from roomprint.collector import clock as clock_module
from roomprint.collector.backend import RadioUnavailableError, Reason
from roomprint.collector.clock import live_reads
from roomprint.collector.plan import load_plan
from roomprint.collector.rotation import Rotation
from roomprint.collector.visit import record_visit
from roomprint.core.errors import RoomprintError
from roomprint.core.folder import SurveyFolder
from roomprint.core.records import Labels, Read, Reading
from roomprint.labeling.survey import load_survey
from tests.radio_doubles import BEACON, ROUTER, FakeTime, Scripted


@pytest.fixture
def clock(monkeypatch):
    monkeypatch.setattr(clock_module, "time", fake := FakeTime())
    return fake


def test_ticks_do_not_drift_and_a_late_caller_gets_no_burst(clock):
    rng, times = np.random.default_rng(0), []
    with live_reads(backend=Scripted(clock)) as live:
        for number, read in enumerate(islice(live, 10_000)):
            times.append(read.time)
            clock.sleep(2.0 if number == 500 else rng.uniform(0, 0.2))
    assert (live.fresh, live.ticks) == (10_000, 10_004)
    assert times[-1] - times[0] == pytest.approx(10_003 * 0.4, abs=1e-3)
    assert np.diff(times).min() > 0.2


def test_stale_and_impossible_readings_are_dropped(clock):
    def script(_):
        now = clock.time()
        levels = [(-50, now), (-51, now - 30), (-52, now + 30), (0, now), (127, now), (-127, now)]
        return Read(tuple(Reading(ROUTER, *each) for each in levels))

    with live_reads(backend=Scripted(clock, script)) as live:
        assert [reading.dbm for reading in next(iter(live)).readings] == [-50]


def test_whatever_levels_a_back_end_gives_the_session_opens(clock, tmp_path):
    levels = {1: np.float32(-50.25), 2: -0.001, 3: -126.999, 4: np.float64(-60.5)}
    record_visit(tmp_path, "C1", duration=1.6, backend=Scripted(clock, levels.get))
    assert load_survey(tmp_path).reads.dbm.tolist() == [-50.25, -60.5]


def test_a_scan_that_heard_nothing_shows_in_the_next_read(clock):
    script = {1: Read((), (2437,)), 2: None, 3: -50, 4: -50}
    with live_reads(backend=Scripted(clock, script.get)) as live:
        assert [read.channels for read in islice(live, 2)] == [(2412, 2437), (2412,)]


def test_a_slow_radio_overtaken_by_a_quick_one_loses_nothing(clock, tmp_path):
    def late_scan(poll):
        return Read((Reading(ROUTER, -70, clock.time() - 1.5),), (2412,)) if poll % 5 == 0 else None

    radios = [Scripted(clock, late_scan), Scripted(clock, lambda poll: -60 if poll % 5 else None, BEACON)]
    record_visit(tmp_path, "C1", duration=4, backend=radios)
    reads = load_survey(tmp_path).reads
    assert reads.dbm.tolist().count(-70) == 2
    assert [read.channels for read in reads.records() if -70 not in [each.dbm for each in read.readings]] == [
        ()
    ] * 10


@given(st.dictionaries(st.integers(2, 20), st.sampled_from([-9e4, -3600, -2, -0.3, 0.3, 2, 9e4]), max_size=4))
def test_setting_the_clock_costs_at_most_a_read_and_the_session_opens(tmp_path_factory, steps):
    clock, survey = FakeTime(), tmp_path_factory.mktemp("survey")

    def script(poll):
        clock.set_by += steps.get(poll, 0)
        return -30 - poll

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(clock_module, "time", clock)
        record_visit(survey, "C1", duration=10, backend=Scripted(clock, script))
    levels = load_survey(survey).reads.dbm.tolist()
    assert levels == sorted(levels, reverse=True)
    assert len(levels) >= 25 - len(steps)


def test_after_sleep_the_visit_ends_but_live_reads_go_on(clock, tmp_path):
    def script(poll):
        clock.slept += 7200 * (poll == 6)
        return -50 if poll < 6 else -80

    with pytest.raises(RoomprintError, match="slept"):
        record_visit(tmp_path, "C1", backend=Scripted(clock, script))
    assert load_survey(tmp_path).reads.dbm.tolist() == [-50] * 5
    with live_reads(backend=Scripted(clock, script)) as live:
        assert list(islice(live, 7))[-1].readings[0].dbm == -80


@pytest.mark.parametrize("heard_for", [0, 5])
def test_silence_is_a_fault_and_leaves_no_empty_session(clock, tmp_path, heard_for):
    radio = Scripted(clock, lambda poll: -50 if poll <= heard_for else None)
    with pytest.raises(RadioUnavailableError, match=r"silent for 3\d s"):
        record_visit(tmp_path / "survey", "C1", backend=radio)
    assert not radio.running
    assert (tmp_path / "survey").exists() == bool(heard_for)


def test_with_both_radios_absent_beacons_are_a_warning_and_stuck_wifi_a_fault(clock, tmp_path, caplog):
    quiet = lambda _: None  # noqa: E731
    record_visit(tmp_path, "C1", duration=60, backend=[Scripted(clock), Scripted(clock, quiet, BEACON)])
    assert "heard nothing on Bluetooth" in caplog.text
    with pytest.raises(RadioUnavailableError, match="silent"):
        record_visit(tmp_path, "C1", backend=[Scripted(clock, quiet), Scripted(clock, sender=BEACON)])


def test_a_visit_counts_from_its_first_scan_and_hands_on_the_plan(clock, tmp_path):
    (tmp_path / "site.toml").write_text('[[rooms]]\nname = "Küche"\nfloor = 2\nregions = ["Sink"]\n')
    (tmp_path / "channels.txt").write_text("\ufeff2437, 5180  # upstairs\r\n", "utf-8")
    radio = Scripted(clock, lambda poll: -50 if poll >= 10 else None)
    visit = record_visit(tmp_path, Labels("KÜCHE", "sink", 1, 2), backend=radio)
    assert (visit.reads, visit.ticks) == (450, 450)
    assert set(load_survey(tmp_path).reads.labels()) == {Labels("Küche", "Sink", 1, 2, 2)}
    assert radio.focused_on == ({2437, 5180}, True)
    assert load_plan(SurveyFolder(tmp_path)) == {2412, 2437, 5180}


def test_the_first_back_end_that_works_is_chosen_for_each_radio(clock, monkeypatch):
    made = {}

    def make(name, _):
        made[name] = Scripted(clock, sender=BEACON if name == "ble" else ROUTER)
        made[name].name = name
        if name not in working:
            made[name].start = lambda: refuse(name)
        return made[name]

    def refuse(name):
        made[name].running = True
        raise RadioUnavailableError(Reason.DENIED, f"No {name}.", "Ask.")

    monkeypatch.setattr(choose, "make_backend", make)
    monkeypatch.setattr(choose.sys, "platform", "linux")
    working = {"networkmanager", "iwd", "ble"}
    with live_reads("both") as live:
        assert live.name == "networkmanager+ble"
        assert {reading.transmitter for reading in next(iter(live)).readings} == {ROUTER, BEACON}
    working = {"pywifi", "ble"}
    with pytest.raises(RadioUnavailableError, match="No nl80211"), live_reads("both"):
        pass
    assert not any(backend.running for backend in made.values())


def scans_made(seconds_for, channels, count=100):
    rotation, now, scans = Rotation(channels, 0.4, sweep=False, now=0), 0, []
    for _ in range(count):
        scans.append(scan := rotation.next_scan(now))
        now += math.ceil(seconds_for(len(scan)) / 0.4) * 0.4
        rotation.timed(len(scan), seconds_for(len(scan)))
        rotation.finished(scan, scan, now)
    return scans


@pytest.mark.parametrize(
    ("seconds_for", "size"),
    [
        (lambda count: 0.07 * count, 5),
        (lambda count: 0.015 * count, 11),
        (lambda count: 0.17 * count, 2),
        (lambda count: 0.07 * count + 0.2 * ((count - 1) // 2), 2),
        (lambda count: 0.9 + 0.03 * count, 11),
    ],
    ids=["usual", "quick", "slow", "connected", "large overhead"],
)
def test_scans_grow_or_shrink_to_fit_a_tick_and_take_turns_fairly(seconds_for, size):
    channels = range(2412, 2467, 5)
    settled = scans_made(seconds_for, channels)[30:]
    assert set(map(len, settled)) == {size}
    turns = [sum(channel in scan for scan in settled) for channel in channels]
    assert max(turns) - min(turns) <= 1


def test_a_sweep_follows_silence_and_comes_round_again():
    rotation = Rotation([2412], 0.4, sweep=False, now=0)
    assert rotation.next_scan(4) == (2412,)
    assert rotation.next_scan(6) is None
    rotation.swept(10)
    rotation.finished([2412, 2462], [2462], 308)
    assert rotation.next_scan(309) == (2412, 2462)
    assert rotation.next_scan(311) is None
