"""Race nodrop's MLRsearch against PyPI's and against RFC 2544 bisection, in simulated testbed time.

Run: python -m benchmarks.search_race [--models tuning|held-out] [--seeds N]
"""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, geometric_mean, pstdev

import MLRsearch

from benchmarks.dut_models import HELD_OUT, MAX_LOAD, MIN_LOAD, TUNING, Dut, Model
from nodrop.search import PRESETS, Goal, mlr_search

MEAN_LIMITS = {"long": 0.80, "repeated": 0.95}
MODEL_LIMIT = 1.1
CAPACITIES = (0.01 * MAX_LOAD, 1.1 * MAX_LOAD)

Bounds = list[float | None]
Search = Callable[[Dut, Sequence[Goal]], Bounds]


def cold(dut: Dut, goals: Sequence[Goal]) -> Bounds:
    return [result.lower_bound for result in mlr_search(dut.measure, goals, MIN_LOAD, MAX_LOAD)]


def warm(dut: Dut, goals: Sequence[Goal]) -> Bounds:
    """With early stop, and with another run's result on the same DUT as the hint."""
    hint = cold(replace(dut, run=1), goals)
    results = mlr_search(dut.measure, goals, MIN_LOAD, MAX_LOAD, hint=hint, stop_early=True)
    return [result.lower_bound for result in results]


def reference(dut: Dut, goals: Sequence[Goal]) -> Bounds:
    class Measurer:
        def measure(self, intended_duration: float, intended_load: float) -> object:
            trial = dut.measure(intended_load, intended_duration)
            return MLRsearch.MeasurementResult(intended_duration, intended_load, trial.sent, trial.lost)

    theirs = [MLRsearch.SearchGoal(**vars(goal), fail_fast=False) for goal in goals]
    config = MLRsearch.Config(goals=theirs, min_load=MIN_LOAD, max_load=MAX_LOAD, warmup_duration=0.0)
    results = MLRsearch.MultipleLossRatioSearch(config).search(Measurer(), debug=lambda line: None)
    bounds = [found.relevant_lower_bound for found in results.values()]
    return [None if bound is None else float(bound) for bound in bounds]


def bisection(dut: Dut, goals: Sequence[Goal]) -> Bounds:
    """One binary search a goal, with full trials only. A vote ends as soon as it is decided."""

    def passes(goal: Goal, load: float) -> bool:
        low_s = high_s = 0.0
        while high_s <= goal.duration_sum * goal.exceed_ratio:
            if low_s >= goal.duration_sum * (1 - goal.exceed_ratio):
                return True
            if dut.measure(load, goal.final_trial_duration).loss_ratio > goal.loss_ratio:
                high_s += goal.final_trial_duration
            else:
                low_s += goal.final_trial_duration
        return False

    def search(goal: Goal) -> float:
        low, high, load = MIN_LOAD, MAX_LOAD, MAX_LOAD
        while (high - low) / high > goal.relative_width:
            low, high = (load, high) if passes(goal, load) else (low, load)
            load = (low + high) / 2
        return low

    return [search(goal) for goal in goals]


@dataclass
class Runs:
    seconds: float  # the mean over seeds
    shares: list[list[float]]  # for each goal, each seed's lower bound as a share of the capacity

    def summary(self, goal: int) -> str:
        return f"{100 * fmean(self.shares[goal]):6.2f} ±{100 * pstdev(self.shares[goal]):5.2f}"


def run(search: Search, model: Model, goals: Sequence[Goal], seeds: range) -> Runs:
    duts = [Dut(model, seed, capacities=CAPACITIES) for seed in seeds]
    found = [
        [(bound or 0.0) / (MAX_LOAD if bound == MAX_LOAD else dut.capacity) for bound in search(dut, goals)]
        for dut in duts
    ]
    return Runs(fmean(dut.clock_s for dut in duts), [list(column) for column in zip(*found, strict=True)])


def race(preset: str, models: dict[str, Model], seeds: range) -> bool:
    """Print one table, and say whether the limits hold."""
    print(
        f"\n{preset:16} {'seconds':^20} {'ratio':^11}",
        *(f"{n + ', % of capacity':^41}" for n in ("NDR", "PDR")),
    )
    print(f"{'':16} bisect    ref   cold  cold  warm", *(f"{n:>13}" for n in ("ref", "cold", "warm") * 2))
    colds, warms = [], []
    for name, model in models.items():
        plain, theirs, ours, hinted = (
            run(search, model, PRESETS[preset], seeds) for search in (bisection, reference, cold, warm)
        )
        colds.append(ours.seconds / theirs.seconds)
        warms.append(hinted.seconds / theirs.seconds)
        print(
            f"{name:16} {plain.seconds:6.0f} {theirs.seconds:6.0f} {ours.seconds:6.0f}",
            f"{colds[-1]:5.2f} {warms[-1]:5.2f}",
            *(runs.summary(goal) for goal in (0, 1) for runs in (theirs, ours, hinted)),
        )
    print(f"{'geometric mean':37} {geometric_mean(colds):5.2f} {geometric_mean(warms):5.2f}")
    print(f"{'worst':37} {max(colds):5.2f} {max(warms):5.2f}")
    return geometric_mean(colds) <= MEAN_LIMITS[preset] and max(colds) <= MODEL_LIMIT


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", choices=("tuning", "held-out"), default="held-out")
    parser.add_argument("--seeds", type=int, default=400, help="DUTs a model; stalls need hundreds")
    options = parser.parse_args()
    if options.seeds < 1:
        parser.error("--seeds must be 1 or more")
    models, first = (TUNING, 0) if options.models == "tuning" else (HELD_OUT, 2_000_000)
    held = [race(preset, models, range(first, first + options.seeds)) for preset in PRESETS]
    print("\nThe limits hold." if all(held) else "\nA limit is broken.")
    return 0 if all(held) else 1


if __name__ == "__main__":
    sys.exit(main())
