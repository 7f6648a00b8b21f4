"""The forest baseline. scikit-learn grows the trees; they are kept as arrays and walked with numpy."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from roomprint.core.reads import Floats, Ints, offsets_of
from roomprint.dataset.windows import Windows
from roomprint.labeling.site import Site
from roomprint.models.base import Arrays, Prediction
from roomprint.models.features import LevelLocator, require_indices, vote

TREES = 100
WINDOWS_PER_TREE = 6_000
STEPS_BETWEEN_SWEEPS = 4
MEDIAN_STEPS = 7
WINDOWS_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Trees:
    """Trees in one table of nodes, depth first, so that a node's left child is the next node."""

    roots: Ints
    column: Ints
    threshold: Ints
    """Levels above it go right."""
    right: Ints
    """The right child; in a leaf, -1 minus the leaf's answer."""

    @classmethod
    def pack(cls, grown: Iterable[tuple[Ints, Ints, Ints]]) -> Trees:
        columns, thresholds, rights = zip(*grown, strict=True)
        roots = offsets_of([len(each) for each in rights])[:-1].astype(np.int32)
        right = [np.where(each < 0, each, each + root) for each, root in zip(rights, roots, strict=True)]
        return cls(roots, np.concatenate(columns), np.concatenate(thresholds), np.concatenate(right))

    def check(self, columns: int, answers: int) -> None:
        """Raise ValueError unless every walk ends at one of so many answers."""
        nodes, leaf = len(self.right), self.right < 0
        require_indices(self.roots, nodes)
        require_indices(self.column, columns, count=nodes)
        require_indices(self.threshold, 256, count=nodes)
        require_indices(self.right + answers, answers + nodes)
        if not np.where(leaf, self.threshold == 255, self.right > np.arange(nodes)).all():
            raise ValueError("a tree leads back to itself")

    def answers(self, fingerprints: Ints) -> Ints:
        """[window, tree]."""
        count, width = fingerprints.shape
        levels = fingerprints.ravel()
        found = np.empty(count * len(self.roots), np.int64)
        walker = np.arange(len(found))
        node, row = np.repeat(self.roots, count), np.tile(np.arange(count) * width, len(self.roots))
        while len(node):
            for _ in range(STEPS_BETWEEN_SWEEPS):
                right = self.right.take(node)
                high = levels.take(row + self.column.take(node)) > self.threshold.take(node)
                node = np.where(high, right, node + (right >= 0))  # no level exceeds a leaf's threshold
            found[walker] = right
            walking = right >= 0
            node, row, walker = node[walking], row[walking], walker[walking]
        return -1 - found.reshape(-1, count).T


def _grow(
    tree_class: Any, fingerprints: Ints, targets: Ints | Floats, answers: Ints, rng: np.random.Generator
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """One tree at a time, since scikit-learn holds a count of every class at every node.

    A leaf answers as one of its windows, drawn at random, so that mixed leaves vote in proportion.
    """
    width = fingerprints.shape[1]
    for _ in range(TREES):
        rows = rng.permutation(len(answers))[:WINDOWS_PER_TREE]
        levels = fingerprints[rows].astype(np.float32)
        tree = tree_class(
            max_features=max(min(2, width), round(width**0.5)), random_state=rng.integers(2**31)
        )
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # "too many classes"
            nodes = tree.fit(levels, targets[rows], check_input=False).tree_
        right = nodes.children_right.astype(np.int32)
        leaves, member = np.unique(nodes.apply(levels), return_index=True)
        right[leaves] = -1 - answers[rows[member]]
        column = np.maximum(nodes.feature, 0).astype(np.min_scalar_type(width))
        yield column, np.where(right < 0, 255, nodes.threshold).astype(np.uint8), right


def _geometric_median(spots: Floats) -> Floats:
    """[window, 2] from [window, tree, 2], by Weiszfeld's steps. Unlike the mean, it ignores stray trees."""
    x, y = spots.transpose(2, 0, 1).copy()
    weights = np.ones_like(x)
    for _ in range(MEDIAN_STEPS):
        weights /= weights.sum(axis=1, keepdims=True)
        at = [np.einsum("wt,wt->w", weights, axis)[:, None] for axis in (x, y)]
        weights = 1 / np.sqrt((x - at[0]) ** 2 + (y - at[1]) ** 2 + 0.01)
    return np.hstack(at)


class Forest(LevelLocator):
    """Extremely randomised trees on mean levels: one forest for the place and one for the position."""

    name = "forest"

    def _learn(self, windows: Windows, place: Ints, site: Site, rng: np.random.Generator) -> None:
        from sklearn.tree import ExtraTreeClassifier, ExtraTreeRegressor

        fingerprints = self.fingerprints(windows)
        self._forests = {"place": Trees.pack(_grow(ExtraTreeClassifier, fingerprints, place, place, rng))}
        position = windows.reads.position[windows.ends]
        placed = ~np.isnan(position).any(axis=1)
        self._spots, spot = np.unique(position[placed], axis=0, return_inverse=True)
        if placed.any():
            centred = position[placed] - self._spots.mean(axis=0)
            grown = _grow(ExtraTreeRegressor, fingerprints[placed], centred, spot.ravel(), rng)
            self._forests["spot"] = Trees.pack(grown)

    def _predict(self, windows: Windows) -> Prediction:
        parts = []
        for first in range(0, len(windows), WINDOWS_AT_ONCE):
            part = windows.take(slice(first, first + WINDOWS_AT_ONCE))
            fingerprints = self.fingerprints(part)
            place = self._forests["place"].answers(fingerprints)
            position = None
            if len(self._spots):
                position = _geometric_median(self._spots[self._forests["spot"].answers(fingerprints)])
            parts.append(self._answer(part, vote(place, np.ones(place.shape), len(self.places)), position))
        return Prediction.concat(parts)

    def _learnt(self) -> Arrays:
        return {"spots": self._spots} | {
            f"{kind}.{name}": array
            for kind, trees in self._forests.items()
            for name, array in vars(trees).items()
        }

    def _recall(self, arrays: Arrays) -> None:
        self._spots = arrays["spots"]
        if not np.isfinite(self._spots).all():
            raise ValueError("a position is not a number")
        self._forests = {
            kind: Trees(*(arrays[f"{kind}.{each.name}"] for each in fields(Trees)))
            for kind in (("place", "spot") if len(self._spots) else ("place",))
        }
        for trees, answers in zip(self._forests.values(), (len(self.places), len(self._spots)), strict=False):
            trees.check(len(self.used), answers)
