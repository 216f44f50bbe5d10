"""Runs two builds in turn, and drops each test as soon as its verdict is clear. It knows no lab."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from nodrop.model.errors import InputError, LabError
from nodrop.model.record import Failure, Record, Status
from nodrop.results.figures import FIGURES, by_importance, figures
from nodrop.results.stats.verdict import Comparison, Criteria, compare, mostly, noise, usual_noise

Outcome = Literal["regression", "broken", "lab fault", "inconclusive", "progression", "same", "skipped"]


class Sample(NamedTuple):
    """One run of one test."""

    status: Status
    figures: dict[str, float]
    limited: bool = False  # by the generator
    failure: Failure | None = None
    message: str = ""
    method: str | None = None

    @classmethod
    def of(cls, record: Record) -> "Sample":
        values = figures(record) if record.status == "pass" else {}
        return cls(
            record.status,
            values,
            record.limited_by == "generator",
            record.failure,
            record.message,
            record.identity.method,
        )


@dataclass(frozen=True)
class Rules:
    criteria: Criteria = field(default_factory=Criteria)
    max_runs: int = 10
    budget_s: float = math.inf
    figure: str | None = None  # None for each test's main one

    def __post_init__(self) -> None:
        if not 2 <= self.max_runs <= 1000:
            raise InputError(f"The max runs must be from 2 to 1000, not {self.max_runs}.")
        if not self.budget_s > 0:
            raise InputError(f"The time budget must be above 0 s, not {self.budget_s:g}.")


@dataclass
class Standing:
    test: str
    base: list[Sample] = field(default_factory=list)
    new: list[Sample] = field(default_factory=list)
    outcome: Outcome = "inconclusive"
    figure: str | None = None
    result: Comparison = field(default_factory=lambda: Comparison("inconclusive", reason="Not run."))
    settled: bool = False
    noise: float | None = None
    wall_s: float = 0.0

    def explain(self, text: str) -> None:
        self.result = replace(self.result, reason=f"{text} {self.result.reason}".strip())


class Duel:
    """`measure(test, new)` restarts the DUT with the base or the new build, and runs the test once."""

    def __init__(self, tests: Sequence[str], measure: Callable[[str, bool], Sample], rules: Rules) -> None:
        self.standings = [Standing(test) for test in tests]
        self.rules = rules
        self.fault: str | None = None  # what ended the duel early
        self._measure = measure

    def run(self, clock: Callable[[], float] = time.monotonic) -> None:
        deadline = clock() + self.rules.budget_s
        try:
            for turn in range(self.rules.max_runs):
                for standing in (one for one in self.standings if not one.settled):
                    began = clock()
                    if began + standing.wall_s / max(1, turn) > deadline:
                        standing.settled = True
                        standing.explain("The time budget ended.")
                        continue
                    # ABBA, so that a drift of the lab falls on both builds alike.
                    for new in (True, False) if turn % 2 else (False, True):
                        (standing.new if new else standing.base).append(self._measure(standing.test, new))
                    standing.wall_s += clock() - began
                    self._judge(standing)
        except LabError as error:
            self.fault = str(error)

    def _judge(self, standing: Standing) -> None:
        rules, sides = self.rules, (standing.base, standing.new)
        known = {name for side in sides for sample in side for name in sample.figures}
        figure = standing.figure = rules.figure or next(
            iter(by_importance(known, standing.base[0].method)), None
        )
        old, now = ([sample for sample in side if figure in sample.figures] for side in sides)
        old_limited, now_limited = (mostly([sample.limited for sample in side]) for side in (old, now))
        values = [[sample.figures[figure or ""] for sample in side] for side in (old, now)]
        standing.noise = noise(*values)
        standing.result = result = compare(
            *values,
            higher_is_better=figure is None or FIGURES[figure].higher_is_better,
            # Each look at each test spends an equal share of alpha, so stopping at any of them is safe.
            tests=len(self.standings) * (rules.max_runs - 1),
            criteria=rules.criteria,
            job_noise=usual_noise(one.noise for one in self.standings),
            base_limited=old_limited,
            new_limited=now_limited,
        )
        turns = len(standing.base)
        for name, side in zip(("new", "base"), reversed(sides), strict=True):
            if failed := [sample for sample in side if sample.status == "fail"]:
                standing.explain(f"Failed in {len(failed)} of {turns} runs of {name}: {failed[-1].message}")
        if trouble := _trouble(standing.base, standing.new, last=turns == rules.max_runs):
            standing.outcome, standing.settled = trouble, True
            if skip := next((sample for side in sides for sample in side if sample.status == "skip"), None):
                standing.result = replace(result, reason=skip.message)
            return
        hopeless = (turns >= 3 and old_limited and now_limited) or (turns >= 2 and not old and not now)
        standing.outcome, standing.settled = result.verdict, result.verdict != "inconclusive" or hopeless

    @property
    def regressed(self) -> list[Standing]:
        return [one for one in self.standings if one.outcome in ("regression", "broken")]

    @property
    def lab_fault(self) -> str | None:
        """Why the lab gave no answer, for some tests or for all."""
        faults = (f"{one.test}: {one.result.reason}" for one in self.standings if one.outcome == "lab fault")
        measured = any(min(one.result.base.runs, one.result.new.runs) > 1 for one in self.standings)
        nothing = None if measured or self.regressed else "No test was measured twice on both builds."
        return self.fault or next(faults, nothing)

    @property
    def exit_status(self) -> int:
        """A proven regression stands, whatever the lab did in other tests."""
        return 1 if self.regressed else LabError.exit_status if self.lab_fault else 0


def _trouble(base: list[Sample], new: list[Sample], *, last: bool) -> Outcome | None:
    """The outcome of a test that more runs would not mend."""
    if any(sample.status == "skip" for sample in base + new):
        return "skipped"
    old, now = ([sample.failure for sample in side if sample.status == "fail"] for side in (base, new))
    if not old and len(base) >= 2:
        if "crash" in now or now.count("dut") >= 2:
            return "broken"
        # A build that cannot start looks like a lab fault, but for the base passing in between.
        if len(now) == len(new):
            return "broken" if len(now) >= 3 or last else None
    if (old + now).count("lab") >= 2 and len(base) >= 2:
        return "lab fault"
    return "inconclusive" if len(old) == len(base) >= 2 else None
