"""What the noise of a series looks like. Distances are counted in bins, a tenth of a deviation each."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import poch

from nodrop.results.stats.series import Floats

Bins = NDArray[np.int64]

BINS_A_DEVIATION = 10
REACH = 8 * BINS_A_DEVIATION  # beyond it, every distance is as likely as any other
INLIER = 4 * BINS_A_DEVIATION
OUTLIER_SPREAD = 20 * BINS_A_DEVIATION
BANDWIDTHS = (0.15, 0.25, 0.4, 0.6)  # in deviations
LEAST_POINTS_FOR_SHAPE = 20
SHAPE_EVIDENCE = 2.0  # log-likelihood by which a learnt shape must beat the bell
BELL_SHARE = 0.15  # of a learnt shape, for what the series has not shown yet

_OFFSETS = np.arange(-REACH, REACH + 1)


def deviation(values: Floats) -> float:
    """From the differences between neighbours, in which a step is just one more outlier."""
    gaps = np.sort(np.abs(np.diff(values)))
    # Not the median: with two bands, half of the gaps or more lie within a band.
    spread = gaps[int(0.75 * (len(gaps) - 1))] / 1.15
    for _ in range(3):
        spread = math.sqrt(np.mean(gaps[gaps <= 3.5 * spread] ** 2))
    return float(spread / math.sqrt(2))


def _bell(freedom: float, deviation_bins: float) -> Floats:
    """Student's density, whose tails allow for a deviation that came from few points."""
    peak = poch(freedom / 2, 0.5) / math.sqrt(freedom * math.pi) / deviation_bins
    return np.asarray(peak * (1 + (_OFFSETS / deviation_bins) ** 2 / freedom) ** (-(freedom + 1) / 2))


def first_guess(points: int) -> Floats:
    """The log-likelihood of each distance from a level, from -REACH to REACH."""
    return np.log(_bell(max(1, 0.7 * (points - 2)), BINS_A_DEVIATION) + 0.03 / OUTLIER_SPREAD)


def learn(residuals: Bins, levels: int) -> Floats:
    """As `first_guess`, but with the shape that the residuals show: skewed, say, or in two bands."""
    inliers = residuals[np.abs(residuals) <= INLIER]
    if len(inliers) < LEAST_POINTS_FOR_SHAPE:
        return first_guess(len(residuals))
    floor = (len(residuals) - len(inliers) + 1) / (len(residuals) + 30) / OUTLIER_SPREAD
    freedom = max(1, len(inliers) - levels)
    bell = _bell(freedom, max(BINS_A_DEVIATION * 0.7, math.sqrt(np.sum(inliers**2) / freedom)))
    counts = np.bincount(inliers + REACH, minlength=len(_OFFSETS))
    best, best_score = bell, counts @ np.log(bell + floor) + SHAPE_EVIDENCE
    for bandwidth in BANDWIDTHS:
        kernel = np.exp(-0.5 * (_OFFSETS / (bandwidth * BINS_A_DEVIATION)) ** 2)
        kernel *= (1 - BELL_SHARE) / kernel.sum() / len(inliers)
        density = np.convolve(counts, kernel, "same") + BELL_SHARE * bell
        # Each point is scored without its own share, or the narrowest kernel would always win.
        score = counts @ np.log(np.maximum(density - kernel[REACH], 0) + floor)
        if score > best_score:
            best, best_score = density, score
    return np.log(best + floor)
