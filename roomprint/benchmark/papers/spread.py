"""Accuracies and their spread, as text in percent."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from roomprint.benchmark.report.tables import MISSING


def stated(value: float | None) -> str:
    """A figure from a paper, as printed there."""
    return MISSING if value is None else f"{value:g}"


def mean_and_range(shares: Sequence[float]) -> str:
    if not shares:
        return MISSING
    mean = f"{100 * np.mean(shares):.1f}"
    return mean if len(shares) == 1 else f"{mean} ({100 * min(shares):.1f}-{100 * max(shares):.1f})"


def mean_and_interval(differences: Sequence[float]) -> str:
    """The mean of paired differences in points, with Student's 95% interval."""
    if not differences:
        return MISSING
    count, mean = len(differences), 100 * np.mean(differences)
    if count == 1:
        return f"{mean:+.1f}"
    reach = 100 * stdtrit(count - 1, 0.975) * np.std(differences, ddof=1) / np.sqrt(count)
    return f"{mean:+.1f} ({mean - reach:+.1f} to {mean + reach:+.1f})"
