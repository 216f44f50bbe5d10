"""Runs a test's trials: checks each one, repeats one that the generator spoilt, and records them all."""

import logging
import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from nodrop.duts import Dut
from nodrop.generators import Generator
from nodrop.model.errors import LabError, SilentDutError
from nodrop.model.options import Options
from nodrop.model.record import Record, TrialRecord
from nodrop.model.trial import TrialResult, TrialSpec
from nodrop.testbed.judge import judge

log = logging.getLogger(__name__)

_TRIES = 3
_GENTLE_PPS = 4000.0
_LEARNING_SPEED_UP = 8
_SLOWEST_PPS = 1000.0
_CONNECT_S = 0.02


def describe(trial: TrialRecord) -> str:
    result = trial.result
    share = f" ({result.lost / result.sent:.3%})" if result.lost and result.sent else ""
    notes = [*trial.faults, *["stopped early"] * result.stopped_early, *["trying again"] * trial.discarded]
    return (
        f"{trial.purpose:<10}{result.spec.load_pps:>13,.0f} pps for {result.spec.duration_s:>6.3g} s: "
        f"{result.sent:,} sent, {result.lost:,} lost{share}{''.join(f'; {note}' for note in notes)}"
    )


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
                discarded=verdict.absurd or (exact and verdict.hiccup and tries_left > 0),
            )
            self._record.trials.append(trial)
            self._record.traffic_s += result.sending_s
            log.info(describe(trial))
            if purpose not in ("connect", "warm-up"):
                self._progress(f"  {describe(trial)}")
            for dut in self._duts:
                dut.check_alive()
            if not trial.discarded:
                return trial
        raise LabError(f"The generator gave {verdict.faults[0]}, {_TRIES} times. Is there a loop?")

    def connect(self, directions: Sequence[str], max_load_pps: float) -> None:
        """Wait until every direction forwards."""
        options = self._options
        load_pps = self._gentle_pps(max_load_pps)
        deadline = time.monotonic() + options.link_timeout_s
        while True:
            result = self.run("connect", load_pps, _CONNECT_S, exact=False).result
            pairs = zip(directions, result.directions, strict=True)
            silent = [(direction, counts) for direction, counts in pairs if not counts.received]
            if not silent:
                return
            if time.monotonic() < deadline:
                continue
            ways = " or from ".join(direction for direction, _ in silent)
            if any(not counts.sent for _, counts in silent):
                raise LabError(f"The generator could not send from {ways}. Check that its links are up.")
            raise SilentDutError(
                f"The DUT drops everything: no frame was forwarded from {ways} in "
                f"{options.link_timeout_s:g} s. Check the cables, and its counters in the log."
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
