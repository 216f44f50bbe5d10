"""Back-to-back frames: the longest burst that is forwarded whole."""

from nodrop.model.record import BackToBackRecord, TrialRecord
from nodrop.search import back_to_back_search
from nodrop.testbed.methods import throughput
from nodrop.testbed.methods.context import Context

_AT_LINE_RATE = 0.98
_ATTEMPTS = 2  # a length fails only if it loses frames twice, so that a chance loss is forgiven


def back_to_back(context: Context) -> None:
    """NDR comes first, as RFC 9004 corrects for what the DUT forwards during a burst."""
    found = throughput.search(context)
    throughput.require_bounds(found)
    directions, load_pps = context.traffic.directions, context.max_load_pps

    def burst(frames: int) -> TrialRecord:
        each = -(-frames // directions)
        return context.trials.run("burst", load_pps, each * directions / load_pps, burst=True)

    longest = directions * max(1, round(load_pps * context.options.burst_limit_s / directions))
    probe = burst(longest).result
    rate_pps = min(load_pps, probe.sent / max(probe.sending_s, 1e-9)) or load_pps
    result = back_to_back_search(
        lambda frames: burst(frames).counted_lost,
        longest,
        rate_pps,
        found.goals["ndr"].lower_bound_pps,
        repeats=context.options.burst_repeats,
        step_frames=directions,
        attempts=_ATTEMPTS,
    )
    share = rate_pps / context.traffic.line_rate_pps
    slow = f"The bursts came at {share:.0%} of line rate." if share < _AT_LINE_RATE else None
    context.record.back_to_back = BackToBackRecord(
        burst_rate_pps=rate_pps,
        longest_frames=list(result.longest_bursts),
        mean_frames=result.average_frames,
        stdev_frames=result.stdev_frames,
        implied_buffer_s=result.implied_buffer_s,
        corrected_buffer_s=result.corrected_buffer_s,
        irregular=result.irregular or slow,
    )
    context.record.limited_by = "generator" if slow else "link" if result.reached_limit else "dut"
