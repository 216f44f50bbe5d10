"""Receive rates at a fixed load."""

import statistics

from nodrop.model.errors import DutError
from nodrop.model.record import RateRecord
from nodrop.testbed.methods.context import Context

_NOTABLE_LOSS = 0.005


def mrr(context: Context) -> None:
    """Maximum receive rate: a burst of trials at the max load, whatever is lost."""
    options, load_pps = context.options, context.max_load_pps
    trials = [
        context.trials.run("mrr", load_pps, options.mrr_duration_s, exact=False)
        for _ in range(options.mrr_trials)
    ]
    samples = [trial.result.received_pps for trial in trials]
    if not all(samples):
        raise DutError(f"The DUT stopped forwarding at {load_pps:,.0f} pps: a whole trial came back empty.")
    context.record.mrr = RateRecord(
        load_pps=load_pps,
        samples_pps=samples,
        mean_pps=statistics.fmean(samples),
        stdev_pps=statistics.stdev(samples) if len(samples) > 1 else None,
    )
    context.record.limited_by = context.limit(trials, _NOTABLE_LOSS)
    context.read_telemetry(load_pps)
