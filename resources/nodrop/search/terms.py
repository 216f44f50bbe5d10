"""Goals, trials and results, in the terms of RFC 9971. Loads are frames a second, durations seconds."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real

from nodrop.model.errors import InputError


def is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def require_positive(name: str, value: float) -> None:
    if not is_number(value) or value <= 0:
        raise InputError(f"The {name} must be a number above 0, not {value!r}.")


def require_ratio(name: str, value: float) -> None:
    if not is_number(value) or not 0 <= value < 1:
        raise InputError(f"The {name} must be at least 0 and below 1 (0.005 is 0.5%), not {value!r}.")


def require_loads(min_load: float, max_load: float) -> None:
    require_positive("min load", min_load)
    require_positive("max load", max_load)
    if min_load > max_load:
        raise InputError(f"The min load ({min_load:g}) is above the max load ({max_load:g}).")


@dataclass(frozen=True)
class Goal:
    loss_ratio: float = 0.0
    exceed_ratio: float = 0.0
    final_trial_duration: float = 30.0
    duration_sum: float = None  # type: ignore[assignment]  # left out: one final trial
    relative_width: float = 0.005  # (upper - lower) / upper
    initial_trial_duration: float = 1.0  # lowered to the final duration where that is shorter

    def __post_init__(self) -> None:
        if self.duration_sum is None:
            object.__setattr__(self, "duration_sum", self.final_trial_duration)
        require_ratio("loss ratio", self.loss_ratio)
        require_ratio("exceed ratio", self.exceed_ratio)
        require_positive("final trial duration", self.final_trial_duration)
        require_positive("duration sum", self.duration_sum)
        require_positive("initial trial duration", self.initial_trial_duration)
        if not is_number(self.relative_width) or not 1e-6 <= self.relative_width < 1:
            raise InputError(
                f"The relative width must be at least 1e-6 and below 1, not {self.relative_width!r}."
            )
        initial = min(self.initial_trial_duration, self.final_trial_duration)
        object.__setattr__(self, "initial_trial_duration", initial)


@dataclass(frozen=True)
class Trial:
    """A trial that was cut short keeps the whole trial's `duration` and `sent`, and sets `stopped_after`."""

    load: float
    duration: float
    sent: float
    lost: float
    stopped_after: float | None = None

    @property
    def loss_ratio(self) -> float:
        """Only a floor for a cut trial. Senseless counts are total loss; surplus frames count as lost."""
        if not (math.isfinite(self.sent) and math.isfinite(self.lost) and self.sent > 0):
            return 1.0
        return min(1.0, abs(self.lost) / self.sent)

    @property
    def spent(self) -> float:
        return self.duration if self.stopped_after is None else self.stopped_after


@dataclass(frozen=True)
class GoalResult:
    goal: Goal
    lower_bound: float | None
    upper_bound: float | None
    conditional_throughput: float | None
    irregular: str | None  # the reason; None for a regular result
    trials: tuple[Trial, ...] = field(repr=False)  # of the whole search, in order


Measure = Callable[[float, float], Trial]


def as_asked(trial: Trial, load: float, duration: float) -> Trial:
    """File a trial under the load and duration that were asked for. A measurer may round them, no more."""
    if not isinstance(trial, Trial):
        raise InputError(f"The measure function must return a Trial, not {trial!r}.")
    if not (math.isclose(trial.load, load, rel_tol=1e-3, abs_tol=1) and trial.duration >= 0.99 * duration):
        raise InputError(
            f"The measure function was asked for load {load:g} and duration {duration:g}, "
            f"but returned load {trial.load:g} and duration {trial.duration:g}."
        )
    return replace(trial, load=load, duration=duration)


def whole_trial(measure: Measure, load: float, duration: float) -> Trial:
    trial = as_asked(measure(load, duration), load, duration)
    if trial.stopped_after is not None:
        raise InputError(f"The measure function cut a trial short, but this method needs all of it: {trial}.")
    return trial


PRESETS: dict[str, tuple[Goal, Goal]] = {
    "long": (Goal(0.0, 0.0, 30.0, 30.0), Goal(0.005, 0.0, 30.0, 30.0)),
    "repeated": (Goal(0.0, 0.5, 1.0, 21.0), Goal(0.005, 0.5, 1.0, 21.0)),
}
