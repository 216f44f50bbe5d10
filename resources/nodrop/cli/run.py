"""`nodrop run`."""

import argparse
import io
from collections.abc import Sequence
from pathlib import Path

from robot import result, running
from robot.reporting import ResultWriter

from nodrop.cli import INTERRUPTED, flags, selection
from nodrop.cli.console import say
from nodrop.cli.table import print_table
from nodrop.libraries.run import RUN
from nodrop.model.errors import InputError, LabError
from nodrop.model.record import Record
from nodrop.report import write_report
from nodrop.testbed import Session

_EXIT_STATUSES = {"interrupted": INTERRUPTED, "input": InputError.exit_status, "lab": LabError.exit_status}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    selection.add_arguments(parser)
    flags.add_options(parser)
    parser.add_argument(
        "--dry-run", action="store_true", help="check the options and list the tests; touch no lab"
    )


class _Watcher:
    """Announces each test, and records those that end before any keyword of ours has run."""

    ROBOT_LISTENER_API_VERSION = 3

    def __init__(self, session: Session, total: int) -> None:
        self._session = session
        self._total = total
        self._count = 0
        self.interrupted = False

    def start_test(self, data: running.TestCase, test: result.TestCase) -> None:
        self._count += 1
        if not self.interrupted:
            say(f"[{self._count}/{self._total}] {test.name}")
            RUN.begin(test)

    def end_test(self, data: running.TestCase, test: result.TestCase) -> None:
        RUN.end_test(data, test)
        self.interrupted |= "robot:exit" in test.tags or any(
            r.failure == "interrupted" for r in self._session.records
        )


def _exit_status(records: Sequence[Record]) -> int:
    failures = {record.failure for record in records if record.status == "fail"}
    for failure, status in _EXIT_STATUSES.items():
        if failure in failures:
            return status
    if failures:
        return 1
    if not any(record.status == "pass" and (record.trials or record.checks) for record in records):
        raise LabError("Nothing was measured.")
    return 0


def _execute(suite: running.TestSuite, session: Session) -> Path:
    folder = session.folder
    output = folder / "output.xml"
    RUN.session = session
    try:
        suite.run(
            output=str(output),
            console="quiet",
            maxerrorlines="NONE",
            listener=_Watcher(session, suite.test_count),
            stdout=io.StringIO(),
        )
    except SystemExit:  # Robot's answer to a second Ctrl-C
        raise KeyboardInterrupt from None
    finally:
        RUN.close()
    ResultWriter(str(output)).write_results(
        log=str(folder / "log.html"), xunit=str(folder / "junit.xml"), report=None, stdout=io.StringIO()
    )
    return folder


def main(args: argparse.Namespace) -> int:
    with Session(flags.read_options(args), say) as session:
        suite = selection.select(args, session.tags)
        skips = [
            (test, selection.unsupported(test, session.dut, len(session.wiring.hops)))
            for test in suite.all_tests
        ]
        if args.dry_run:
            for test, reason in skips:
                say(test.name + (f"  (will be skipped: {reason})" if reason else ""))
            return 0
        say(f"{session.dut.name} on {session.topology.name}, traffic from {session.generator.name}")
        if not all(reason for _, reason in skips):
            session.connect()
        folder = _execute(suite, session)
    page = write_report(session.records, folder / "report")
    print()
    print_table(session.records)
    print(f"\nReport: {page}\nLog:    {folder / 'log.html'}")
    return _exit_status(session.records)
