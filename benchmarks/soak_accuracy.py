"""How near PLRsearch comes to a known critical load, and how often its interval holds it.

Run: python -m benchmarks.soak_accuracy [--seeds N] [--minutes M]
"""

import argparse
import math
import sys
from dataclasses import dataclass
from statistics import fmean

from benchmarks.dut_models import (
    MAX_LOAD,
    MIN_LOAD,
    Dut,
    LossRate,
    Model,
    buffered,
    knee_pps,
    parabola_pps,
    poisson,
    power,
)
from nodrop.search import plr_search

TARGET = 1e-7
CONFIDENCE = 0.95
ERROR_LIMIT = 0.01


@dataclass(frozen=True)
class Case:
    mean_loss_pps: LossRate  # over a trial without end
    model: Model | None = None  # Poisson losses at that rate, unless given

    def critical_load(self, capacity: float) -> float:
        low, high = MIN_LOAD, MAX_LOAD
        for _ in range(60):
            load = (low + high) / 2
            low, high = (low, load) if self.mean_loss_pps(capacity, load) > TARGET * load else (load, high)
        return low


def overflow_pps(capacity: float, load: float) -> float:
    return max(0.0, load - capacity)


def gaussian_pps(spread: float) -> LossRate:
    def loss_pps(capacity: float, load: float) -> float:
        z = (load / capacity - 1) / spread
        return max(0.0, capacity * spread * (math.exp(-z * z) / math.sqrt(math.pi) + z * math.erfc(-z)) / 2)

    return loss_pps


def queue_pps(slots: int) -> LossRate:
    """An M/M/1/K queue."""

    def loss_pps(capacity: float, load: float) -> float:
        rho = load / capacity
        return load * (1 - rho) * rho**slots / (1 - rho ** (slots + 1)) if rho < 1 else load - capacity

    return loss_pps


def noisy_floor_pps(capacity: float, load: float) -> float:
    return overflow_pps(capacity, load) + 0.3 * TARGET * load


CASES = {
    "stretch, sharp": Case(knee_pps(0.002)),
    "stretch, soft": Case(knee_pps(0.02)),
    "erf": Case(gaussian_pps(0.03)),
    "parabola": Case(parabola_pps(0.05)),
    "queue": Case(queue_pps(128)),
    "bursty knee": Case(knee_pps(0.005), poisson(knee_pps(0.005), burst_frames=16)),
    "hard limit": Case(overflow_pps, power(0)),
    "limit and floor": Case(noisy_floor_pps),
    "1 ms buffer": Case(overflow_pps, buffered(0.001)),
    "25 ms buffer": Case(overflow_pps, buffered(0.025)),
    "collapse": Case(overflow_pps, power(-0.5)),
}


@dataclass(frozen=True)
class Outcome:
    error: float  # these two as shares of the critical load
    width: float
    held: bool


def soak(case: Case, seed: int, duration_s: float) -> Outcome:
    dut = Dut(case.model or poisson(case.mean_loss_pps), seed)
    found = plr_search(dut.measure, MIN_LOAD, MAX_LOAD, duration_s, TARGET, confidence=CONFIDENCE)
    truth = case.critical_load(dut.capacity)
    return Outcome(
        abs(found.critical_load / truth - 1),
        (found.upper - found.lower) / truth,
        found.lower <= truth <= found.upper,
    )


def covered(outcomes: list[Outcome]) -> bool:
    """Whether the misses are within three deviations of what the confidence allows."""
    allowed = len(outcomes) * (1 - CONFIDENCE)
    return sum(not outcome.held for outcome in outcomes) <= allowed + 3 * math.sqrt(allowed * CONFIDENCE)


def report(name: str, outcomes: list[Outcome]) -> bool:
    errors = [outcome.error for outcome in outcomes]
    print(
        f"{name:16} {fmean(errors):10.3%} {max(errors):11.3%} {fmean(o.width for o in outcomes):10.3%}",
        f"{sum(o.held for o in outcomes):5}/{len(outcomes)}",
        flush=True,
    )
    return max(errors) <= ERROR_LIMIT and covered(outcomes)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10, help="soaks a model")
    parser.add_argument("--minutes", type=float, default=30, help="simulated length of a soak")
    options = parser.parse_args()
    if options.seeds < 1 or not 0 < options.minutes < math.inf:
        parser.error("--seeds and --minutes must be above 0")
    print(f"{'':16} mean error worst error mean width  held")
    everything, good = [], True
    for name, case in CASES.items():
        outcomes = [soak(case, seed, 60 * options.minutes) for seed in range(options.seeds)]
        good &= report(name, outcomes)
        everything += outcomes
    good &= report("all", everything)
    print("\nThe limits hold." if good else "\nA limit is broken.")
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
