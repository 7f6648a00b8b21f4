"""What `roomprint simulate` does: choose a twin and an itinerary, and store the result as a survey."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from roomprint.core.errors import RoomprintError, UnsuitableSurveyError
from roomprint.core.folder import SurveyFolder
from roomprint.core.limits import MAX_UNIX_SECONDS
from roomprint.core.reads import Reads
from roomprint.core.records import DEFAULT_INTERVAL_S
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import split_reads
from roomprint.dataset.twin import paper, routes, scenes
from roomprint.dataset.twin.building import twin_of_site
from roomprint.dataset.twin.fit import fit_twin
from roomprint.dataset.twin.itinerary import Itinerary
from roomprint.dataset.twin.twin import Twin
from roomprint.labeling.site import Anchor
from roomprint.labeling.site_file import load_site, save_site
from roomprint.labeling.survey import Survey, load_survey

log = logging.getLogger(__name__)

SITE_VISITS, SITE_READS = 3, 150
MAX_SESSIONS = 100_000
MAX_READS = 5_000_000
MAX_READINGS = 250_000_000
MOST_HEARD_AT_ONCE = 100
MAX_PAPER_APS = 100
MAX_CAMPUS_ROOMS = 10_000
TWIN_CHOICES = {"visits", "walks", "reads", "place", "remove"}
CHOICES_OF = {
    "--scene paper": {"aps", "cell", "new_points", "reads"},
    "--scene four-rooms": TWIN_CHOICES,
    "--scene campus": TWIN_CHOICES | {"rooms"},
    "--site": TWIN_CHOICES,
    "--like": TWIN_CHOICES | {"whole"},
}


@dataclass(frozen=True)
class Simulation:
    """The options of `roomprint simulate`. At most one of `scene`, `site` and `like` is set."""

    scene: str | None = None
    site: str | os.PathLike[str] | None = None
    like: str | os.PathLike[str] | None = None
    whole: bool = False
    visits: int | None = None
    walks: int | None = None
    reads: int | None = None
    place: Mapping[str, Anchor] = field(default_factory=dict)
    remove: tuple[str, ...] = ()
    aps: int | None = None
    cell: float | None = None
    new_points: bool = False
    rooms: int | None = None
    seed: int = 0
    repeat: int = 0

    def __post_init__(self) -> None:
        if sum(each is not None for each in (self.scene, self.site, self.like)) > 1:
            raise RoomprintError("Give only one of --scene, --site and --like.")
        if self.source not in CHOICES_OF:
            raise RoomprintError(f"There is no scene {self.scene!r}. Choose from: paper, four-rooms, campus.")
        for name in sorted(set().union(*CHOICES_OF.values()) - CHOICES_OF[self.source]):
            if getattr(self, name) not in (None, False, (), {}):
                suited = " or ".join(source for source, names in CHOICES_OF.items() if name in names)
                raise RoomprintError(f"--{name.replace('_', '-')} goes with {suited}, not {self.source}.")
        for name, most in (("aps", MAX_PAPER_APS), ("rooms", MAX_CAMPUS_ROOMS)):
            if (getattr(self, name) or 0) > most:
                raise RoomprintError(f"--{name} is at most {most}.")

    @property
    def source(self) -> str:
        if self.like is not None:
            return "--like"
        return "--site" if self.site is not None else f"--scene {self.scene or 'paper'}"


def simulate(folder: str | os.PathLike[str], simulation: Simulation | None = None) -> Survey:
    """Simulate a survey into a new folder. `seed` fixes the building; another `repeat` visits it afresh."""
    target, simulation = SurveyFolder(folder), simulation or Simulation()
    if target.path.is_file() or target.site_file.exists() or target.session_files():
        raise RoomprintError(f"{target.path} is already in use. Simulate into a new folder.")
    building = np.random.default_rng(simulation.seed)
    rng = np.random.default_rng([simulation.seed, 3, simulation.repeat])
    survey = (_paper if simulation.source == "--scene paper" else _twin)(simulation, building, rng)
    if not len(survey.reads):
        raise RoomprintError("No transmitter was heard anywhere. Check that all positions are in metres.")
    with target.adding([survey.reads]):
        save_site(target.site_file, survey.site)
    return survey


def _within_limits(sessions: int, reads: int, transmitters: int) -> None:
    most_reads = min(MAX_READS, MAX_READINGS // min(transmitters, MOST_HEARD_AT_ONCE))
    for count, most, noun in ((sessions, MAX_SESSIONS, "sessions"), (sessions * reads, most_reads, "reads")):
        if count > most:
            raise RoomprintError(f"That makes {count:,} {noun}, and the limit is {most:,}. Ask for fewer.")


def _paper(simulation: Simulation, building: np.random.Generator, rng: np.random.Generator) -> Survey:
    layout = paper.PaperLayout.random(building, simulation.aps or 10, simulation.cell or 2.0)
    reads = simulation.reads or paper.READS * paper.REALISATIONS
    _within_limits(len(layout.points), reads, len(layout.aps))
    return layout.survey(rng, layout.new_points(rng) if simulation.new_points else None, reads, 1)


def _twin(simulation: Simulation, building: np.random.Generator, rng: np.random.Generator) -> Survey:
    real, visits, reads = None, SITE_VISITS, SITE_READS
    if simulation.like is not None:
        survey = load_survey(simulation.like)
        real, reads = survey.reads, int(np.median(np.bincount(survey.reads.session)))
        twin = fit_twin(survey if simulation.whole else _training_part(survey), simulation.seed)
    elif simulation.site is not None:
        path = Path(simulation.site)
        if not (path := SurveyFolder(path).site_file if path.is_dir() else path).is_file():
            raise RoomprintError(f"There is no site file {path}. Name a site.toml, or a folder with one.")
        twin = twin_of_site(load_site(path), simulation.seed)
    elif simulation.scene == "campus":
        twin = scenes.campus_twin(building, simulation.rooms or scenes.CAMPUS_ROOMS)
        visits, reads = scenes.CAMPUS_VISITS, scenes.CAMPUS_READS
    else:
        twin = scenes.four_rooms_twin(building)
        visits, reads = scenes.FOUR_ROOMS_VISITS, scenes.FOUR_ROOMS_READS
    for note in twin.notes:
        log.info(note)
    twin = twin.with_transmitters(simulation.place).without_transmitters(simulation.remove)

    if real is not None and not (simulation.visits or simulation.walks or simulation.reads):
        itinerary = Itinerary.of(real)
    else:
        visits = simulation.visits or (0 if simulation.walks else visits)
        itinerary = _planned(twin, real, visits, simulation.walks or 0, simulation.reads or reads, rng)
    itinerary = itinerary.repeated(simulation.repeat)
    if itinerary.ticks.time.max() >= MAX_UNIX_SECONDS:
        raise RoomprintError("Those visits would end after the year 5000. Use a smaller --repeat.")
    return Survey(twin.simulate(itinerary, rng), twin.site)


def _training_part(survey: Survey) -> Survey:
    """What the benchmark's first fold trains on, so that the rest stays fit to test with."""
    scheme = Scheme.choose(survey.reads, survey.site)
    try:
        training = split_reads(survey.reads, scheme).folds[0].training
    except UnsuitableSurveyError:
        log.info("The survey is too small to hold anything out, so the twin is fitted to all of it.")
        return survey
    log.info(
        f"Fitting to the training part: {training.sum():,} of {len(training):,} reads. --whole takes all."
    )
    return replace(survey, reads=survey.reads.take(training))


def _planned(
    twin: Twin, real: Reads | None, visits: int, walks: int, reads: int, rng: np.random.Generator
) -> Itinerary:
    if walks and not twin.spots.in_metres:
        raise UnsuitableSurveyError("Walks need a survey with positions. Record with `collect --at X,Y`.")
    outlined = sum(bool(room.outline) for room in twin.site.rooms) if twin.spots.in_metres else 0
    places = routes.still_places(real) if real is not None and visits and not outlined else []
    _within_limits(visits * (outlined or len(places)) + walks, reads, len(twin.transmitters))
    sessions = routes.revisits(places, visits) if places else routes.visits(twin.site, rng, visits)
    interval = DEFAULT_INTERVAL_S if real is None else routes.usual_interval(real)
    return routes.plan(sessions + routes.walks(twin.site, rng, walks, reads, interval), reads, interval)
