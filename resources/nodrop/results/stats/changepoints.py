"""Finds the steps in a noisy series."""

from typing import NamedTuple

import numpy as np

from nodrop.results.stats.series import Floats


class Step(NamedTuple):
    at: int  # the first point of the new level
    earliest: int
    latest: int
    before: float
    after: float


class Fit(NamedTuple):
    steps: list[Step]
    levels: list[float]  # one more than the steps
    last_is_outlier: bool


def find(values: Floats) -> Fit:
    if len(values) < 4:
        return Fit([], [float(np.median(values))], False)
    scale = max(float(np.quantile(np.abs(np.diff(values)), 0.8)) / 1.81, 1e-3 * np.abs(values).max(), 1e-300)
    z = values / scale
    grid = np.unique(np.round(z * 4)) / 4
    cost = np.vstack([np.zeros(len(grid)), np.minimum((z[:, None] - grid) ** 2 / 2, 4.5).cumsum(axis=0)])
    best = cost.min(axis=1)
    cuts = np.zeros(len(best), int)
    for stop in range(2, len(best)):
        options = best[1:stop] + 8 + (cost[stop] - cost[1:stop]).min(axis=1)
        if options.min() < best[stop]:
            best[stop], cuts[stop] = options.min(), options.argmin() + 1
    ats: list[int] = []
    at = len(values)
    while at := int(cuts[at]):
        ats.insert(0, at)
    levels = [float(np.median(part)) for part in np.split(values, ats)]
    return Fit([Step(at, at, at, levels[i], levels[i + 1]) for i, at in enumerate(ats)], levels, False)
