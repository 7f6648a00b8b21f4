"""`auto`, the default locator."""

from typing import NamedTuple

import numpy as np

from roomprint.core.fields import require
from roomprint.core.reads import Floats, Ints
from roomprint.dataset.windows import Windows
from roomprint.labeling.site import Site
from roomprint.models.auto.blend import Blend, leave_to_fingerprints
from roomprint.models.auto.expert import Belief, Expert
from roomprint.models.auto.motion import Motion
from roomprint.models.auto.storage import flatten, rebuild, rebuild_expert, upgraded
from roomprint.models.auto.summary import Heard, summarise_windows
from roomprint.models.auto.surveyor import asking_device
from roomprint.models.base import Arrays, Locator, Prediction

EXPERT_NAMES = ("fingerprints", "map")
NEGLIGIBLE = 1e-3
WALKING_SHARE = 0.5
"""The most that fingerprints count on a walk, where only the map's belief is filtered."""


class Answer(NamedTuple):
    probabilities: Floats
    position: tuple[float, float]
    floor: float
    known: bool


class Auto(Locator):
    """Fingerprints of the surveyed spots and a radio map between them, blended by validation."""

    name = "auto"

    experts: list[Expert]
    """The fingerprints, then the map where the survey has positions."""
    blend: Blend
    motion: Motion
    surveyor: int

    def _fit(self, windows: Windows, place: Ints, site: Site) -> None:
        from threadpoolctl import threadpool_limits

        from roomprint.models.auto.training import Trainer

        used = windows.covered() & (self.places.of(windows.reads) >= 0)
        reads = windows.reads if used.all() else windows.reads.take(used)
        # The matrices are small: more threads only wait for each other, badly so on a busy machine.
        with threadpool_limits(1):
            trainer = Trainer(reads, self.places, self.columns, site, self.reads, self.settings.seed)
            self.experts, self.blend, self.motion = trainer.train()
        self.notes += trainer.notes
        self.surveyor, self.columns = trainer.surveyor, trainer.columns
        self.places = self.places.with_landmarks_among(self.columns.index)

    def answer(self, beliefs: list[Belief], size: int, walking: bool = False) -> Answer:
        misfits = [belief.misfit for belief in beliefs]
        for_place, for_position = self.blend.shares(misfits, size, WALKING_SHARE if walking else 1.0)
        by_expert = np.zeros((len(beliefs), len(self.places)))
        masses, points = [], []
        for index, (expert, (states, chance, *_)) in enumerate(zip(self.experts, beliefs, strict=True)):
            likely = (chance >= NEGLIGIBLE * chance.max()).nonzero()[0]
            states, chance = states[likely], chance[likely]
            by_expert[index] = expert.place_chances(states, chance, len(self.places))
            masses.append(for_position[index] * chance)
            points.append(expert.position.take(states, axis=0))
        doubts = beliefs[-1].doubts
        if len(beliefs) > 1 and len(unplaced := self.places.unplaced):
            doubts = leave_to_fingerprints(unplaced, by_expert, np.array([each.doubts for each in beliefs]))
        chances = for_place @ by_expert
        probabilities = self.blend.calibrated(chances / chances.sum(), size)
        place = probabilities.argmax()
        mass, point = np.concatenate(masses), np.concatenate(points)
        placed = point[:, 0] == point[:, 0]
        position = tuple(self.places.position[place].tolist())
        if position[0] == position[0] and mass[placed].sum() > 0.5:
            position = self.blend.position(mass[placed], point[placed])
        floor = self.places.floor[place]
        if self.places.scheme.cell_size and floor == floor:
            floors, which = np.unique(point[:, 2].round(), return_inverse=True)
            floor = floors[np.bincount(which, mass).argmax()]
        return Answer(probabilities, position, floor, self.blend.inside(min(misfits), doubts))

    def _predict(self, windows: Windows) -> Prediction:
        summary = summarise_windows(windows, self.columns)
        reads, answers = windows.reads, []
        for row, (size, session) in enumerate(
            zip(windows.sizes.tolist(), reads.session[windows.ends], strict=True)
        ):
            window = Heard.of(summary.take(row))
            device = asking_device(self.surveyor, reads.sessions[session].device)
            answers.append(self.answer([expert.believe(window, device) for expert in self.experts], size))
        probabilities, position, floor, known = map(np.array, zip(*answers, strict=True))
        return Prediction(probabilities, position, floor, known & self._hears_surveyed_transmitters(windows))

    def arrays(self) -> Arrays:
        parts = {"blend": self.blend, "motion": self.motion, "surveyor": self.surveyor} | dict(
            zip(EXPERT_NAMES, self.experts, strict=False)
        )
        return {
            name: array for prefix, part in parts.items() for name, array in flatten(prefix, part).items()
        }

    def restore(self, arrays: Arrays) -> None:
        arrays = upgraded(arrays)
        self.surveyor = int(arrays["surveyor"])
        self.blend, self.motion = rebuild(Blend, "blend", arrays), rebuild(Motion, "motion", arrays)
        for part, usual in ((self.blend, Blend()), (self.motion, Motion())):
            shapes = ([array.shape for array in vars(each).values()] for each in (part, usual))
            require(next(shapes) == next(shapes), "its settings do not add up")
        require(all(each.min() > 0 for each in vars(self.motion).values()), "an impossible motion limit")
        names = EXPERT_NAMES if "map.position" in arrays else EXPERT_NAMES[:1]
        self.experts = [rebuild_expert(name, arrays, len(self.columns), len(self.places)) for name in names]
