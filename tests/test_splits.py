from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Reads
from roomprint.core.records import Labels, Read, Reading, SessionHeader, Transmitter
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import split_reads
from roomprint.dataset.windows import Columns
from tests.scenes import small_home

ROOMS = Scheme("room")
AP = Transmitter("ap")

stays = st.tuples(st.sampled_from(["A", "B", "C", None]), st.integers(0, 3), st.integers(1, 12))
sessions = st.tuples(st.lists(stays, min_size=1, max_size=3), st.sampled_from(["pi", "phone", None]))


def numbered(plan):
    """Each reading's level is its own, so that a dense window tells which readings it holds."""
    parts, count = [], 0
    for number, (route, device) in enumerate(plan):
        records = []
        for room, spot, length in route:
            for _ in range(length):
                count += 1
                labels = Labels(room, None, 5.0 * spot, 0.0) if room else Labels()
                records.append(Read((Reading(AP, -count / 4, 1e9 + 0.4 * count),), None, labels))
        parts.append(Reads.from_records(SessionHeader(f"s{number}", "simulated", device=device), records))
    return Reads.concat(parts)


def readings_in(windows):
    batch = windows.batch(Columns([AP]))
    return set(batch.dbm[batch.heard].tolist())


def session_ids(windows):
    return {windows.reads.sessions[each].id for each in windows.reads.session[windows.ends]}


@pytest.mark.parametrize("name", ["visit", "place", "device", "time"])
@given(
    plan=st.lists(sessions, min_size=2, max_size=7),
    scheme=st.sampled_from([ROOMS, Scheme("room", 2.0)]),
    length=st.integers(1, 12),
    seed=st.integers(0, 3),
)
def test_no_reading_is_on_both_sides(name, plan, scheme, length, seed):
    reads = numbered(plan)
    try:
        split = split_reads(reads, scheme, name, seed=seed)
    except UnsuitableSurveyError:
        return
    for fold in split.folds:
        training, test = fold.windows(length)
        assert len(training) and len(test)
        assert not readings_in(training) & readings_in(test)
        if not scheme.cell_size:
            assert set(test.reads.room[test.ends]) <= set(training.reads.room) - {""}
        if split.name == "visit":
            assert not session_ids(training) & session_ids(test)
        if split.name == "place":
            assert not set(training.reads.x) & set(test.reads.x)
        if split.name == "device":
            assert not {h.device for h in training.reads.sessions} & {h.device for h in test.reads.sessions}
    assert np.sum([fold.scored for fold in split.folds], axis=0).max() == 1


def test_shuffled_windows_overlap_as_in_the_papers():
    (fold,) = split_reads(numbered([([("A", 0, 100)], None)]), ROOMS, "shuffled").folds
    training, test = fold.windows(10)
    assert (len(training), len(test)) == (70, 30)
    assert not set(training.ends) & set(test.ends)
    assert len(readings_in(training) & readings_in(test)) > 80


def test_a_round_of_visits_is_held_out_together():
    folds = split_reads(small_home(visits=3), ROOMS).folds
    assert [{name[-1] for name in session_ids(fold.windows()[1])} for fold in folds] == [{"0"}, {"1"}, {"2"}]


def test_a_room_with_one_visit_stays_in_training():
    reads = Reads.concat([small_home(visits=2), small_home(visits=1, seed=1, rooms={"attic": (5, 5)})])
    split = split_reads(reads, ROOMS)
    assert len(split.folds) == 2 and "1 of 5 rooms" in split.notes[0]
    assert all(fold.training[reads.room == "attic"].all() for fold in split.folds)


def restarted(reads, after):
    """The same visits again, each begun this many seconds after its original."""
    headers = tuple(replace(each, id=f"{each.id}+") for each in reads.sessions)
    return replace(reads, sessions=headers, time=reads.time + after, heard_at=reads.heard_at + after)


def test_a_restarted_recording_is_held_out_with_its_first_half():
    reads = small_home(visits=2)
    for fold in split_reads(Reads.concat([reads, restarted(reads, 20)]), ROOMS).folds:
        held_out = session_ids(fold.windows()[1])
        assert len(held_out) == 8 and len({name.rstrip("+") for name in held_out}) == 4


@pytest.mark.parametrize(("after", "words"), [(20, ["back to back"]), (500, ["one day"]), (90_000, [])])
def test_visits_close_in_time_are_remarked_on(after, words):
    reads = small_home(visits=1)
    split = split_reads(Reads.concat([reads, restarted(reads, after)]), ROOMS)
    assert split.name == "visit"
    assert all(word in note for word, note in zip(words, split.notes, strict=True))


def test_walks_take_turns():
    walk = ([("A", 0, 5), ("B", 1, 5)], None)
    folds = split_reads(numbered([walk] * 3), ROOMS).folds
    assert [session_ids(fold.windows()[1]) for fold in folds] == [{"s0"}, {"s1"}, {"s2"}]


def test_single_visits_fall_back_to_time_with_a_gap():
    reads = small_home(visits=1, reads=100)
    split = split_reads(reads, ROOMS)
    assert split.name == "time" and "optimistic" in split.notes[0]
    (fold,) = split.folds
    for room in set(reads.room):
        here = reads.room == room
        assert reads.time[here & fold.scored].min() - reads.time[here & fold.training].max() > 4


def test_made_up_visits_and_times_are_not_trusted():
    reads = small_home()
    headers = tuple(replace(each, real_visit=False, real_times=False) for each in reads.sessions)
    split = split_reads(replace(reads, sessions=headers), ROOMS)
    assert split.name == "time"
    assert "does not tell visits apart" in split.notes[0] and "no clock" in split.notes[1]


@pytest.mark.parametrize(("name", "remedy"), [("place", "--at X,Y"), ("device", "second device")])
def test_a_split_says_what_it_lacks(name, remedy):
    with pytest.raises(UnsuitableSurveyError, match=remedy):
        split_reads(small_home(positions=False), ROOMS, name)
