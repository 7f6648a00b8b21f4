"""Which models a benchmark trains on which data, and what it tests them on."""

import logging
from dataclasses import replace

import numpy as np

from roomprint.benchmark.answers import fit_and_answer
from roomprint.benchmark.cells import Cell
from roomprint.benchmark.options import Options
from roomprint.benchmark.second_survey import split_against, without_copies
from roomprint.benchmark.trials import Planner, Trial, thinned
from roomprint.core.errors import UnsuitableSurveyError
from roomprint.core.reads import Reads
from roomprint.dataset.places import Scheme
from roomprint.dataset.splits import Split, split_reads
from roomprint.labeling.floors import with_room_floors
from roomprint.labeling.survey import Survey

log = logging.getLogger(__name__)

CHEAP_MODELS = ("knn", "forest", "auto")


class Plan:
    """The trials of one benchmark, and the remarks that planning them gave rise to."""

    def __init__(self, survey: Survey, test: Reads | None, options: Options) -> None:
        self.options, self.site = options, replace(survey.site, plans=())
        self.scheme = Scheme.choose(survey.reads, survey.site, options.settings.target)
        self.notes: list[str] = []
        self.twin_notes: list[str] = []
        self.twin_guesses_rooms = False
        self.reads = self._bounded(survey.reads, "survey")
        self.split, *others = self._splits(None if test is None else self._fresh(test, survey.reads))
        planner = Planner(self.scheme, options.stride)
        self.real = [planner.recorded(self.split.name, fold) for fold in self.split.folds]
        self.twin = self._twin_trials(planner)
        self.trials = [*self.real, *self.twin]
        self.trials += [planner.recorded(split.name, fold) for split in others for fold in split.folds]
        if self.split.name != "shuffled":
            self.trials += [trial for real in self.real for trial in planner.by_radio(real)]
            self.trials += planner.by_length(self.real)

    def _remark(self, *notes: str) -> None:
        for note in notes:
            if note not in self.notes:
                log.info("%s", note)
                self.notes.append(note)

    def _bounded(self, reads: Reads, what: str) -> Reads:
        kept = thinned(with_room_floors(reads, self.site), self.scheme, self.options.max_readings)
        if len(kept) < len(reads):
            self._remark(
                f"Used {len(kept.dbm):,} of the {what}'s {len(reads.dbm):,} readings, from every visit; "
                "--max-readings 0 uses all."
            )
        return kept

    def _fresh(self, test: Reads, training: Reads) -> Reads:
        test, copies = without_copies(test, training)
        if copies:
            self._remark(f"Test sessions left out as copies of training ones: {copies}.")
        return self._bounded(test, "test survey")

    def _splits(self, test: Reads | None) -> list[Split]:
        """The headline's split, which must be possible, then those of the others that are."""
        options = self.options
        splits = {} if test is None else {"test": split_against(self.reads, test, self.scheme)}
        asked = options.splits or (() if splits else ("visit",))
        for name in (*sorted(asked, key=lambda name: name == "shuffled"), "shuffled"):
            try:
                split = split_reads(self.reads, self.scheme, name, options.folds, options.settings.seed)
            except UnsuitableSurveyError as error:
                if not splits:
                    raise
                self._remark(str(error))
            else:
                splits.setdefault(split.name, split)
        self._remark(*(note for split in splits.values() for note in split.notes))
        return list(splits.values())

    def _twin_trials(self, planner: Planner) -> list[Trial]:
        if not self.options.twin:
            return []
        if self.split.name == "shuffled":
            self._remark("There is no twin: a shuffled split has no training part to fit one to.")
            return []
        log.info("Fitting a twin to each fold's training part.")
        trials: list[Trial] = []
        for fold, real in enumerate(self.real):
            rng = np.random.default_rng([self.options.settings.seed, fold])
            try:
                more, twin = planner.with_twin(real, self.site, rng)
            except UnsuitableSurveyError as error:
                self._remark(f"There is no twin. {error}")
                return []
            trials += more
            self.twin_notes = self.twin_notes or list(twin.notes)
            self.twin_guesses_rooms |= not (twin.revisited or twin.spots.in_metres)
        return trials

    def fits(self) -> list[tuple[str, Trial]]:
        """Trial by trial, so that slow and quick models alternate and the time left is a fair guess."""
        models = list(dict.fromkeys(self.options.models))
        cheap = [model for model in (*CHEAP_MODELS, *models) if model in models][:1]
        return [(model, trial) for trial in self.trials for model in (cheap if trial.reads else models)]

    def cell(self, model: str, trial: Trial) -> Cell:
        settings = replace(self.options.settings, reads=trial.reads or self.options.settings.reads)
        given = {"site": self.site, "scheme": self.scheme, "training": trial.training, "tests": trial.tests}
        return Cell(fit_and_answer, model=model, settings=settings, **given)
