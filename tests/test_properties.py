"""Seeded properties of the session file, the long table and windowing."""

import math
import statistics
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from roomprint.core.addresses import normal_id
from roomprint.core.folder import SurveyFolder
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.core.session_reader import load_session
from roomprint.core.session_writer import SessionEncoder
from roomprint.dataset.cell_text import from_cell, to_cell
from roomprint.dataset.exporting.exporter import export_survey
from roomprint.dataset.importing.grouping import read_starts
from roomprint.dataset.importing.importer import import_files
from roomprint.dataset.windows import Columns, make_windows
from roomprint.labeling.survey import load_survey
from tests.tables import content

# Lower case only, since an import takes rooms that differ in case to be one. A table cannot hold NUL.
texts = st.text("ab07 ,;\t\r\n\"'=+-@\\/é\u0308語{}", min_size=1, max_size=5) | st.sampled_from(
    ["NA", "null", "total", "rssi", "1e3", "007"]
)
metres = st.integers(-(10**7), 10**7).map(lambda millimetres: millimetres / 1000)
labels = st.builds(
    lambda room, region, position, floor: Labels(room, region, *position, floor),
    st.none() | texts,
    st.none() | texts,
    st.just((None, None)) | st.tuples(metres, metres),
    st.none() | st.integers(-3, 90),
)
transmitters = st.builds(
    Transmitter,
    texts.map(normal_id),
    st.sampled_from([None, "wifi", "ble"]),
    st.sampled_from([None, 2412, 5180]),
    st.none() | texts,
)
headers = st.builds(
    SessionHeader,
    id=texts,
    origin=st.sampled_from(["recorded", "emulated", "imported", "simulated"]),
    device=st.none() | texts,
    backend=st.none() | texts,
    interval=st.sampled_from([0.4, 3.0]),
    real_times=st.booleans(),
    real_visit=st.booleans(),
)


@st.composite
def sessions(draw, longest=6):
    """Some (header, reads)."""
    heard = draw(st.lists(transmitters, min_size=1, max_size=4, unique_by=lambda each: each.id))
    places = draw(st.lists(labels, min_size=1, max_size=2))
    rng, made = draw(st.randoms(use_true_random=True)), []
    epoch = draw(st.sampled_from([0, 1_700_000_000_000]))
    for header in draw(st.lists(headers, min_size=1, max_size=3, unique_by=lambda each: each.id)):
        now, reads = epoch, []
        for _ in range(rng.randint(1, longest)):
            now += rng.choice([0, 100, 400, 400, 400, 3500, 6000, 40_000, 500_000])
            readings = tuple(
                Reading(rng.choice(heard), rng.randint(-400, -4) / 4, (now - age) / 1000)
                for age in [0, *rng.sample(range(300), rng.randrange(4))]
            )
            reads.append(Read(readings, rng.choice([None, (), (2412,), (2412, 5180)]), rng.choice(places)))
        made.append((header, reads))
    return made


def table_of(made):
    return Reads.concat([Reads.from_records(*session) for session in made])


@given(sessions(), st.integers(1, 2000))
def test_sessions_read_back_whatever_the_block_size(made, size):
    with (
        tempfile.TemporaryDirectory() as folder,
        patch("roomprint.core.session_reader.BLOCK_BYTES", size),
        patch("roomprint.core.session_writer.READS_AT_ONCE", 1 + size % 5),
    ):
        SurveyFolder(folder).add(table_of(made))
        assert content(load_survey(folder).reads) == content(table_of(made))


@given(sessions(), st.floats(0, 1))
def test_a_session_cut_anywhere_keeps_its_whole_reads(made, share):
    header, reads = made[0]
    encoder = SessionEncoder(header)
    head, lines = encoder.header(), [encoder.read(read) for read in reads]
    size = round(share * sum(map(len, lines)))
    whole = sum(end - 1 <= size for end in np.cumsum([len(line) for line in lines]))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "session")).write_bytes(head + b"".join(lines)[:size])
        assert content(load_session(path)) == content(Reads.from_records(header, reads[:whole]))


@given(sessions())
def test_the_long_table_round_trips(made):
    with tempfile.TemporaryDirectory() as folder:
        original, table, copy = (Path(folder, name) for name in ("original", "table.csv", "copy"))
        SurveyFolder(original).add(table_of(made))
        export_survey(original, table)
        import_files(table, copy)
        assert content(load_survey(copy).reads) == content(table_of(made))


@given(texts | st.text())
def test_guarded_text_reads_back(text):
    assert from_cell(to_cell(text)) == text
    assert not to_cell(text).lstrip().startswith(("=", "+", "-", "@"))


@given(st.lists(st.tuples(st.integers(0, 300), st.booleans()), min_size=1, max_size=40))
def test_grouping_matches_a_loop_that_sees_only_the_past(steps):
    times, cuts = np.cumsum([step for step, _ in steps]), np.array([True] + [cut for _, cut in steps[1:]])
    expected, deadline = [], 0
    for index, time in enumerate(times):
        if fresh := cuts[index] or time - times[index - 1] >= 200:
            deadline = time
        expected.append(fresh or time >= deadline)
        deadline += 400 * expected[-1]
    assert read_starts(times, cuts, 0.4).tolist() == expected


def naive_windows(header, reads, length, stride):
    runs = [[reads[0]]]
    for index in range(1, len(reads)):
        pauses = [reads[at].time - reads[at - 1].time for at in range(max(1, index - 9), index + 1)]
        usual = statistics.median_low(pauses[:-1] or [header.interval])
        if pauses[-1] > max(5, 10 * usual):
            runs.append([])
        runs[-1].append(reads[index])
    return [run[max(0, end - length) : end] for run in runs for end in range(len(run), 0, -stride)[::-1]]


@given(sessions(longest=25), st.integers(1, 12), st.integers(1, 4))
def test_windows_match_a_naive_loop(made, length, stride):
    table = table_of(made)
    columns = Columns([*table.transmitters[1:], Transmitter("never heard", "wifi", 5180)])
    batch = make_windows(table, length, stride).batch(columns)
    expected = [window for session in made for window in naive_windows(*session, length, stride)]
    dbm = np.full((len(expected), length, len(columns)), np.nan)
    scanned = np.zeros(dbm.shape, bool)
    for number, window in enumerate(expected):
        for slot, read in enumerate(window, length - len(window)):
            for column, each in enumerate(columns.transmitters):
                powers = [
                    10 ** (reading.dbm / 10) for reading in read.readings if reading.transmitter == each
                ]
                if powers:
                    dbm[number, slot, column] = 10 * math.log10(statistics.mean(powers))
                covered = read.channels is None or not each.mhz or each.mhz in read.channels
                scanned[number, slot, column] = covered or bool(powers)
    assert batch.present.sum(axis=1).tolist() == list(map(len, expected))
    np.testing.assert_allclose(batch.dbm, dbm, atol=1e-3)
    np.testing.assert_array_equal(batch.scanned, scanned)
