"""PLRsearch: a soak that estimates the load at which the average loss ratio equals a target."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from statistics import fmean
from typing import TYPE_CHECKING

from nodrop.model.errors import InputError
from nodrop.search.terms import Measure, Trial, is_number, require_loads, require_positive, whole_trial

if TYPE_CHECKING:
    from nodrop.search.posterior import Mixture

# The sharpest knee that the fitting functions can take is about this wide, so no interval is narrower.
RESOLUTION = 1e-4
# Above this loss ratio, a trial's forwarding rate is a quicker guide than the posterior.
OVERLOAD_RATIO = 0.02


@dataclass(frozen=True)
class SoakEstimate:
    critical_load: float  # the posterior mean
    stdev: float
    lower: float  # the interval that holds the critical load with probability `confidence`
    upper: float
    confidence: float
    by_function: dict[str, float]  # the mean under "stretch" and under "erf"
    irregular: str | None  # set when the critical load seems to lie outside the load limits
    trials: tuple[Trial, ...] = field(repr=False)

    @property
    def elapsed_s(self) -> float:
        return sum(trial.duration for trial in self.trials)


def plr_search(
    measure: Measure,
    min_load: float,
    max_load: float,
    duration_s: float,
    target_loss_ratio: float = 1e-7,
    *,
    first_trial_s: float = 5.1,
    trial_increment_s: float = 0.1,
    confidence: float = 0.95,
    on_estimate: Callable[[SoakEstimate], object] | None = None,
) -> SoakEstimate:
    """Run trials whose durations add up to `duration_s`, and return the last estimate.

    `measure` and `on_estimate` run on the calling thread. Each estimate holds every trial so far,
    so the latest one is the result of a soak that is interrupted.
    """
    check_soak(
        min_load, max_load, duration_s, target_loss_ratio, first_trial_s, trial_increment_s, confidence
    )
    from nodrop.search.posterior import Mixture  # numpy is slow to import

    mixture = Mixture(min_load, max_load, target_loss_ratio)
    trials: list[Trial] = []
    with ThreadPoolExecutor(1, thread_name_prefix="plrsearch") as worker:
        for duration in _durations(duration_s, first_trial_s, trial_increment_s):
            load = float(
                min(max(_next_load(mixture, trials, duration, target_loss_ratio), min_load), max_load)
            )
            refreshed = worker.submit(mixture.refresh)
            trials.append(whole_trial(measure, load, duration))
            refreshed.result()
            mixture.add(trials[-1])
            estimate = _estimate(mixture, tuple(trials), confidence)
            if on_estimate:
                on_estimate(estimate)
    return estimate


def check_soak(
    min_load: float,
    max_load: float,
    duration_s: float,
    target_loss_ratio: float = 1e-7,
    first_trial_s: float = 5.1,
    trial_increment_s: float = 0.1,
    confidence: float = 0.95,
) -> None:
    """Refuse what `plr_search` would, without a trial."""
    require_loads(min_load, max_load)
    require_positive("soak duration", duration_s)
    require_positive("first trial duration", first_trial_s)
    if not is_number(trial_increment_s) or trial_increment_s < 0:
        raise InputError(f"The trial increment must be 0 or more seconds, not {trial_increment_s!r}.")
    for name, value in (("target loss ratio", target_loss_ratio), ("confidence", confidence)):
        if not is_number(value) or not 0 < value < 1:
            raise InputError(f"The {name} must be above 0 and below 1, not {value!r}.")


def _durations(total_s: float, duration: float, increment_s: float) -> Iterator[float]:
    """The last trial takes what is left."""
    while total_s >= 2 * duration + increment_s:
        yield duration
        total_s -= duration
        duration += increment_s
    yield total_s


def _next_load(mixture: "Mixture", trials: list[Trial], duration: float, target_loss_ratio: float) -> float:
    if not trials:
        return mixture.limits[1]
    last = trials[-1]
    if OVERLOAD_RATIO + 2 * target_loss_ratio < last.loss_ratio < 1:
        return last.load * (1 - last.loss_ratio) / (1 - target_loss_ratio) * (1 + OVERLOAD_RATIO / 4)
    return mixture.telling_load(duration)


def _estimate(mixture: "Mixture", trials: tuple[Trial, ...], confidence: float) -> SoakEstimate:
    min_load, max_load = mixture.limits
    median, irregular = mixture.critical_load(0.5), None
    if median >= max_load:
        irregular = "The critical load is above the max load."
    elif median <= min_load:
        irregular = "The critical load is below the min load."
    means = mixture.means()
    mean = fmean(means.values())
    lower = min(mean, mixture.critical_load((1 - confidence) / 2)) * (1 - RESOLUTION)
    upper = max(mean, mixture.critical_load((1 + confidence) / 2)) * (1 + RESOLUTION)
    mean, lower, upper = (float(min(max(load, min_load), max_load)) for load in (mean, lower, upper))
    return SoakEstimate(mean, mixture.stdev(), lower, upper, confidence, means, irregular, trials)
