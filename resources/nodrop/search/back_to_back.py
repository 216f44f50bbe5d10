"""The longest burst that a DUT forwards without loss: RFC 2544 section 26.4, as updated by RFC 9004."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import fmean, stdev
from typing import NamedTuple

from nodrop.model.errors import InputError
from nodrop.search.terms import is_number, require_positive


class Burst(NamedTuple):
    frames: int
    lost: float


@dataclass(frozen=True)
class BackToBackResult:
    longest_bursts: tuple[int, ...]  # frames, one for each repeat
    average_frames: float  # the benchmark
    min_frames: int
    max_frames: int
    stdev_frames: float | None  # None for a single repeat
    implied_buffer_s: float
    corrected_buffer_s: float | None  # less what was forwarded during the burst; None where unknown
    reached_limit: bool  # the longest burst allowed lost nothing, so the figures are only floors
    irregular: str | None
    bursts: tuple[Burst, ...] = field(repr=False)


def back_to_back_search(
    measure: Callable[[int], float],
    max_frames: int,
    max_rate_pps: float,
    throughput_pps: float | None = None,
    *,
    repeats: int = 50,
    step_frames: int = 1,
    attempts: int = 1,
) -> BackToBackResult:
    """Run `repeats` independent binary searches, calling `measure(frames)` for the frames that a burst lost.

    `max_rate_pps` is the rate within a burst, and `throughput_pps` the DUT's measured zero-loss throughput.
    A length fails once `attempts` bursts of it have all lost frames, so 2 or more forgives a chance loss.
    """
    counts = {
        "longest burst": max_frames,
        "repeat count": repeats,
        "step": step_frames,
        "attempt count": attempts,
    }
    for name, count in counts.items():
        if not isinstance(count, int) or isinstance(count, bool) or count < 1:
            raise InputError(f"The {name} must be a whole number above 0, not {count!r}.")
    require_positive("max frame rate", max_rate_pps)
    if throughput_pps is not None and not (is_number(throughput_pps) and throughput_pps >= 0):
        raise InputError(f"The throughput must be 0 or more frames a second, not {throughput_pps!r}.")
    bursts: list[Burst] = []

    def passes(frames: int) -> bool:
        for _ in range(attempts):
            bursts.append(Burst(frames, measure(frames)))
            if bursts[-1].lost == 0:  # a negative or missing count is no pass
                return True
        return False

    longest = tuple(_longest(passes, max_frames, step_frames) for _ in range(repeats))
    implied_s = fmean(longest) / max_rate_pps
    corrected_s = irregular = None
    if throughput_pps is not None and throughput_pps >= max_rate_pps:
        irregular = "The DUT forwards at the max frame rate, so no burst can fill its buffer."
    elif throughput_pps is not None:
        corrected_s = implied_s * (1 - throughput_pps / max_rate_pps)
    if max_frames in longest:
        irregular = irregular or f"The longest burst allowed, {max_frames} frames, lost nothing."
    elif not any(longest):
        irregular = "Every burst lost frames."
    return BackToBackResult(
        longest_bursts=longest,
        average_frames=fmean(longest),
        min_frames=min(longest),
        max_frames=max(longest),
        stdev_frames=stdev(longest) if repeats > 1 else None,
        implied_buffer_s=implied_s,
        corrected_buffer_s=corrected_s,
        reached_limit=max_frames in longest,
        irregular=irregular,
        bursts=tuple(bursts),
    )


def _longest(passes: Callable[[int], bool], max_frames: int, step_frames: int) -> int:
    if passes(max_frames):
        return max_frames
    good, bad = 0, max_frames
    while bad - good > step_frames:
        # The limit may be a million times the answer, so find the order of magnitude first.
        base = max(good, step_frames)
        frames = round((base * bad) ** 0.5) if bad > 4 * base else (good + bad) // 2
        good, bad = (frames, bad) if passes(frames) else (good, frames)
    return good
