"""How an import groups readings into reads, and reads into visits."""

import pandas as pd
import pytest

from roomprint.labeling.survey import load_survey
from tests.tables import importer

T = 1710410400


@pytest.fixture
def run(cli, tmp_path):
    return importer(cli, tmp_path)


def test_unrelated_scans_never_share_a_window(run):
    run("a,b\n-50,-60\n-70,-40\n-50,-60\n")
    assert len(load_survey(run.survey).reads.sessions) == 3


def test_readings_are_grouped_by_silence_tick_and_room(run):
    rows = [(0, "A"), (0.05, "A"), (0.45, "A"), (0.45, "A"), (0.783, "A")]
    rows += [(2 + tenth / 10, "A") for tenth in range(6)] + [(2.55, "B")]
    run(
        "session,time,room,transmitter,rssi\n"
        + "".join(f"s,{t},{room},t{i},-50\n" for i, (t, room) in enumerate(rows))
    )
    assert load_survey(run.survey).reads.counts.tolist() == [2, 2, 1, 4, 2, 1]


def test_visits_are_inferred_from_device_room_and_gaps(run):
    stays = [
        (0, "A", "p"),
        (10, "B", "p"),
        (20, "A", "p"),
        (30, "B", "p"),
        (130, "A", "p"),
        (1000, "A", "p"),
        (0, "A", "q"),
    ]
    rows = (
        f"{T + start + tick},{room},{device},a,-50\n" for start, room, device in stays for tick in range(3)
    )
    run("time,room,device,transmitter,rssi\n" + "".join(rows))
    sessions = load_survey(run.survey).reads.by_session()
    found = sorted((each.sessions[0].device, each.time[0] - T, each.room[0], len(each)) for each in sessions)
    assert found == [
        ("p", 0, "A", 6),
        ("p", 10, "B", 6),
        ("p", 130, "A", 3),
        ("p", 1000, "A", 3),
        ("q", 0, "A", 3),
    ]


def test_two_devices_never_share_a_session(run):
    run("session,device,time,transmitter,rssi\ns,p,1,a,-50\ns,q,1,a,-70\nt,p,9,a,-50\n")
    assert sorted(header.id for header in load_survey(run.survey).reads.sessions) == ["s/p", "s/q", "t"]


def scans_at(*xs, clock=lambda stay, scan: T + 60 * stay + 3 * scan):
    """A stay at each x, whose scans are numbered afresh. The level tells the stay and the scan."""
    return pd.DataFrame(
        {"session": "s", "time": clock(stay, scan), "scan": scan, "room": "K", "x": x, "y": 0}
        | {"transmitter": name, "rssi": -50 - 10 * stay - scan}
        for stay, x in enumerate(xs)
        for scan in range(3)
        for name in "ab"
    )


def found(survey):
    reads = load_survey(survey).reads.records()
    return sorted((read.labels.x, *(-each.dbm for each in read.readings)) for read in reads)


def expected(*xs):
    return sorted((x, *[50 + 10 * stay + scan] * 2) for stay, x in enumerate(xs) for scan in range(3))


@pytest.mark.parametrize("xs", [(0, 1), (0, 9), (0, 0), (0, 9, 0)])
@pytest.mark.parametrize("without", [[], ["session"], ["time"], ["session", "time"]])
def test_scan_numbers_may_start_again(run, xs, without):
    run(scans_at(*xs).drop(columns=without).to_csv(index=False))
    assert found(run.survey) == expected(*xs)


@pytest.mark.parametrize("without", [[], ["time"]])
def test_a_table_sorted_by_transmitter_keeps_its_scans(run, without):
    run(scans_at(0, 9).drop(columns=without).sort_values("transmitter", kind="stable").to_csv(index=False))
    assert found(run.survey) == expected(0, 9)


def test_a_jump_within_a_scan_keeps_the_session_in_time_order(run):
    rows = [(1, 1, "a", 0), (9, 1, "b", 90), (8, 2, "a", 0)]
    run("time,scan,transmitter,rssi,x,y\n" + "".join(f"{T + t},{n},{a},-50,{x},0\n" for t, n, a, x in rows))
    assert len(found(run.survey)) == 3


@pytest.mark.parametrize("xs", [(0, 1), (0, 9, 0)])
@pytest.mark.parametrize("without", [[], ["scan"]])
def test_a_clock_that_starts_again_at_each_point_begins_a_session(run, xs, without):
    table = scans_at(*xs, clock=lambda stay, scan: scan + stay / 100)
    run(table.drop(columns=["session", *without]).to_csv(index=False))
    assert found(run.survey) == expected(*xs)
    assert [len(each) for each in load_survey(run.survey).reads.by_session()] == [3] * len(xs)


@pytest.mark.parametrize("place", [lambda stay: f"R{stay},0,0", lambda stay: f"K,{9 * stay},0"])
@pytest.mark.parametrize(("stay_starts", "mixed"), [((0, 0.5), True), ((0, 20), False)])
def test_recordings_mixed_in_one_session_are_pointed_out(run, place, stay_starts, mixed):
    rows = (
        f"v1,{start + tick},{place(stay)},a,-50\n"
        for stay, start in enumerate(stay_starts)
        for tick in range(20)
    )
    output = run("visit,time,room,x,y,transmitter,rssi\n" + "".join(rows))
    assert ("a name and a clock: 'v1'" in output) == mixed
