"""What a store says about the chosen tests: which are done, where they ran, and how long they take."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from nodrop.jobs.plan import Entry
from nodrop.model.record import Record
from nodrop.results.store import file_name, read_singles, store_files
from nodrop.testbed import Session

SETTINGS = "run.json"
# These are in a record's identity, or change no figure.
_NO_SETTINGS = {"topology", "dut", "generator", "nic", "build", "results", "owner", "lease_s", "wait_s"}
_NO_SETTINGS |= {"retries", "reconnect_s", "start", "link_timeout_s"}
_TIMED_RECORDS = 5
_RECORDS_TRIED = 30


def _settings(session: Session) -> dict[str, str]:
    return {
        name: str(float(value) if isinstance(value, int) else value)
        for name, value in session.options
        if name not in _NO_SETTINGS
    }


def write_settings(sessions: Sequence[Session]) -> None:
    """A record does not say which options it was measured with, so its run does."""
    first = sessions[0]
    testbeds = {session.topology.name: _settings(session) for session in sessions}
    text = json.dumps({"build": first.options.build, "testbeds": testbeds}, indent=1)
    first.spool.write(first.folder / SETTINGS, text.encode())


def _is_result(record: Record) -> bool:
    """Whether it says something about the DUT."""
    return record.status == "pass" or (record.status == "fail" and record.failure in ("dut", "crash"))


class History:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self._sessions = sessions
        self._wanted = [_settings(session) for session in sessions]
        self._runs: dict[Path, dict[str, Any]] = {}
        self._paths: dict[str, list[Path]] = defaultdict(list)
        self._taken: set[str] = set()
        self.changed: set[str] = set()  # options that kept a result from being taken over
        store = sessions[0].options.results
        sessions[0].spool.take_in()
        paths = store_files(store, [])[0] if store.exists() else []
        for path in sorted(paths, key=lambda path: path.parent.parent.name, reverse=True):
            self._paths[path.name.rpartition("-")[0]].append(path)

    def _run_of(self, path: Path) -> dict[str, Any]:
        """Empty for plain Robot and the gate, which write no settings."""
        folder = path.parent.parent
        if folder not in self._runs:
            try:
                run = json.loads((folder / SETTINGS).read_bytes())
                testbeds = {name: dict(values) for name, values in run["testbeds"].items()}
                self._runs[folder] = {"build": run["build"], "testbeds": testbeds}
            except (OSError, ValueError, KeyError, TypeError, AttributeError):
                self._runs[folder] = {}
        return self._runs[folder]

    def _records(self, entry: Entry, paths: Sequence[Path]) -> Iterator[tuple[Record, dict[str, Any]]]:
        """The test's records from this DUT, newest run first, each with its run's testbeds."""
        for path in paths:
            for record in read_singles([path], []):
                if (
                    (record.test, record.identity.dut) == (entry.test.name, self._sessions[0].dut.name)
                    and (entry.mark is None or entry.mark in record.tags)
                    and not record.imported
                ):
                    yield record, self._run_of(path).get("testbeds", {})

    def _testbed_of(self, record: Record) -> int | None:
        who, lab = record.identity, record.environment
        for index, session in enumerate(self._sessions):
            topology, options = session.topology, session.options
            if (
                (who.testbed, who.nic) == (topology.name, session.wiring.nic)
                and (who.generator == session.generator.name or "STUDY" in record.tags)  # it has its own tool
                and lab.cable_limit_pps == (options.cable_limit_pps or topology.cable_limit_pps)
                and (not options.driver or who.driver in (None, options.driver))
            ):
                return index
        return None

    def _differing(self, index: int, testbeds: dict[str, Any]) -> set[str]:
        used = testbeds.get(self._sessions[index].topology.name, {})
        return {name for name, value in self._wanted[index].items() if used.get(name, value) != value}

    def take_over(self, entry: Entry) -> None:
        """Fill `entry.kept`."""
        build = self._sessions[0].options.build
        paths = self._paths[file_name(entry.test.name)]
        skip = None
        for record, testbeds in self._records(
            entry, [path for path in paths if self._run_of(path).get("build", build) == build]
        ):
            index = self._testbed_of(record)
            if index is None or record.build != build or record.id in self._taken:
                continue
            if differing := self._differing(index, testbeds):
                self.changed |= differing
            elif _is_result(record):
                self._taken.add(record.id)
                entry.kept.insert(0, record)
                if len(entry.kept) == entry.repeats:
                    return
            elif record.status == "skip" and not skip:
                asked = {*testbeds, record.identity.testbed}  # a testbed that is new may be able to run it
                skip = (
                    record if all(self._sessions[i].topology.name in asked for i in entry.testbeds) else None
                )
        if skip and not entry.kept:
            entry.kept.append(skip)

    def time(self, entry: Entry) -> None:
        """Fill `entry.usual_s`, `rough` and `home`, from any build."""
        alike: list[float] = []
        others: list[float] = []
        found = self._records(entry, self._paths[file_name(entry.test.name)])
        for record, testbeds in islice(found, _RECORDS_TRIED):
            if record.status != "pass":  # a failure may have ended at once
                continue
            index = self._testbed_of(record)
            entry.home = index if entry.home is None else entry.home
            (others if index is None or self._differing(index, testbeds) else alike).append(record.wall_s)
            if len(alike) == _TIMED_RECORDS:
                break
        if alike or others:
            entry.usual_s, entry.rough = median(alike or others[:_TIMED_RECORDS]), not alike
