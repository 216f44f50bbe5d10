"""Which build is the release, and which its base."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from nodrop.model.errors import InputError, near_match
from nodrop.report.data import Test, tests_of
from nodrop.results.stats import Compared, compare_groups
from nodrop.results.stats.series import natural


@dataclass
class Release:
    name: str
    base_name: str | None
    frame: pd.DataFrame
    base_frame: pd.DataFrame

    @cached_property
    def tests(self) -> list[Test]:
        return tests_of(self.frame)

    @cached_property
    def base_tests(self) -> list[Test]:
        return tests_of(self.base_frame)

    @cached_property
    def compared(self) -> list[Compared]:
        """The verdicts on each test's main figure, as `nodrop compare` gives them."""
        return compare_groups(self.base_frame, self.frame) if self.base_name else []


def of_builds(frame: pd.DataFrame, builds: Iterable[str]) -> pd.DataFrame:
    """A run's id names it too, as it does for `nodrop compare`."""
    names = list(builds)
    return frame[frame["label"].isin(names) | (frame["build"].isna() & frame["run"].isin(names))]


def in_order(frame: pd.DataFrame) -> list[str]:
    """The builds by their first test, so that repeating an old build does not make it the newest."""
    firsts = {str(label): time for label, time in frame.groupby("label")["started"].min().items()}
    return sorted(firsts, key=lambda label: (firsts[label], natural(label)))


def unknown_build(frame: pd.DataFrame, build: str) -> str | None:
    if not of_builds(frame, [build]).empty:
        return None
    known = in_order(frame)
    return (
        f"Unknown build '{build}'.{near_match(build, known) or ' The latest: ' + ', '.join(known[-8:]) + '.'}"
    )


def choose(frame: pd.DataFrame, base: str | None, new: str | None) -> list[Release]:
    """The release first. Unless a build was named, rigs that ran neither build have a release of their own."""
    if faults := [
        fault for build in (base, new) if build is not None and (fault := unknown_build(frame, build))
    ]:
        raise InputError(" ".join(faults))
    releases: list[Release] = []
    while not frame.empty and not (releases and (base or new)):
        # The newest build of the store may be that of another DUT than the base's.
        related = frame[frame["rig"].isin(of_builds(frame, [base])["rig"])] if base else frame
        name = new or in_order(related)[-1]
        if name == base:
            raise InputError(
                f"Build '{base}' is both the base and the release. Choose others with --base and --new."
            )
        rows = of_builds(frame, [name])
        builds = in_order(frame[frame["rig"].isin(rows["rig"])])
        place = builds.index(rows["label"].iloc[0])
        base_name = base or (builds[place - 1] if place else None)
        base_rows = of_builds(frame, [base_name] if base_name else [])
        releases.append(Release(name, base_name, rows, base_rows))
        frame = frame[~frame["rig"].isin({*rows["rig"], *base_rows["rig"]})]
    return releases
