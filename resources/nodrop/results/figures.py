"""The figures of a record. The table, the flat list and the report all take them from here."""

from typing import Literal, NamedTuple

from nodrop.model.record import Record


class Figure(NamedTuple):
    label: str
    unit: Literal["pps", "us"]

    def text(self, value: float) -> str:
        decimals = 0 if self.unit == "pps" and value >= 100 else 1
        return f"{value:,.{decimals}f} {self.unit}"


FIGURES = {
    "ndr_pps": Figure("NDR", "pps"),
    "pdr_pps": Figure("PDR", "pps"),
    "mrr_pps": Figure("MRR", "pps"),
    "latency_avg_us": Figure("Latency", "us"),
}
LATENCY_LOADS = (("ndr", 100), ("pdr", 100), ("pdr", 90))  # in order of preference
WIRE_OVERHEAD_BYTES = 20  # preamble, start delimiter and gap between frames


def figures(record: Record) -> dict[str, float]:
    """What was measured, by key of FIGURES. A figure that was not measured is absent."""
    bounds = (
        {name: goal.lower_bound_pps for name, goal in record.search.goals.items()} if record.search else {}
    )
    values = {
        "ndr_pps": bounds.get("ndr"),
        "pdr_pps": bounds.get("pdr"),
        "mrr_pps": record.mrr.mean_pps if record.mrr else None,
        "latency_avg_us": _latency_avg_us(record),
    }
    return {key: value for key, value in values.items() if value is not None}


def measured(records: list[Record]) -> dict[str, Figure]:
    """The figures that at least one of the records has."""
    keys = {key for record in records for key in figures(record)}
    return {key: figure for key, figure in FIGURES.items() if key in keys}


def irregular(record: Record) -> list[str]:
    goals = record.search.goals if record.search else {}
    return [f"{name.upper()}: {goal.irregular}" for name, goal in goals.items() if goal.irregular]


def wire_gbps(record: Record, rate_pps: float) -> float | None:
    if record.traffic is None:
        return None
    return rate_pps * (record.traffic.mean_frame_bytes + WIRE_OVERHEAD_BYTES) * 8 / 1e9


def _latency_avg_us(record: Record) -> float | None:
    for load in LATENCY_LOADS:
        entries = [entry for entry in record.latency if (entry.reference, entry.percent) == load]
        directions = [latency for entry in entries for latency in entry.directions if latency]
        if samples := sum(latency.samples for latency in directions):
            return sum(latency.avg_us * latency.samples for latency in directions) / samples
    return None
