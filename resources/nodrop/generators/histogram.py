"""Latency figures from a histogram of microseconds."""

from collections import Counter
from collections.abc import Iterable, Sequence

from hdrh.histogram import HdrHistogram

from nodrop.model.trial import Latency

_PERCENTILES = (50, 90, 99, 99.9)
_LONGEST_US = 60_000_000


def from_delays(delays_us: Sequence[tuple[int, int]]) -> Latency | None:
    """Summarise (delay, count) pairs. An impossible delay means that the clock was set, and spoils all."""
    if not delays_us or not all(0 <= delay <= _LONGEST_US for delay, _ in delays_us):
        return None
    histogram = HdrHistogram(1, _LONGEST_US, 3)
    for delay, count in delays_us:
        histogram.record_value(delay, count)
    samples = sum(count for _, count in delays_us)
    longest = max(delay for delay, _ in delays_us)
    return Latency(
        samples=samples,
        min_us=min(delay for delay, _ in delays_us),
        avg_us=sum(delay * count for delay, count in delays_us) / samples,
        max_us=longest,
        percentiles_us={f"{p:g}": min(longest, histogram.get_value_at_percentile(p)) for p in _PERCENTILES},
        hdrh=histogram.encode().decode(),
    )


def from_encoded(histograms: Iterable[str]) -> Latency | None:
    """Summarise the sum of encoded HdrHistograms of microseconds."""
    delays_us: Counter[int] = Counter()
    for text in histograms:
        histogram = HdrHistogram.decode(text)
        for index, count in enumerate(histogram.counts[:]):
            if count:
                delays_us[histogram.get_value_from_index(index)] += count
    return from_delays(list(delays_us.items()))
