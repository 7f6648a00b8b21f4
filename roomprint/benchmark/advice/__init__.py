"""What to do next to improve a survey. It trains nothing, so it is quick enough for every listing."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Literal, NamedTuple

import numpy as np

from roomprint.benchmark.advice import rooms, transmitters
from roomprint.benchmark.advice.visits import Visits, find_visits
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.records import Transmitter
from roomprint.dataset.places import Scheme, Target
from roomprint.labeling.survey import Survey

Kind = Literal["unlabelled", "revisit", "mislabelled", "alike", "vanished", "moved"]

NAMES_LISTED = 8
FINDINGS_LISTED = 5


class Advice(NamedTuple):
    kind: Kind
    message: str


def address_and_name(transmitter: Transmitter) -> str:
    return f"{transmitter.id} ({transmitter.name})" if transmitter.name else transmitter.id


def listing(names: Sequence[str]) -> str:
    if len(names) > NAMES_LISTED + 1:
        return f"{', '.join(names[:NAMES_LISTED])} and {len(names) - NAMES_LISTED} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _some(kind: Kind, messages: list[str], of_the_rest: str) -> list[Advice]:
    if len(messages) > FINDINGS_LISTED + 1:
        messages = [*messages[:FINDINGS_LISTED], f"{len(messages) - FINDINGS_LISTED} more {of_the_rest}."]
    return [Advice(kind, message) for message in messages]


def _unlabelled(visits: Visits) -> list[Advice]:
    ids = [visits.sessions[each].id for each in np.setdiff1d(range(len(visits.sessions)), visits.session)]
    if not ids:
        return []
    return [Advice("unlabelled", f"No model learns from {listing(ids)} until `roomprint label` labels it.")]


def _revisits(visits: Visits, target: Target) -> list[Advice]:
    real = np.array([header.real_visit for header in visits.sessions])[visits.session]
    count = np.bincount(visits.place[real], minlength=len(visits.place_names))
    names = sorted(visits.place_names[each] for each in np.unique(visits.place) if count[each] < 2)
    if not names:
        return []
    why = f"a {target} seen only once cannot be tested, and is easily missed when signals drift"
    return [Advice("revisit", f"Visit {listing(names)} again, best on another day: {why}.")]


def _when(visits: Visits, visit: int) -> str:
    header = visits.sessions[visits.session[visit]]
    day = f" ({datetime.fromtimestamp(max(0, visits.start[visit]), UTC):%Y-%m-%d})"
    return f"session {header.id}{day * header.real_times}"


def _changed_transmitters(
    visits: Visits, name: Callable[[Transmitter], str]
) -> tuple[list[Advice], list[int]]:
    gone = transmitters.vanished(visits)
    shifted = transmitters.moved(visits.without([each for each, *_ in gone]))
    known = visits.columns.transmitters
    silent = [
        f"Transmitter {name(known[each])} has vanished: it was last heard in {_when(visits, last)}, and "
        f"{missed} later visits should have heard it. Bring it back, or visit its rooms again and retrain."
        for each, last, missed in gone
    ]
    different = [
        f"Transmitter {name(known[each])} seems to have moved or changed power: from about "
        f"{_when(visits, since)} its level differs by {size:.0f} dB in a typical room. "
        "Visit its rooms again, and discard their older sessions."
        for each, since, size in shifted
    ]
    advice = _some("vanished", silent, "transmitters have vanished")
    advice += _some("moved", different, "transmitters seem to have moved")
    return advice, [each for each, *_ in (*gone, *shifted)]


def advise(
    survey: Survey, target: Target = "room", name: Callable[[Transmitter], str] = address_and_name
) -> list[Advice]:
    """Findings, each with its remedy. `name` says what to call a transmitter."""
    try:
        scheme = Scheme.choose(survey.reads, survey.site, target)
    except UnsuitableSurveyError as error:
        return [Advice("unlabelled", str(error))]
    visits = find_visits(survey.reads, scheme)
    advice = _unlabelled(visits)
    changes, changed = _changed_transmitters(visits, name)
    if scheme.cell_size:  # grid cells are ours, not the user's: nobody visits or labels one
        return advice + changes
    advice += _revisits(visits, target)
    # A moved transmitter makes sound visits look strange, and a stray visit makes rooms look alike.
    strays = rooms.mislabelled(visits.without(changed))
    sound = visits.take(~np.isin(np.arange(len(visits)), [visit for visit, _ in strays]))
    if strays:
        changes, changed = _changed_transmitters(sound, name)
    names = visits.place_names
    wrong = [
        f"Session {visits.sessions[visits.session[visit]].id} is labelled {names[visits.place[visit]]} but "
        f"looks like {names[other]}. If it is wrong, relabel or discard it with `roomprint label`."
        for visit, other in strays
    ]
    pairs = [
        f"{names[left]} and {names[right]} cannot be told apart: they differ less than two visits to one "
        f"{target} do. Put a transmitter in one of them, or give both one name."
        for left, right in rooms.alike(sound.without(changed))
    ]
    advice += _some("mislabelled", wrong, "sessions look mislabelled")
    return advice + _some("alike", pairs, "pairs cannot be told apart") + changes
