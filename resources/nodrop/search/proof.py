"""Re-derives a goal's result from its trials, by appendices A and B of RFC 9971.

It shares no classification code with the search, so each checks the other.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from nodrop.search.terms import Goal, GoalResult, Trial

Verdict = Literal["lower", "upper", "undecided"]


@dataclass(frozen=True)
class LoadProof:
    """An upper bound if `high_loss_s` exceeds `allowed_s`, a lower bound if `at_worst_s` does not."""

    load: float
    verdict: Verdict
    trials: tuple[Trial, ...]
    full_low_loss_s: float
    full_high_loss_s: float
    short_low_loss_s: float
    short_high_loss_s: float
    unknown_s: float  # trials cut before their class was certain for this goal; they count for nothing
    high_loss_s: float  # full-length, plus the short ones that short low-loss trials do not balance
    whole_s: float  # the duration sum, or more if more was measured
    allowed_s: float  # the exceed ratio's share of the whole
    at_worst_s: float  # the high-loss seconds if every missing trial were high-loss

    @property
    def reason(self) -> str:
        allowed = f"{self.allowed_s:g} s of {self.whole_s:g} s allowed"
        if self.verdict == "upper":
            return f"{self.high_loss_s:g} s high-loss, more than the {allowed}"
        if self.verdict == "lower":
            return f"{self.full_low_loss_s:g} s low-loss, at most {self.at_worst_s:g} s high-loss, {allowed}"
        return f"{self.high_loss_s:g} s to {self.at_worst_s:g} s high-loss, {allowed}"


@dataclass(frozen=True)
class Proof:
    goal: Goal
    loads: tuple[LoadProof, ...]  # in rising order
    lower_bound: float | None
    upper_bound: float | None
    conditional_throughput: float | None

    @property
    def width(self) -> float | None:
        if self.lower_bound is None or self.upper_bound is None:
            return None
        return (self.upper_bound - self.lower_bound) / self.upper_bound

    @property
    def regular(self) -> bool:
        return self.width is not None and self.width <= self.goal.relative_width


def prove(goal: Goal, trials: Iterable[Trial]) -> Proof:
    by_load: dict[float, list[Trial]] = {}
    for trial in trials:
        by_load.setdefault(trial.load, []).append(trial)
    loads = tuple(classify(goal, load, by_load[load]) for load in sorted(by_load))
    lower = upper = None
    for entry in loads:
        if entry.verdict == "upper":
            upper = entry.load
            break
        if entry.verdict == "lower":
            lower = entry.load
    throughput = None if lower is None else conditional_throughput(goal, lower, by_load[lower])
    return Proof(goal, loads, lower, upper, throughput)


def check(result: GoalResult) -> list[str]:
    """Each way in which a result differs from what its trials prove."""
    proof = prove(result.goal, result.trials)
    problems = []
    for name in ("lower_bound", "upper_bound", "conditional_throughput"):
        claimed, proven = getattr(result, name), getattr(proof, name)
        if claimed != proven and (None in (claimed, proven) or not math.isclose(claimed, proven)):
            problems.append(
                f"The {name.replace('_', ' ')} is given as {claimed}, but the trials prove {proven}."
            )
    if result.irregular is None and not proof.regular:
        problems.append("The result is given as regular, but the trials prove no bounds within the width.")
    return problems


def classify(goal: Goal, load: float, trials: Iterable[Trial]) -> LoadProof:
    """Appendix A, for the trials at one load."""
    trials = tuple(trials)

    def seconds(full: bool, kind: str) -> float:
        of_length = (t for t in trials if (t.duration >= goal.final_trial_duration) == full)
        return sum(t.duration for t in of_length if _kind(goal, t) == kind)

    full_low_s, full_high_s = seconds(True, "low"), seconds(True, "high")
    short_low_s, short_high_s = seconds(False, "low"), seconds(False, "high")
    balancing_s = short_low_s * (goal.exceed_ratio / (1.0 - goal.exceed_ratio))
    high_s = full_high_s + max(0.0, short_high_s - balancing_s)
    whole_s = max(full_low_s + high_s, goal.duration_sum)
    allowed_s = whole_s * goal.exceed_ratio
    at_worst_s = whole_s - full_low_s
    optimistic, pessimistic = high_s <= allowed_s, at_worst_s <= allowed_s
    verdict: Verdict = "undecided" if optimistic != pessimistic else "lower" if optimistic else "upper"
    unknown_s = seconds(True, "unknown") + seconds(False, "unknown")
    sums = (full_low_s, full_high_s, short_low_s, short_high_s, unknown_s)
    return LoadProof(load, verdict, trials, *sums, high_s, whole_s, allowed_s, at_worst_s)


def conditional_throughput(goal: Goal, load: float, trials: Iterable[Trial]) -> float:
    """Appendix B, for the trials at one load. A cut high-loss trial is taken to have lost everything."""
    full = sorted(
        (_ratio(t) if t.stopped_after is None else 1.0, t.duration)
        for t in trials
        if t.duration >= goal.final_trial_duration and _kind(goal, t) != "unknown"
    )
    whole_s = max(goal.duration_sum, sum(duration for _, duration in full))
    remaining_s = whole_s * (1.0 - goal.exceed_ratio)
    for ratio, duration in full:
        remaining_s -= duration
        if remaining_s <= 1e-12 * whole_s:  # durations such as 0.1 s do not add up exactly
            return load * (1.0 - ratio)
    return 0.0


def _ratio(trial: Trial) -> float:
    sane = 0 < trial.sent < math.inf and abs(trial.lost) <= trial.sent
    return abs(trial.lost) / trial.sent if sane else 1.0


def _kind(goal: Goal, trial: Trial) -> str:
    if _ratio(trial) > goal.loss_ratio:
        return "high"
    return "low" if trial.stopped_after is None else "unknown"
