"""How an import groups readings into reads, and reads into visits."""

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
