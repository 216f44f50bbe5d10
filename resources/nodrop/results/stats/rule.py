"""The classic rule: a build outside the trimmed mean +/- 3 deviations of those before it is a change."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from nodrop.results.stats.changepoints import Fit, Step
from nodrop.results.stats.series import Floats

WINDOW = 14
LEAST_WINDOW = 5
FENCE = 1.5  # interquartile ranges
DEVIATIONS = 3


def find(values: Floats) -> Fit:
    """Builds in a row that are out on the same side make one change, at the first of them."""
    steps = []
    if len(values) > LEAST_WINDOW:
        mean, stdev = _trimmed(values)
        distance = values[LEAST_WINDOW:] - mean
        out = np.sign(distance) * (np.abs(distance) > DEVIATIONS * stdev + 1e-9 * np.abs(mean))
        for index in np.flatnonzero((out != 0) & (np.diff(out, prepend=0) != 0)).tolist():
            at = index + LEAST_WINDOW
            steps.append(Step(at, at, at, float(mean[index]), float(values[at])))
    levels = [float(np.median(part)) for part in np.split(values, [step.at for step in steps])]
    return Fit(steps, levels, False)


def _trimmed(values: Floats) -> tuple[Floats, Floats]:
    """The mean and deviation of the window before each build that has one."""
    padded = np.concatenate([np.full(WINDOW - LEAST_WINDOW, np.nan), values[:-1]])
    windows = np.sort(sliding_window_view(padded, WINDOW))  # the padding sorts last
    last, rows = np.isfinite(windows).sum(axis=1) - 1, np.arange(len(windows))

    def quartile(share: float) -> Floats:  # np.nanquantile would loop over the rows in Python
        at = share * last
        below, above = windows[rows, np.floor(at).astype(int)], windows[rows, np.ceil(at).astype(int)]
        return np.asarray(below + (above - below) * (at % 1))[:, None]

    first, third = quartile(0.25), quartile(0.75)
    kept = (windows >= first - FENCE * (third - first)) & (windows <= third + FENCE * (third - first))
    return windows.mean(axis=1, where=kept), windows.std(axis=1, where=kept, ddof=1)
