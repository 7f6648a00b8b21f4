"""What to do next to improve a survey. It trains nothing, so it is quick enough for every listing."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from roomprint.benchmark.advice import positions, rooms, transmitters
from roomprint.benchmark.advice.visits import Visits, find_visits
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.moments import utc_moment
from roomprint.core.records import Transmitter
from roomprint.dataset.places import Scheme, Target
from roomprint.labeling.survey import AnySurvey, as_survey

type Kind = Literal["unlabelled", "revisit", "mislabelled", "misplaced", "alike", "vanished", "moved"]

CASES_LISTED = 8


class Advice(NamedTuple):
    kind: Kind
    message: str


def address_and_name(transmitter: Transmitter) -> str:
    return f"{transmitter.id} ({transmitter.name})" if transmitter.name else transmitter.id


def _finding(kind: Kind, before: str, items: Sequence[str], after: str) -> list[Advice]:
    """All the cases of a kind in one message, so that its remedy is said once."""
    if not items:
        return []
    if len(items) > CASES_LISTED + 1:
        items = [*items[:CASES_LISTED], f"and {len(items) - CASES_LISTED} more"]
    separator = "; " if any(" " in item for item in items[:CASES_LISTED]) else ", "
    return [Advice(kind, f"{before}{separator.join(items)}{after}")]


def _unlabelled(visits: Visits) -> list[Advice]:
    ids = [visits.sessions[each].id for each in np.setdiff1d(range(len(visits.sessions)), visits.session)]
    remedy = ". Add one with `roomprint label`."
    return _finding("unlabelled", "No model can learn from sessions without a label: ", ids, remedy)


def _revisits(visits: Visits, target: Target) -> list[Advice]:
    real = np.array([header.real_visit for header in visits.sessions])[visits.session]
    count = np.bincount(visits.place[real], minlength=len(visits.place_names))
    names = sorted(visits.place_names[each] for each in np.unique(visits.place) if count[each] < 2)
    why = f"A {target} seen only once cannot be tested, and is easily missed when signals drift."
    return _finding("revisit", "Make another visit, best on another day, to ", names, f". {why}")


def _when(visits: Visits, visit: int) -> str:
    header = visits.sessions[visits.session[visit]]
    if not header.real_times:
        return f"session {header.id}"
    return f"{utc_moment(visits.start[visit]):%Y-%m-%d %H:%M} UTC"


def _changed_transmitters(
    visits: Visits, name: Callable[[Transmitter], str]
) -> tuple[list[Advice], list[int]]:
    gone = transmitters.vanished(visits)
    shifted = transmitters.moved(visits.without([each for each, _ in gone]))
    known = visits.columns.transmitters
    advice = _finding(
        "vanished",
        "Transmitters that vanished from where they were strong: ",
        [f"{name(known[each])} after {_when(visits, last)}" for each, last in gone],
        ". Switch them back on, or visit those rooms again and retrain.",
    )
    advice += _finding(
        "moved",
        "Transmitters that seem to have moved or changed power: ",
        [f"{name(known[each])} by {db:.0f} dB, around {_when(visits, since)}" for each, since, db in shifted],
        ". Visit the rooms near them again, and discard the older sessions there.",
    )
    return advice, [each for each, _ in gone] + [each for each, _, _ in shifted]


def _rooms_in_doubt(
    visits: Visits, strays: list[tuple[int, int]], alike: list[tuple[int, int]]
) -> list[Advice]:
    names = visits.place_names
    wrong = [
        f"{visits.sessions[visits.session[visit]].id} is labelled {names[visits.place[visit]]} "
        f"but looks like {names[other]}"
        for visit, other in strays
    ]
    advice = _finding("mislabelled", "Session ", wrong, ". Relabel or discard with `roomprint label`.")
    return advice + _finding(
        "alike",
        "Hard to tell apart: ",
        [f"{names[left]} and {names[right]}" for left, right in alike],
        ". Such a pair differs less than repeat visits do. Put a transmitter in one, or give both one name.",
    )


def _misplaced(visits: Visits) -> list[Advice]:
    def placed(visit: int) -> str:
        return "{} at {:.1f},{:.1f}".format(
            visits.sessions[visits.session[visit]].id, *visits.position[visit]
        )

    wrong = [f"{placed(visit)} sounds like {placed(other)}" for visit, other in positions.misplaced(visits)]
    remedy = ". If the position was mistyped, mend it with `roomprint label relabel --at X,Y`."
    return _finding("misplaced", "Session ", wrong, remedy)


def advise(
    survey: AnySurvey, target: Target = "room", name: Callable[[Transmitter], str] = address_and_name
) -> list[Advice]:
    """At most one finding of each kind, with its remedy. `name` says what to call a transmitter."""
    survey = as_survey(survey)
    try:
        scheme = Scheme.choose(survey.reads, survey.site, target)
    except UnsuitableSurveyError as error:
        return [Advice("unlabelled", str(error))]
    visits = find_visits(survey.reads, scheme)
    advice = _unlabelled(visits)
    changes, changed = _changed_transmitters(visits, name)
    # A moved transmitter makes sound visits look strange, and a stray visit makes rooms look alike.
    steady = visits.without(changed)
    advice += _misplaced(steady)
    if scheme.cell_size:  # grid cells are ours, not the user's: nobody visits or labels one
        return advice + changes
    advice += _revisits(visits, target)
    strays = rooms.mislabelled(steady)
    sound = visits.take(~np.isin(np.arange(len(visits)), [visit for visit, _ in strays]))
    if strays:
        changes, changed = _changed_transmitters(sound, name)
    return advice + _rooms_in_doubt(visits, strays, rooms.alike(sound.without(changed))) + changes
