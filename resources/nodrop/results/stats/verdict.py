"""The verdict between two groups of runs of one test. A whole run is one sample."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median
from typing import Literal

from scipy.special import stdtrit

from nodrop.model.errors import InputError

Verdict = Literal["regression", "progression", "same", "inconclusive"]

LEAST_DEVIATION = 0.001  # of the mean: equal values show a coarse measurement, not a noiseless DUT
OUTLIER_ALPHA = 0.001  # how often a comparison of normal noise sets a run aside
RUNS_AN_OUTLIER = 4
JOB_NOISE_WEIGHT = 4  # in degrees of freedom
MOST_JOB_NOISE = 0.02  # so that noisy tests do not blind a quiet one


@dataclass(frozen=True)
class Criteria:
    alpha: float = 0.05  # the chance that any interval of a job misses its true change
    tolerance: float = 0.03  # "same" needs the whole interval within this
    least_change: float = 0.005  # a smaller change is never a regression, however certain

    def __post_init__(self) -> None:
        if not 1e-9 <= self.alpha <= 0.5:
            raise InputError(f"Alpha must be between 1e-9 and 0.5, not {self.alpha:g}.")
        if not 0 < self.tolerance < 1:
            raise InputError(f"The tolerance must be between 0% and 100%, not {100 * self.tolerance:g}%.")
        if not 0 <= self.least_change <= self.tolerance:
            raise InputError(
                f"The least change must be between 0% and the tolerance ({100 * self.tolerance:g}%),"
                f" not {100 * self.least_change:g}%."
            )


@dataclass(frozen=True)
class Side:
    runs: int = 0  # with a figure, outliers included
    mean: float | None = None  # without the outliers, as is the deviation
    stdev: float | None = None
    outliers: tuple[float, ...] = ()


@dataclass(frozen=True)
class Comparison:
    """Changes are fractions of the base's mean, with the sign of the figure whichever way is better."""

    verdict: Verdict
    change: float | None = None
    low: float | None = None
    high: float | None = None
    base: Side = Side()
    new: Side = Side()
    reason: str = ""


def compare(
    base: Sequence[float],
    new: Sequence[float],
    *,
    higher_is_better: bool = True,
    tests: int = 1,
    criteria: Criteria | None = None,
    base_limited: bool = False,
    new_limited: bool = False,
    job_noise: float = 0.0,
) -> Comparison:
    """Judge one of a job's `tests` comparisons. A side is limited if the generator set its figure."""
    criteria = criteria or Criteria()
    old, now = _sides(base, new, job_noise)
    if old.mean is None or now.mean is None:
        missing = (
            "Neither side has a"
            if old.mean == now.mean
            else f"The {'new' if len(base) else 'base'} side has no"
        )
        return Comparison("inconclusive", base=old, new=now, reason=f"{missing} figure.")
    change = now.mean / old.mean - 1 if old.mean else (None if now.mean else 0.0)
    result = Comparison("inconclusive", change, base=old, new=now)
    if min(old.runs, now.runs) < 2:
        return replace(result, reason="One run says nothing of the noise: each side needs two or more.")

    differs, low, high = _interval(old, now, criteria.alpha / tests, job_noise)
    result = replace(result, low=low, high=high)
    if differs and (change is None or abs(change) >= criteria.least_change):
        better = (now.mean > old.mean) == higher_is_better
        result = replace(result, verdict="progression" if better else "regression")
    elif low is not None and high is not None and max(-low, high) <= criteria.tolerance:
        result = replace(result, verdict="same")
    else:
        result = replace(
            result, reason=f"The interval is not within {100 * criteria.tolerance:g}%: add runs."
        )

    # A limited figure is only a lower bound, so all that it can prove is that the base was better.
    if new_limited or (base_limited and result.verdict != "regression"):
        reason = "Limited by the generator, which cannot show that the DUT is the same or faster."
        return replace(result, verdict="inconclusive", reason=reason)
    if old.outliers or now.outliers:
        note = f"Outliers set aside: {len(old.outliers)} base, {len(now.outliers)} new."
        return replace(result, reason=f"{result.reason} {note}".strip())
    return result


def mostly(flags: Sequence[bool]) -> bool:
    return any(flags) and 2 * sum(flags) >= len(flags)


def noise(base: Sequence[float], new: Sequence[float]) -> float | None:
    """The deviation between runs, as a fraction of their mean."""
    if min(len(base), len(new)) < 2 or not (fmean(base) and fmean(new)):
        return None
    squares = sum(_squares(side) / fmean(side) ** 2 for side in (base, new))
    return math.sqrt(squares / (len(base) + len(new) - 2))


def usual_noise(noises: Iterable[float | None]) -> float:
    """The `job_noise` for `compare`, from the `noise` of each test."""
    known = [one for one in noises if one is not None]
    return min(median(known), MOST_JOB_NOISE) if known else 0.0


def _raised(variance: float, mean: float, freedom: int, job_noise: float) -> float:
    """A few runs may all fall in one band of the noise, so a test is not believed much quieter than its job."""
    blend = (freedom * variance + JOB_NOISE_WEIGHT * (job_noise * mean) ** 2) / (freedom + JOB_NOISE_WEIGHT)
    return max(variance, blend, (LEAST_DEVIATION * mean) ** 2)


def _squares(values: Sequence[float]) -> float:
    mean = fmean(values)
    return sum((value - mean) ** 2 for value in values)


def _sides(base: Sequence[float], new: Sequence[float], job_noise: float) -> tuple[Side, Side]:
    sides = [
        Side(
            len(kept) + len(aside),
            fmean(kept) if kept else None,
            math.sqrt(_squares(kept) / (len(kept) - 1)) if len(kept) > 1 else None,
            tuple(aside),
        )
        for kept, aside in _without_outliers([list(map(float, side)) for side in (base, new)], job_noise)
    ]
    return sides[0], sides[1]


def _without_outliers(groups: list[list[float]], job_noise: float) -> list[tuple[list[float], list[float]]]:
    """Peel off the farthest runs, up to the last that the rest cannot explain: one dip may mask another."""
    state: list[tuple[list[float], list[float]]] = [(group, []) for group in groups]
    best = list(state)
    total = sum(map(len, groups))
    while all(groups) and (
        candidates := [
            (abs(value - centre), side, value)
            for side, (kept, aside) in enumerate(state)
            if len(aside) < len(groups[side]) // RUNS_AN_OUTLIER and (centre := median(kept)) > 0
            for value in (min(kept), max(kept))
        ]
    ):
        _, side, value = max(candidates)
        rest = list(state[side][0])
        rest.remove(value)
        state[side] = rest, [*state[side][1], value]
        freedom = sum(len(kept) - 1 for kept, _ in state)
        variance = sum(_squares(kept) for kept, _ in state) / freedom
        variance = _raised(variance, fmean(rest), freedom, job_noise)
        # Peeling shrinks the variance, so each further outlier has to be plainer.
        alpha = OUTLIER_ALPHA / math.comb(total, min(3, sum(len(aside) for _, aside in state)))
        if abs(value - fmean(rest)) > _t(freedom, alpha) * math.sqrt(variance * (1 + 1 / len(rest))):
            best = list(state)
    return best


def _t(freedom: float, alpha: float) -> float:
    return -float(stdtrit(freedom, alpha / 2))


def _interval(
    old: Side, now: Side, alpha: float, job_noise: float
) -> tuple[bool, float | None, float | None]:
    """Whether the means differ, and Fieller's interval of the change if it is bounded."""
    a, b = old.mean or 0.0, now.mean or 0.0
    m, n = old.runs - len(old.outliers), now.runs - len(now.outliers)
    var_a = _raised((old.stdev or 0) ** 2, a, m + n - 2, job_noise)
    var_b = _raised((now.stdev or 0) ** 2, b, m + n - 2, job_noise)
    if not var_a + var_b:
        return False, 0.0, 0.0
    share = var_a / m / (var_a / m + var_b / n)
    welch = _t(1 / (share**2 / (m - 1) + (1 - share) ** 2 / (n - 1)), alpha) ** 2
    student = _t(m + n - 2, alpha) ** 2 * ((m - 1) * var_a + (n - 1) * var_b) / (m + n - 2)
    # Welch's test alone errs too often when the side with few runs happens to be tight.
    margin_a, margin_b = max((welch * var_a / m, welch * var_b / n), (student / m, student / n), key=sum)
    differs = (b - a) ** 2 > margin_a + margin_b
    if (lead := a**2 - margin_a) <= 0:
        return differs, None, None
    half = math.sqrt(margin_a * b**2 + margin_b * lead)
    return differs, (a * b - half) / lead - 1, (a * b + half) / lead - 1
