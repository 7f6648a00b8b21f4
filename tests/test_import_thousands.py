"""Whether an import reads `1.500` as one and a half or as fifteen hundred."""

import pytest

from roomprint.labeling.survey import load_survey
from tests.tables import importer, scans

T = 1710410400


@pytest.fixture
def run(cli, tmp_path):
    return importer(cli, tmp_path)


def with_positions(separator, unit, level, *xs):
    rows = [("time", "transmitter", "rssi", f"x{unit}", "y", "room")]
    rows += [(str(T + tick), "a", level, x, "0", "2.01") for tick, x in enumerate(xs)]
    return "".join(separator.join(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("table", "metres"),
    [
        ((";", "_mm", "-54,5", "1.500"), 1.5),
        (("\t", "_cm", "-54,5", "1.500"), 15),
        ((",", "_mm", '"-54,5"', "1.500"), 1.5),
        ((";", "_mm", "-54.5", "1,500"), 1.5),
        ((",", "_mm", "-54", '"1,500"'), 1.5),
        ((";", "_mm", "-54", *["750"] * 300, "1.500"), 1.5),
        ((";", "_mm", "-54", "2.250,5", "1.500"), 1.5),
        ((";", "_mm", "-54", "1.500.000"), 1500),
        ((";", "_mm", "-54", "1\u202f500,5"), 1.5005),
        ((";", "_mm", "-54", "1\u2019500"), 1.5),
        ((",", "_mm", "-54", '"\u20131,500"'), -1.5),
        ((";", "_mm", "-54.5", "1.500"), 0.0015),
        ((";", "_mm", "-54", "0.250", "1.500"), 0.0015),
        ((",", "_mm", "-54", "1.500"), 0.0015),
        ((";", "", "-54", "1.500"), 1.5),
        ((";", "", "-54", "1,500"), 1.5),
        (("\t", "", "-54,5", "1,500"), 1.5),
    ],
)
def test_three_digits_after_a_mark_follow_the_files_convention(run, table, metres):
    run(with_positions(*table))
    assert load_survey(run.survey).reads.x[-1] == metres


@pytest.mark.parametrize(
    "table",
    [
        (";", "_mm", "-54", "1.500"),
        (";", "_mm", "-54", "1,500"),
        ("\t", " (cm)", "-54", "1.500"),
        (";", "", "-54,5", "1.500"),
    ],
)
def test_three_digits_after_a_mark_are_not_guessed(run, table):
    assert "may be 1.5 or 1500" in run(with_positions(*table), status=1)


@pytest.mark.parametrize(
    "text",
    [
        "time\ta\tb\n1\t-54,500\t-60\n",
        'time,a,b\n1,"-54,500",-60\n',
        "time\ttransmitter\trssi\n1\ta\t-54,500\n1\tb\t-60,000\n",
    ],
)
def test_a_level_has_no_thousands(run, text):
    run(text)
    assert scans(run.survey) == [(1, None, {"a": -54.5, "b": -60})]


def test_thousands_in_times_read_numbers_and_channels(run):
    run("time_ms;read;transmitter;rssi;mhz\n900;1;a;-50;2.412\n2.500;1.000;a;-51;2.412\n")
    assert scans(run.survey) == [(0.9, None, {"a": -50}), (2.5, None, {"a": -51})]
    assert load_survey(run.survey).reads.transmitters[0].mhz == 2412
