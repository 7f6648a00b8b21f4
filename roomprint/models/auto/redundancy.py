"""One radio often sends several networks. They fade and drift together, so each must count for less."""

import numpy as np

from roomprint.core.reads import Floats
from roomprint.models.auto.pairs import centred, compare_rows
from roomprint.models.auto.summary import Summary

ALIKE_DB = 2.7
"""Networks of one radio differ by less than this wherever both are heard, and different radios by more."""
DOUBT_DB = 3.0
"""Added to the difference at a single spot: two radios may well be equally loud there."""
COMMON_SHARE = 0.5
"""Of a network's error, the part that it has in common with the others of its radio."""
MOST_COMPARED = 2000


def independence(stays: Summary) -> Floats:
    """[transmitter], 1 for a radio's only network. However many it has, they count as two at most."""
    compared = np.argsort(-stays.rate.sum(axis=0), kind="stable")[:MOST_COMPARED]
    part = stays.take((slice(None), compared))
    rate = part.rate.T
    shared, squares, overlap = compare_rows(centred(part.level.T, rate), rate, least_shared=1e-6)
    gap = (squares + DOUBT_DB**2) / shared
    alike = overlap * np.exp(-np.square(np.minimum(gap / ALIKE_DB**2, 5)))
    np.fill_diagonal(alike, 0)
    shares = np.ones(stays.heard.shape[1], np.float32)
    shares[compared] = 1 / (1 + COMMON_SHARE * alike.sum(axis=1))
    return shares
