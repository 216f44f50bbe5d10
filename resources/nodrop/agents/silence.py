"""Finds the times in a trial when one direction was dead and the other was not, as with a cut cable."""

from __future__ import annotations


class Silence:
    def __init__(self, directions: int) -> None:
        self.longest_s = [0.0] * directions
        self._run_s = [0.0] * directions
        self._last: tuple[float, list[tuple[int, int]]] | None = None

    def note(self, now: float, counts: list[tuple[int, int]]) -> None:
        """`counts` are the frames sent and the frames back so far, in each direction."""
        then, before = self._last or (now, counts)
        self._last = now, counts
        moves = [(new[0] > old[0], new[1] > old[1]) for new, old in zip(counts, before)]
        flowing = any(back for _, back in moves)
        for index, (sent, back) in enumerate(moves):
            if back:
                self._run_s[index] = 0.0
            elif sent and flowing:
                self._run_s[index] += now - then
                self.longest_s[index] = max(self.longest_s[index], self._run_s[index])
