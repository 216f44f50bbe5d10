"""Runs a test's trials: checks each one, repeats one that the lab spoilt, and records them all."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nodrop.duts import Dut
from nodrop.generators import Generator
from nodrop.model.errors import LabError, NodropError, SilentDutError
from nodrop.model.options import Options
from nodrop.model.record import Record, TrialRecord
from nodrop.model.trial import TrialResult, TrialSpec
from nodrop.testbed.cables import Cables
from nodrop.testbed.judge import judge

log = logging.getLogger(__name__)

_TRIES = 3
_GENTLE_PPS = 4000.0
_LEARNING_SPEED_UP = 8
_SLOWEST_PPS = 1000.0
_CONNECT_S = 0.02
_OUTAGE_S = 0.2  # of one direction alone; longer than a DUT would leave a port unserved


def describe(trial: TrialRecord) -> str:
    result = trial.result
    share = f" ({result.lost / result.sent:.3%})" if result.lost and result.sent else ""
    notes = [*trial.faults, *["stopped early"] * result.stopped_early, *["trying again"] * trial.discarded]
    return (
        f"{trial.purpose:<10}{result.spec.load_pps:>13,.0f} pps for {result.spec.duration_s:>6.3g} s: "
        f"{result.sent:,} sent, {result.lost:,} lost{share}{''.join(f'; {note}' for note in notes)}"
    )


def _cable_error(faults: Sequence[str]) -> LabError:
    return LabError(f"A cable has failed: {'; '.join(faults)}. Check it, and the ports at its ends.")


class Trials:
    def __init__(
        self,
        generator: Generator,
        duts: Sequence[Dut],
        record: Record,
        options: Options,
        progress: Callable[[str], None],
    ) -> None:
        self._generator = generator
        self._duts = duts
        self._record = record
        self._options = options
        self._progress = progress
        self._directions: Sequence[str] = ()  # set by `connect`, like the two below
        self._probe_pps = 0.0
        self._cables: Cables | None = None
        self._outages_are_duts = False

    def _send(self, spec: TrialSpec, during: Callable[[], None] | None) -> TrialResult:
        if during is None:
            return self._generator.trial(spec)
        # The trial takes the other thread, as Robot works only in the main one.
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(self._generator.trial, spec)
            during()
            return running.result()

    def run(
        self,
        purpose: str,
        load_pps: float,
        duration_s: float,
        *,
        exact: bool = True,
        during: Callable[[], None] | None = None,
        **spec: Any,
    ) -> TrialRecord:
        """Without `exact`, a generator that falls short is expected, and no reason to try again."""
        asked = TrialSpec(load_pps=load_pps, duration_s=duration_s, drain_s=self._options.drain_s, **spec)
        for tries_left in reversed(range(_TRIES)):
            result = self._send(asked, during)
            verdict = judge(result)
            trial = TrialRecord(
                purpose=purpose,
                result=result,
                faults=list(verdict.faults),
                counted_lost=verdict.counted_lost,
                discarded=True,  # until the lab is known to have held
            )
            self._record.trials.append(trial)
            self._record.traffic_s += result.sending_s
            try:
                self._check_alive()
                suspect = trial.counted_lost > 0 and purpose != "connect" and not verdict.absurd
                cut = suspect and self._was_cut(trial, tries_left, disturbed=during is not None)
            except NodropError as error:
                trial.faults.append(str(error).partition("\n")[0])
                raise
            trial.discarded = cut or verdict.absurd or (exact and verdict.hiccup and tries_left > 0)
            log.info(describe(trial))
            if purpose not in ("connect", "warm-up"):
                self._progress(f"  {describe(trial)}")
            if not trial.discarded:
                return trial
        raise LabError(f"The generator gave {verdict.faults[0]}, {_TRIES} times. Is there a loop?")

    def _check_alive(self) -> None:
        """A host that loses its login undoes the test's set-up, which the trial would show as loss."""
        for dut in self._duts:
            dut.host.resolve("/")
            dut.check_alive()
        if self._duts and (host := self._generator.setup.machine):
            host.resolve("/")

    def _was_cut(self, trial: TrialRecord, tries_left: int, *, disturbed: bool) -> bool:
        """Whether a cable may have caused a trial's loss. It returns only once every direction forwards."""
        if not self._directions:
            return False
        cables, result = self._cables, trial.result
        proven = cables.faults(result) if cables else []
        if proven and not (tries_left or disturbed):  # a change under test may itself reset a link
            raise _cable_error(proven)
        outages = [
            f"nothing came back from {direction} for {counts.silent_s:.2f} s"
            for direction, counts in zip(self._directions, result.directions, strict=True)
            if counts.silent_s >= _OUTAGE_S
        ]
        if proven or (self._generator.quick_trials and trial.purpose != "warm-up"):
            if silent := self._silent(self._probe()):
                outages.append(f"nothing came back from {silent} just after it")
            if silent or proven:
                self._await_forwarding(self._probe, "has stopped forwarding")
        if proven:
            trial.faults += proven
            return tries_left > 0
        if not outages or disturbed or self._outages_are_duts or (cables and cables.counted):
            return False
        # Nothing shows where the frames went. A cable would hardly fail and heal in every try.
        trial.faults += outages
        self._outages_are_duts = not tries_left
        return tries_left > 0

    def _probe(self) -> TrialResult:
        load_pps = min(self._probe_pps, self._record.environment.cable_limit_pps or math.inf)
        spec = TrialSpec(load_pps=load_pps, duration_s=_CONNECT_S, drain_s=self._options.drain_s)
        result = self._generator.trial(spec)
        self._check_alive()
        return result

    def _silent(self, result: TrialResult) -> str:
        pairs = zip(self._directions, result.directions, strict=True)
        return " or from ".join(direction for direction, counts in pairs if not counts.received)

    def _await_forwarding(self, probe: Callable[[], TrialResult], symptom: str) -> None:
        cables, timeout_s = self._cables, self._options.link_timeout_s
        deadline = time.monotonic() + timeout_s
        while ways := self._silent(result := probe()):
            if time.monotonic() < deadline:
                continue
            if cables and (down := cables.reset()):
                raise _cable_error(down)
            if cables and cables.counted and (faults := cables.faults(self._probe())):
                raise _cable_error(faults)
            if not all(counts.sent for counts in result.directions):
                raise LabError(f"The generator could not send from {ways}. Check that its links are up.")
            advice = "its counters" if cables and cables.counted else "the cables, and its counters"
            raise SilentDutError(
                f"The DUT {symptom}: no frame was forwarded from {ways} in {timeout_s:g} s. "
                f"Check {advice} in the log."
            )
        if cables:
            cables.reset()

    def check_path(self) -> None:
        """Fail if a cable has lost frames since the last trial."""
        if self._cables and (faults := self._cables.faults()):
            raise _cable_error(faults)

    def connect(self, directions: Sequence[str], max_load_pps: float) -> None:
        """Wait until every direction forwards."""
        self._directions, self._probe_pps = directions, self._gentle_pps(max_load_pps)
        if self._duts:
            setup, limit_pps = self._generator.setup, self._record.environment.cable_limit_pps
            self._cables = Cables(setup.machine, list(setup.ports.values()), self._duts, limit_pps)
        self._await_forwarding(
            lambda: self.run("connect", self._probe_pps, _CONNECT_S, exact=False).result, "drops everything"
        )

    def _gentle_pps(self, max_load_pps: float) -> float:
        return min(max_load_pps, max(self._options.min_load_pps, _GENTLE_PPS))

    def warm_up(self, max_load_pps: float, flows: int = 0) -> None:
        """Send gently, and for long enough to show the DUT that many flows, of all directions together."""
        gentle_pps = self._gentle_pps(max_load_pps)
        limit_pps = self._record.environment.cable_limit_pps or math.inf
        load_pps = min(
            max_load_pps, 0.9 * limit_pps, max(gentle_pps, min(flows, _LEARNING_SPEED_UP * gentle_pps))
        )
        last = self._record.trials[-1]
        if last.purpose == "warm-up":  # it lost frames, and a DUT that is learning may be slow
            load_pps = min(load_pps, max(_SLOWEST_PPS, 0.7 * last.result.received_pps))
        self.run("warm-up", load_pps, max(self._options.warm_up_s, 1.05 * flows / load_pps), exact=False)
