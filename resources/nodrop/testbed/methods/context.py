"""What a method works with."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from nodrop.duts import Dut
from nodrop.model.options import Options
from nodrop.model.record import DutRecord, Limit, Record, Traffic, TrialRecord
from nodrop.testbed.judge import judge
from nodrop.testbed.trials import Trials

_TELEMETRY_S = 1.0


@dataclass(frozen=True)
class Context:
    trials: Trials
    duts: Sequence[Dut]
    record: Record
    options: Options
    max_load_pps: float

    @property
    def traffic(self) -> Traffic:
        assert self.record.traffic
        return self.record.traffic

    @property
    def min_load_pps(self) -> float:
        return min(self.options.min_load_pps, self.max_load_pps)

    @property
    def ceiling(self) -> Limit:
        """What limits a DUT that takes the max load. One set below line rate is the generator's."""
        return "link" if self.max_load_pps >= self.traffic.line_rate_pps else "generator"

    def limit(self, trials: Iterable[TrialRecord], loss_ratio: float) -> Limit:
        """Who is to blame that these trials were no better."""
        verdicts = [(judge(trial.result), trial.result) for trial in trials]
        if any(verdict.dut_frames > loss_ratio * result.sent for verdict, result in verdicts):
            return "dut"
        short = any(verdict.counted_lost > loss_ratio * result.intended for verdict, result in verdicts)
        return "generator" if short else self.ceiling

    def read_telemetry(self, load_pps: float) -> None:
        """A trial of its own, so that reading the DUT never disturbs a measurement."""
        if duts := [dut for dut in self.duts if dut.reset_telemetry()]:
            self.trials.run("telemetry", load_pps, min(_TELEMETRY_S, self.options.warm_up_s), exact=False)
            for dut in duts:
                kept = self.record.duts.setdefault(dut.host.name, DutRecord())
                kept.telemetry = {"load_pps": load_pps, **dut.telemetry()}
