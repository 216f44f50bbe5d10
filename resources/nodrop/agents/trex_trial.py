"""One trial on TRex: starts the streams, stops them on a timer, and counts what came back."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from .silence import Silence
from .trex_client import Answer, Client

# Streams that an earlier user left on a port are in other profiles, and stay there.
PROFILE = "nodrop"

_NAP_S = 0.001
_GRACE_S = 0.003  # TRex empties its send queue once a millisecond
_GRACE_RATIO = 0.001
_MAX_SLACK_S = 0.025  # a trial whose length is known less well than this counts as stretched
_START_LIMIT_S = 0.5  # TRex may doze for 50 ms, and with some NICs waits 100 ms more
_WATCH_S = 0.05
_BURST_LIMIT_S = 10.0
_BURST_SILENCE_S = 0.5
_DRAIN_LIMIT_S = 5.0


class Lane(NamedTuple):
    """One direction. Its streams are single bursts of `frames` in all."""

    source: int
    sink: int
    frames: int
    pps: float
    streams: list[dict[str, Any]]
    unicast: bool

    @property
    def groups(self) -> list[int]:
        rules = (stream["flow_stats"] for stream in self.streams)
        return [rule["stream_id"] for rule in rules if rule["enabled"]]


class Reading(NamedTuple):
    """Port counters of each lane, since the start of the trial."""

    sent: list[int]
    arrived: list[int]
    overflowed: list[int]
    asked: float
    answered: float


def _unicast_frames(names: list[str], values: list[int], arrived: int) -> int:
    """Stray frames (ARP, LLDP, neighbour discovery) go to group addresses, which most NICs count apart."""
    counters = dict(zip(names, values))
    if "rx_unicast_packets" in counters:
        return min(arrived, counters["rx_unicast_packets"])
    strays = counters.get("rx_multicast_packets", 0) + counters.get("rx_broadcast_packets", 0)
    return max(0, arrived - strays)


class Trial:
    def __init__(self, client: Client, lanes: list[Lane], counter_names: dict[int, list[str]]) -> None:
        self._client = client
        self._lanes = lanes
        self._counter_names = counter_names
        self._ports = sorted({port for lane in lanes for port in (lane.source, lane.sink)})
        self._port_commands = [("get_port_stats", {"port_id": port}) for port in self._ports]
        self._guarded = [lane.sink for lane in lanes if len(lane.groups) < len(lane.streams) and lane.unicast]
        self._guard_commands = [("get_port_xstats_values", {"port_id": port}) for port in self._guarded]
        self._base: list[Any] = []
        self._silence = Silence(len(lanes))
        self._earliest = 0.0  # the first frame left no sooner than this,
        self._latest = [math.inf] * len(lanes)  # and that of each lane no later than this

    def _to_sources(self, method: str, **params: Any) -> list[tuple[str, dict[str, Any]]]:
        return [(method, {"port_id": lane.source, "profile_id": PROFILE, **params}) for lane in self._lanes]

    def _reading(self, answer: Answer) -> Reading:
        def since(port: int, counter: str) -> int:
            index = self._ports.index(port)
            return int(answer.replies[index][counter] - self._base[index][counter])

        return Reading(
            [since(lane.source, "opackets") for lane in self._lanes],
            [since(lane.sink, "ipackets") for lane in self._lanes],
            [since(lane.sink, "ierrors") for lane in self._lanes],
            answer.asked,
            answer.answered,
        )

    def _watch(self) -> Reading:
        reading = self._reading(self._client.exchange(self._port_commands))
        if not any(reading.sent):
            self._earliest = reading.asked
        for index, (lane, sent) in enumerate(zip(self._lanes, reading.sent)):
            if sent:
                # TRex falls behind its pace, but never runs ahead of it.
                taken_s = max(0, min(sent, lane.frames) - len(lane.streams)) / lane.pps
                self._latest[index] = min(self._latest[index], reading.answered - taken_s)
        return reading

    def _start(self) -> Reading:
        """Streams are added anew for each trial: only that empties TRex's latency histograms."""
        additions = [
            ("add_stream", {"port_id": lane.source, "profile_id": PROFILE, "stream_id": n, "stream": stream})
            for lane in self._lanes
            for n, stream in enumerate(lane.streams, 1)
        ]
        answer = self._client.exchange([*additions, *self._port_commands, *self._guard_commands])
        self._base = answer.replies[len(additions) :]
        # Each stream has its own rate, as a multiplier would leave the latency streams unscaled.
        unscaled = {"type": "raw", "op": "abs", "value": 1}
        start = self._client.exchange(
            self._to_sources("start_traffic", mul=unscaled, duration=-1, force=True)
        )
        self._earliest = start.asked
        while True:
            self._client.wait(_NAP_S)
            reading = self._watch()
            if all(reading.sent) or reading.answered > start.answered + _START_LIMIT_S:
                self._latest = [min(moment, reading.answered) for moment in self._latest]
                return reading

    def _all_sent(self, reading: Reading) -> bool:
        return all(sent >= lane.frames for lane, sent in zip(self._lanes, reading.sent))

    def _pace(self, reading: Reading, paced_s: float, drain_s: float, budget: int | None) -> Reading | None:
        """Wait for the time that the frames should take. Returns None once the loss budget is spent."""
        within_budget = reading.answered
        while not self._all_sent(reading):
            left_s = max(self._latest) + paced_s - reading.answered
            if left_s <= 2 * _WATCH_S:
                break
            self._client.wait(_WATCH_S)
            before, reading = reading, self._watch()
            # A frame in a queue comes back in the end, so the gap must stay open for the drain time.
            gaps = zip(before.sent, reading.arrived, reading.overflowed)
            self._silence.note(reading.answered, list(zip(reading.sent, reading.arrived)))
            if budget is None or sum(max(0, sent - back - full) for sent, back, full in gaps) <= budget:
                within_budget = reading.answered
            elif reading.answered - within_budget > drain_s + _WATCH_S:
                return None
        return reading

    def _finish(self, reading: Reading, paced_s: float, grace_s: float) -> tuple[float, float] | None:
        """The two moments between which the last frame left, or None if time ran out first."""
        busy = progressed = max(self._latest) + paced_s
        while not self._all_sent(reading):
            due = max(self._latest) + paced_s
            if reading.answered > min(due + grace_s, progressed + _BURST_SILENCE_S):
                return None
            late_s = reading.answered - due
            self._client.wait(max(_NAP_S - min(0.0, late_s), late_s / 50))
            before, reading = reading, self._watch()
            busy = max(due, before.asked)
            if reading.sent != before.sent:
                progressed = max(due, reading.answered)
        return min(busy, reading.answered), reading.answered

    def _count(self) -> tuple[list[dict[str, Any]], float]:
        groups = [group for lane in self._lanes for group in lane.groups]
        by_group = [("get_pgid_stats", {"pgids": groups})] if groups else []
        answer = self._client.exchange([*self._port_commands, *self._guard_commands, *by_group])
        reading = self._reading(answer)
        counts = []
        for index, lane in enumerate(self._lanes):
            sent, received = min(reading.sent[index], lane.frames), reading.arrived[index]
            flows = [answer.replies[-1]["flow_stats"][str(group)] for group in lane.groups]
            timed = {g: (answer.replies[-1]["latency"] or {}).get(str(g)) or {} for g in lane.groups}
            duplicates = sum(group.get("er", {}).get("dup", 0) for group in timed.values())
            if len(flows) == len(lane.streams):
                # A group also counts frames that the port refused, and a port TRex's own ARP.
                sent = min(sent, sum(flow["tp"][str(lane.source)] for flow in flows))
                received = sum(flow["rp"][str(lane.sink)] for flow in flows)
            elif lane.sink in self._guarded:
                at = len(self._ports) + self._guarded.index(lane.sink)
                pairs = zip(answer.replies[at]["xstats_values"], self._base[at]["xstats_values"])
                received = _unicast_frames(
                    self._counter_names[lane.sink], [a - b for a, b in pairs], received
                )
            received -= duplicates
            counts.append(
                {
                    "sent": sent,
                    "received": received,
                    "duplicates": duplicates,
                    "missed": max(0, min(reading.overflowed[index], sent - received)),
                    "histograms": {str(g): group.get("lat", {}).get("hdrh") for g, group in timed.items()},
                }
            )
        return counts, answer.answered

    def _drain(self, start: float, drain_s: float) -> tuple[list[dict[str, Any]], float]:
        last_arrival, back = start, -1
        while True:
            counts, now = self._count()
            before, back = back, sum(lane["received"] + lane["duplicates"] for lane in counts)
            if back != before:
                last_arrival = now
            # One reading more than needed shows a duplicate that trails its original.
            elif all(lane["received"] + lane["missed"] >= lane["sent"] for lane in counts):
                break
            if now - last_arrival >= drain_s or now - start > drain_s + _DRAIN_LIMIT_S:
                break
            self._client.wait(max(_NAP_S, min((now - start) / 2, last_arrival + drain_s - now)))
        return counts, now - start

    def clear(self) -> None:
        self._client.exchange([*self._to_sources("stop_traffic"), *self._to_sources("remove_all_streams")])

    def run(self, paced_s: float, burst: bool, drain_s: float, loss_budget: int | None) -> dict[str, Any]:
        """An overloaded TRex slows its own clock and sends every frame late, so the timer is ours."""
        grace_s = _BURST_LIMIT_S if burst else _GRACE_S + _GRACE_RATIO * paced_s
        reading = self._pace(self._start(), paced_s, drain_s, loss_budget)
        end = self._finish(reading, paced_s, grace_s) if reading else None
        stop = self._client.exchange(self._to_sources("stop_traffic"))
        sooner, later = end or (stop.asked, stop.answered)
        counts, drained_s = self._drain(stop.answered, drain_s)
        lost = sum(max(0, lane["sent"] - lane["received"] - lane["missed"]) for lane in counts)
        latest = max(self._latest)
        earliest = min(self._earliest, latest)
        return {
            "lanes": [{**lane, "silent_s": s} for lane, s in zip(counts, self._silence.longest_s)],
            "sending_s": later - (earliest + latest) / 2,
            "timing_slack_s": min(_MAX_SLACK_S, _GRACE_S + (latest - earliest) + (later - sooner)),
            "drained_s": drained_s,
            "stopped_early": reading is None and loss_budget is not None and lost > loss_budget,
        }
