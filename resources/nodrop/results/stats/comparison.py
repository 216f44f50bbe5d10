"""Verdicts for all the tests of two groups of records."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from nodrop.model.errors import InputError, near_match
from nodrop.results.figures import FIGURES
from nodrop.results.stats.series import Key, labels, split
from nodrop.results.stats.verdict import Comparison, Criteria, compare, mostly, noise, usual_noise

NAMED_BUILDS = 8


@dataclass(frozen=True)
class Compared:
    key: Key
    figure: str | None
    result: Comparison
    broken: bool = False  # passes on the base, and only fails on the new side

    def row(self) -> dict[str, Any]:
        result = self.result
        return {
            "test": self.key.test,
            **{name: getattr(result, name) for name in ("verdict", "change", "low", "high", "reason")},
            "figure": self.figure,
            "broken": self.broken,
            **{f"base_{name}": value for name, value in vars(result.base).items()},
            **{f"new_{name}": value for name, value in vars(result.new).items()},
            **self.key._asdict(),
        }


def compare_groups(
    base: pd.DataFrame,
    new: pd.DataFrame,
    *,
    ignore: Sequence[str] = (),
    figure: str | None = None,
    criteria: Criteria | None = None,
) -> list[Compared]:
    """Pair the tests of two frames. `ignore` names the keys in which they may differ, such as "dut"."""
    frame = pd.concat([base, new], ignore_index=True)
    pairs = []
    for series in split(frame, figure, ignore):
        sides = series.rows < len(base), series.rows >= len(base)
        pairs.append((series, sides, [side & np.isfinite(series.values) for side in sides]))
    tests = max(1, sum(min(old.sum(), now.sum()) > 1 for _, _, (old, now) in pairs))
    job_noise = usual_noise(noise(*(one.values[side].tolist() for side in kept)) for one, _, kept in pairs)
    compared = []
    for series, sides, (old, now) in pairs:
        result = compare(
            series.values[old].tolist(),
            series.values[now].tolist(),
            higher_is_better=series.figure is None or FIGURES[series.figure].higher_is_better,
            tests=int(tests),
            criteria=criteria,
            job_noise=job_noise,
            base_limited=mostly(series.limited[old].tolist()),
            new_limited=mostly(series.limited[now].tolist()),
        )
        before, after = (frame.iloc[series.rows[side]] for side in sides)
        notes = [_gap("base", before, bool(old.any())), _gap("new", after, bool(now.any()))]
        reason = " ".join(filter(None, [result.reason if old.any() and now.any() else "", *notes]))
        broken = "pass" in set(before["status"]) and "pass" not in set(after["status"]) and _dut_failed(after)
        compared.append(Compared(series.key, series.figure, replace(result, reason=reason), broken))
    return compared


def compare_builds(
    frame: pd.DataFrame, base: str, new: str, *, figure: str | None = None, criteria: Criteria | None = None
) -> list[Compared]:
    builds = labels(frame) if len(frame) else np.array([])
    known = list(dict.fromkeys(builds))
    for build in (base, new):
        if build not in known:
            listed = f" The latest: {', '.join(known[-NAMED_BUILDS:])}." if known else " The store is empty."
            raise InputError(f"Unknown build '{build}'.{near_match(build, known) or listed}")
    return compare_groups(frame[builds == base], frame[builds == new], figure=figure, criteria=criteria)


def _dut_failed(rows: pd.DataFrame) -> bool:
    failed = rows[rows["status"] == "fail"]
    if "failure" in failed:
        failed = failed[~failed["failure"].isin(["lab", "input", "interrupted"])]
    return not failed.empty


def _gap(side: str, rows: pd.DataFrame, measured: bool) -> str:
    """What a side lacks, and why."""
    statuses = rows["status"].tolist()
    if not statuses:
        return f"Not run on the {side} side."
    if failed := statuses.count("fail"):
        return f"Failed in {failed} of {len(statuses)} runs on the {side} side."
    if measured:
        return ""
    return f"The {side} side lacks the figure." if "pass" in statuses else f"Skipped on the {side} side."
