"""Random processes along the ticks, one for each column, that carry on from one block to the next."""

import numpy as np
from scipy.linalg.lapack import stbtrs

from roomprint.core.reads import Floats, Ints


def memory(elapsed: Floats, scale: float) -> Floats:
    """The correlation left after this much time or distance."""
    return (np.exp(-elapsed / scale) if scale > 0 else np.zeros(len(elapsed))).astype(np.float32)


class Wandering:
    """Standard normal values, each correlated with the one before: x[t] = m[t] x[t-1] + noise."""

    def __init__(self, columns: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._last = rng.standard_normal(columns, np.float32)

    def next(self, kept: Floats, columns: Ints) -> Floats:
        """[tick, column], where `kept` is each tick's correlation with the one before."""
        values = self._rng.standard_normal((len(columns), len(kept)), np.float32).T
        values *= np.sqrt(1 - kept**2)[:, None]
        values[0] += kept[0] * self._last[columns]
        if kept[1:].any():
            # The recurrence is a bidiagonal system, which LAPACK solves in one pass.
            bands = np.stack([np.ones_like(kept), -np.roll(kept, -1)])
            values, _ = stbtrs(bands, values, uplo="L", diag="U", overwrite_b=True)
        self._last[columns] = values[-1]
        return values


class Lingering:
    """Uniform values, each of which is either the one before or drawn afresh."""

    def __init__(self, columns: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._last = rng.random(columns, np.float32)

    def next(self, kept: Floats, columns: Ints) -> Floats:
        """[tick, column], where `kept` is each tick's chance to repeat the one before."""
        values = self._rng.random((len(kept), len(columns)), np.float32)
        if kept.any():
            fresh = self._rng.random(values.shape, np.float32) >= kept[:, None]
            drawn_at = np.maximum.accumulate(fresh * np.arange(1, len(kept) + 1)[:, None], axis=0)
            values = np.take_along_axis(np.vstack([self._last[columns], values]), drawn_at, axis=0)
        self._last[columns] = values[-1]
        return values
