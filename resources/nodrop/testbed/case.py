"""The life of one test of any kind: its DUTs, its clean-up and its record."""

import logging
import math
import time
import uuid
from collections.abc import Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from nodrop import __version__
from nodrop.duts import Dut
from nodrop.model.errors import (
    DutCrashError,
    InputError,
    LabError,
    NodropError,
    UnsupportedError,
)
from nodrop.model.point import Point
from nodrop.model.record import DutRecord, Environment, Failure, Identity, Record, Status
from nodrop.results.store import save_record

if TYPE_CHECKING:
    from nodrop.testbed.session import Session

log = logging.getLogger(__name__)

_CHECKPOINT_S = 5.0
_FAILURES: tuple[tuple[type[BaseException], Failure], ...] = (
    (KeyboardInterrupt, "interrupted"),
    (DutCrashError, "crash"),
    (LabError, "lab"),
    (InputError, "input"),
)


class Case:
    def __init__(self, session: "Session", name: str, tags: Sequence[str]) -> None:
        self.session = session
        self.duts: list[Dut] = []
        self.error: BaseException | None = None  # tells `finish` what kind of failure it was
        self.stack = ExitStack()  # undoes the test's changes
        self._began = time.monotonic()
        self._saved = -math.inf
        point = Point.parse(name)
        # A test with a name of its own is a scenario of its own, whatever it starts from.
        named = vars(point) if point else {"scenario": name}
        self.record = Record(
            id=uuid.uuid4().hex,
            run=session.run,
            test=name,
            identity=Identity(
                testbed=session.topology.name,
                dut=session.dut.name,
                generator=session.generator.name,
                nic=session.wiring.nic,
                **named,
            ),
            build=session.options.build,
            tags=list(tags),
            status="fail",
            started=datetime.now(UTC),
            environment=Environment(
                virtual=session.topology.virtual,
                cable_limit_pps=session.options.cable_limit_pps or session.topology.cable_limit_pps,
                nodes=len(session.wiring.hops) + 1,
                versions={"nodrop": __version__},
            ),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.error = error
        status: Status = "skip" if isinstance(error, UnsupportedError) else "fail" if error else "pass"
        self.finish(status, (str(error) or type(error).__name__) if error else "")

    def _checkpoint(self) -> None:
        now = time.monotonic()
        if now - self._saved >= _CHECKPOINT_S:
            self._saved = now
            unfinished = {
                "failure": "interrupted",
                "message": "The test did not finish.",
                "wall_s": now - self._began,
            }
            save_record(self.session.options.results, self.record.model_copy(update=unfinished))

    def _inspect(self, dut: Dut, *, failed: bool) -> None:
        kept = self.record.duts.setdefault(dut.host.name, DutRecord())
        kept.version, kept.history = dut.version, list(dut.host.history)
        kept.worker_cpus, kept.rx_queues = list(dut.setup.cpus.workers), dut.setup.rx_queues
        try:
            if failed:
                kept.log = dut.log()
                log.info("%s's log:\n%s", dut.host.name, kept.log)
            kept.process = dut.process.statistics() if dut.process else {}
            if dut.version and not isinstance(self.error, DutCrashError):
                kept.counters = dut.counters()
        except NodropError as error:
            log.info("%s could not be inspected: %s", dut.host.name, error)
        for title, text in kept.counters.items():
            log.info("%s's %s:\n%s", dut.host.name, title, text)

    def tear_down(self, *, failed: bool = False) -> None:
        """Keep the DUTs' counters, and on failure their logs, then undo the test's changes."""
        duts, self.duts = self.duts, []
        with self.stack:
            for dut in duts:
                self._inspect(dut, failed=failed)

    def finish(self, status: Status, message: str = "") -> Record:
        """Tear down and write the record, whatever has gone wrong."""
        record = self.record
        try:
            self.tear_down(failed=status == "fail")
        except NodropError as error:
            if status == "pass":
                status, message, self.error = "fail", f"The clean-up failed: {error}", error
        finally:
            record.status, record.message = status, message
            if status == "fail":
                record.failure = next(
                    (name for kind, name in _FAILURES if isinstance(self.error, kind)), "dut"
                )
            record.wall_s = time.monotonic() - self._began
            self.session.records.append(record)
            save_record(self.session.options.results, record)
        if record.failure == "lab":
            self.session.disconnect()
        return record
