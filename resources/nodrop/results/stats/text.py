"""Verdicts and changes in words, the same in a terminal and in a review comment."""

from collections.abc import Iterable

from nodrop.results.figures import FIGURES
from nodrop.results.stats.series import Key
from nodrop.results.stats.verdict import Comparison, Side

COMPARISON_HEADS = ("Test", "Verdict", "Figure", "Base", "New", "Change", "Interval", "Runs")


def percent(fraction: float | None) -> str:
    return "-" if fraction is None else f"{fraction:+.1%}"


def comparison_cells(figure: str | None, result: Comparison) -> list[str]:
    """The cells after the test and the verdict."""

    def mean(side: Side) -> str:
        if figure is None or side.mean is None:
            return "-"
        spread = f" +/- {side.stdev / side.mean:.1%}" if side.stdev is not None and side.mean else ""
        return FIGURES[figure].text(side.mean) + spread

    return [
        FIGURES[figure].label if figure else "-",
        mean(result.base),
        mean(result.new),
        percent(result.change),
        "-" if result.low is None else f"{percent(result.low)} to {percent(result.high)}",
        f"{result.base.runs}+{result.new.runs}",
    ]


def setup_title(key: Key) -> str:
    parts = [f"{key.dut} on {key.testbed}", f"{key.generator} generator"]
    named = (("NIC", key.nic), ("driver", key.driver), ("guest", key.guest))
    parts += [f"{name} {value}" for name, value in named if value]
    parts += [f"cables limited to {key.cable_limit_pps:,.0f} pps"] if key.cable_limit_pps else []
    return ", ".join(parts) + (" (virtual lab: not hardware figures)" if key.virtual else "")


def counted(words: Iterable[str]) -> str:
    every = list(words)
    return ", ".join(f"{every.count(word)} {word}" for word in dict.fromkeys(every))
