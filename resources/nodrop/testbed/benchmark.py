"""One test, from the start of its DUTs to its record."""

import logging
import math
import time
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nodrop import __version__
from nodrop.duts import Dut
from nodrop.model.errors import (
    DutCrashError,
    InputError,
    LabError,
    NodropError,
    UnsupportedError,
    unknown,
)
from nodrop.model.features import Feature
from nodrop.model.point import Point
from nodrop.model.record import DutRecord, Environment, Failure, Identity, Record, Status
from nodrop.model.wiring import Wiring
from nodrop.results.store import save_record
from nodrop.testbed import support
from nodrop.testbed.methods import disturbed, find_method
from nodrop.testbed.methods.context import Context
from nodrop.testbed.packets import write_pcap
from nodrop.testbed.stage import Stage
from nodrop.testbed.trials import Trials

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


class Benchmark:
    def __init__(self, session: "Session", name: str, tags: Sequence[str]) -> None:
        self.session = session
        self.duts: list[Dut] = []
        self.error: BaseException | None = None  # tells `finish` what kind of failure it was
        self._stack = ExitStack()
        self._began = time.monotonic()
        self._saved = -math.inf
        self._stage: Stage | None = None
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

    def set_up(self, scenario: str, frame_size: str | int, cores: int = 1, *, configure: bool = True) -> None:
        """Start the DUTs for a scenario. Without `configure`, they get their ports and nothing more."""
        if self.duts:
            raise InputError("The DUTs of this test are set up already.")
        session = self.session
        chosen, size = support.resolve(scenario, frame_size, cores)
        self.record.identity.frame_size, self.record.identity.cores = size.label, cores
        duts = len(session.wiring.hops)
        if (configure or duts < chosen.min_duts) and (
            reason := support.unsupported(session.dut, chosen, duts)
        ):
            raise UnsupportedError(reason)
        rig = session.connect()
        wiring = session.wiring_with(chosen.dut_links)
        ring = rig.ring(wiring)
        plan = chosen.plan(ring)
        features = plan.features if configure else ((),) * len(plan.features)
        self.start_duts(wiring, features, plan.wire_bytes(size.max_bytes), cores)
        claimed = configure and self.record.identity.scenario == chosen.name
        self._stage = Stage(
            plan, size, ring, wiring, rig.generator, self.duts, self.record, self.keep_pcap, claimed
        )
        if session.options.profile:
            self.use_profile(session.options.profile, session.options.tunable_values())

    def start_duts(
        self, wiring: Wiring, features: Sequence[tuple[Feature, ...]], frame_bytes: int, cores: int = 1
    ) -> None:
        """Start each DUT with its features, for frames of up to `frame_bytes`."""
        session, rig = self.session, self.session.connect()
        self.record.environment.hosts = {host.name: host.facts for host in rig.hosts}
        self.record.environment.versions["generator"] = rig.generator.version
        for host in rig.hosts:
            host.history.clear()
        for setup in rig.dut_setups(wiring, cores, frame_bytes, features, session.options.driver):
            dut = session.dut(setup)
            self.duts.append(dut)
            dut.start(self._stack)
            dut.configure()
        first = self.duts[0]
        self.record.identity.driver = first.driver
        self.record.environment.versions["dut"] = str(first.version)
        self.record.tags.append(f"{len(first.setup.cpus.workers)}T{cores}C")

    def dut(self, node: str | None = None) -> Dut:
        """The DUT on a node; by default the first."""
        by_node = {dut.host.name: dut for dut in self.duts}
        if not by_node:
            raise InputError("No DUT is running yet. Set up a scenario first.")
        if node and node not in by_node:
            raise unknown("DUT node", node, by_node)
        return by_node[node] if node else self.duts[0]

    @property
    def stage(self) -> Stage:
        if self._stage is None:
            raise InputError("No scenario is set up yet.")
        return self._stage

    def use_profile(self, path: str | Path, tunables: Mapping[str, str] | None = None) -> None:
        """Send a native TRex profile in place of the scenario's traffic."""
        if self.stage.trials:
            raise InputError("The traffic has started already. Name the profile before that.")
        self.stage.native = (Path(path), tunables or {})

    def start_traffic(self) -> Trials:
        """Load the traffic, wait until each direction forwards, and warm up.

        A test that is named after its scenario is also verified.
        """
        return self.stage.start(self.session.options, self.session.progress)

    def verify(self) -> None:
        """Check single frames, and the DUTs' tables and counters, against the scenario."""
        fresh = self.stage.trials is None
        if fresh:
            self.start_traffic()
        if not (fresh and self.record.checks):
            self.stage.verify()

    def _verify_once(self) -> None:
        if not self.record.checks:
            self.verify()

    def keep_pcap(self, frames: Iterable[bytes]) -> Path:
        path = self.session.folder / "pcaps" / f"{self.record.id}.pcap"
        write_pcap(path, frames)
        return path

    def _context(self, method: str, options: Mapping[str, Any]) -> Context:
        session = self.session
        chosen = session.options.changed(**options).for_lab(virtual=session.topology.virtual)
        chosen.check_loads()
        self.record.identity.method = self.record.identity.method or method.lower()
        trials = self.stage.trials or self.start_traffic()
        max_load_pps = self.stage.max_load_pps(chosen)
        return Context(
            trials, self.duts, self.record, chosen, max_load_pps, session.progress, self._checkpoint
        )

    def measure(self, method: str, **options: Any) -> Record:
        """Run a method, with `options` in place of the run's, and return the record so far."""
        find_method(method)(self._context(method, options))
        return self.record

    def measure_change(self, change: Callable[[], object], **options: Any) -> Record:
        """The reconf method, with a change of the caller's own."""
        disturbed.reconfiguration(self._context("reconf", options), change)
        return self.record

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
        with self._stack:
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
