"""Picks the next trial for one goal."""

import math

from nodrop.search.forecast import line_through, points_of
from nodrop.search.ledger import Ledger
from nodrop.search.terms import Goal, Trial


class Seeker(Ledger):
    def __init__(self, goal: Goal, min_load: float, max_load: float, hint: float | None) -> None:
        super().__init__(goal)
        self.min_load, self.max_load, self.hint = min_load, max_load, hint
        # One width as a factor, a hair less so that rounding never makes an interval too wide.
        self.step = (1.0 - goal.relative_width) ** -0.99999
        self.trials: list[Trial] = []
        self.last_pick: float | None = None
        self.streak = 0  # picks in a row that passed (above 0) or failed (below 0)

    def add(self, trial: Trial) -> None:
        super().add(trial)
        self.trials.append(trial)

    @property
    def done(self) -> bool:
        return self.settled(self.lower, self.upper)

    def settled(self, low: float | None, high: float | None) -> bool:
        return low == self.max_load or high == self.min_load or self.narrow(low, high)

    def leaning(self, scouting: bool) -> tuple[float | None, float | None]:
        """The neighbouring loads between which a threshold contradicts the fewest trial seconds."""
        exceed = self.goal.exceed_ratio
        votes = []
        for load, tally in sorted(self.tallies.items()):
            if self.spans(load) and load not in (self.lower, self.upper):
                low_s = tally.full_low_s + (tally.short_low_s if scouting else 0.0)
                if low_s or tally.high_s:
                    votes.append((load, tally.high_s * (1 - exceed) - low_s * exceed))
        against = least = 0.0
        cut = 0
        for index, (_, vote) in enumerate(votes, 1):
            against += vote
            if against <= least:
                least, cut = against, index
        loads = [self.lower, *(load for load, _ in votes), self.upper]
        return loads[cut], loads[cut + 1]

    def scout(self) -> float | None:
        """The load of the next short trial, or None once short trials have found the threshold."""
        low, high = self.leaning(scouting=True)
        if self.settled(low, high):
            return None
        if low is None and high is None:
            return self.within((self.hint or self.max_load) * self.step)
        self.count_streak(low, high)
        guess = None
        if high is not None:
            points = points_of(self.trials)
            anchor = max((p for p in points if p.load == high), key=lambda p: p.loss_pps, default=None)
            if anchor:
                guess = line_through(points, anchor).threshold(self.goal.loss_ratio, anchor.seconds)
        self.last_pick = self.between(low, high, guess, 4.0 ** max(0, self.streak), 2.0 ** (-self.streak - 3))
        return self.last_pick

    def prove(self) -> tuple[float, float]:
        low, high = self.leaning(scouting=False)
        duration = self.goal.final_trial_duration
        if self.settled(low, high):
            open_loads = [x for x in (low, high) if x is not None and x not in (self.lower, self.upper)]
            return min(open_loads, key=lambda x: len(self.tallies[x].trials)), duration
        if high is None and (low is None or self.leaning(scouting=True)[0] == self.max_load):
            return self.max_load, duration
        self.count_streak(low, high)
        self.last_pick = self.between(low, high, high, 2.0**self.streak, 2.0 ** (-self.streak - 1))
        return self.last_pick, duration

    def count_streak(self, low: float | None, high: float | None) -> None:
        if self.last_pick is None:
            self.streak = 0
        elif self.last_pick == high:
            self.streak = min(self.streak, 0) - 1
        elif self.last_pick == low:
            self.streak = max(self.streak, 0) + 1

    def between(
        self, low: float | None, high: float | None, guess: float | None, up: float, down: float
    ) -> float:
        """Just above the guess, but at least `up` widths above `low` and `down` widths below `high`."""
        floor = low * self.widths(up) if low else self.min_load
        ceiling = high / self.widths(down) if high else self.max_load
        if low and high:
            middle = math.sqrt(low * high)
            floor, ceiling = min(floor, middle), max(ceiling, middle)
            if high / low <= self.step**2:
                return high / self.step
        if guess is None:
            return self.within(floor)
        aim = guess * math.sqrt(self.step)
        if high and guess * self.step >= high:
            aim = high
        return self.within(min(max(aim, floor), ceiling))

    def widths(self, count: float) -> float:
        return math.exp(min(max(1.0, count) * math.log(self.step), 5.0))

    def within(self, load: float) -> float:
        return min(max(load, self.min_load), self.max_load)
