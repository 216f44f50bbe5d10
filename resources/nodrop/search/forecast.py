"""Guesses of where a goal's threshold lies, from how much was lost. They pick trials and prove nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from nodrop.search.terms import Trial

# A trial that expects this many lost frames is as likely as not to lose none.
EVEN_ODDS_FRAMES = math.log(2)


class Point(NamedTuple):
    load: float
    seconds: float
    loss_pps: float


def points_of(trials: Sequence[Trial]) -> list[Point]:
    """Sorted by load. A cut trial tells of the time that it ran."""
    return sorted(
        Point(t.load, t.spent, min(t.load, t.loss_ratio * t.load * t.duration / t.spent))
        for t in trials
        if t.spent > 0
    )


@dataclass(frozen=True)
class Line:
    """Loss grows in proportion to the load above a capacity, once a buffer is full."""

    capacity: float
    slope: float = 1.0
    buffer_frames: float = 0.0

    def loss_pps(self, load: float, seconds: float) -> float:
        return max(0.0, self.slope * (load - self.capacity) - self.buffer_frames / seconds)

    def threshold(self, loss_ratio: float, seconds: float) -> float:
        if self.slope <= loss_ratio:
            return math.inf
        return (self.slope * self.capacity + self.buffer_frames / seconds) / (self.slope - loss_ratio)


@dataclass(frozen=True)
class Tail:
    """Loss fades exponentially as the load falls, as it does below a soft knee."""

    anchor: Point
    scale_pps: float

    def loss_pps(self, load: float, seconds: float) -> float:
        return self.anchor.loss_pps * math.exp(min(50.0, (load - self.anchor.load) / self.scale_pps))

    def threshold(self, loss_ratio: float, seconds: float) -> float:
        allowed_pps = max(loss_ratio * self.anchor.load, EVEN_ODDS_FRAMES / seconds)
        return self.anchor.load + self.scale_pps * math.log(allowed_pps / self.anchor.loss_pps)


def line_through(points: Sequence[Point], anchor: Point) -> Line:
    """The secant to the nearest like trial. Alone, a trial's forwarding rate stands for the capacity."""
    others = [p for p in points if p.loss_pps and p.seconds == anchor.seconds and p.load != anchor.load]
    slope = 1.0
    if others:
        other = min(others, key=lambda p: abs(p.load - anchor.load))
        secant = (other.loss_pps - anchor.loss_pps) / (other.load - anchor.load)
        if secant > 0:
            slope = secant
    return Line(anchor.load - anchor.loss_pps / slope, slope)
