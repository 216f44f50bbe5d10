"""Graphs as plotly.js data. Plain dicts, since plotly's classes take seconds for hundreds of graphs."""

from html import escape
from itertools import cycle
from statistics import median_low
from typing import Any

from nodrop.model.record import Record, TrialRecord
from nodrop.results.figures import FIGURES, figures, irregular, measured
from nodrop.results.summary import Setup

Graph = dict[str, Any]

COLOURS = dict(zip(FIGURES, cycle(("#0b5cad", "#6fb1e8", "#e08a1e", "#7a4fa3", "#2a9d8f"))))
GRID = "#e4e8ed"
MARKERS = {
    "No loss": {"color": "#1a7f37", "symbol": "circle"},
    "Loss": {"color": "#c62828", "symbol": "triangle-down"},
    "Fault": {"color": "#e08a1e", "symbol": "diamond"},
    "Discarded": {"color": "#77818c", "symbol": "x"},
}


def throughput(setup: Setup, records: list[Record]) -> Graph | None:
    """A bar for each rate of each test, or None when no rate was measured."""
    rates = {key: figure for key, figure in measured(records).items() if figure.unit == "pps"}
    rows = [(record, values) for record in records if (values := figures(record)).keys() & rates.keys()]
    if not rows:
        return None
    # A category axis would merge tests of one name, and leave gaps for absent rates.
    places: list[dict[str, float]] = []
    middles = []
    end = 0.0
    for _, values in rows:
        keys = [key for key in rates if key in values]
        places.append({key: end + i for i, key in enumerate(keys)})
        middles.append(end + (len(keys) - 1) / 2)
        end += len(keys) + 0.7
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": figure.label,
            "width": 0.92,
            "marker": {"color": COLOURS[key]},
            "x": [values[key] for _, values in rows if key in values],
            "y": [place[key] for place in places if key in place],
            "text": [figure.text(values[key]) for _, values in rows if key in values],
            "textposition": "auto",
            "constraintext": "none",
            "textangle": 0,
            "hovertext": [_label(record) for record, values in rows if key in values],
            "hovertemplate": "%{hovertext}<br>%{text}",
        }
        for key, figure in rates.items()
    ]
    layout = _layout(
        height=round(110 + 18 * end),
        xaxis=_rate_axis("Rate", setup.virtual),
        yaxis={
            "tickvals": middles,
            "ticktext": [_label(record) + " " for record, _ in rows],
            "range": [end - 0.7, -1],
            "automargin": True,
            "showgrid": False,
            "zeroline": False,
        },
    )
    limit = [_level("Cable limit", setup.cable_limit_pps, "#444c55", "x")] if setup.cable_limit_pps else []
    return {"data": bars, "layout": layout | {"barmode": "overlay", "shapes": limit}}


def trials(record: Record) -> Graph:
    """The load of each trial in order, with the test's rates as lines."""
    points: dict[str, list[tuple[int, TrialRecord]]] = {kind: [] for kind in MARKERS}
    for number, trial in enumerate(record.trials, 1):
        points[_kind(trial)].append((number, trial))
    received = {
        "name": "Received",
        "mode": "lines+markers",
        "line": {"color": "#aab3bd", "width": 1},
        "marker": {"size": 4},
        "x": list(range(1, len(record.trials) + 1)),
        "y": [trial.result.received_pps for trial in record.trials],
        "hovertemplate": "%{y:,.0f} pps",
    }
    loads = [
        {
            "name": kind,
            "mode": "markers",
            "marker": MARKERS[kind] | {"size": 10},
            "x": [number for number, _ in group],
            "y": [trial.result.spec.load_pps for _, trial in group],
            "hovertext": [f"{_text(trial.purpose)}: {trial.result.lost:,} lost" for _, trial in group],
            "hovertemplate": "%{y:,.0f} pps<br>%{hovertext}",
        }
        for kind, group in points.items()
        if group
    ]
    values = figures(record)
    levels = [
        _level(figure.label, values[key], COLOURS[key], "y")
        for key, figure in measured([record]).items()
        if figure.unit == "pps"
    ]
    # A first trial at line rate would flatten the rest of a slow DUT's search.
    loads_pps = [trial.result.spec.load_pps for trial in record.trials]
    wide = max(loads_pps) > 5 * median_low(loads_pps)
    scale = {"type": "log", "dtick": "D2", "tickformat": "~s"} if wide else {}
    layout = _layout(
        height=380,
        xaxis={
            "title": {"text": "Trial", "standoff": 4},
            "dtick": 1 + len(record.trials) // 25,
            "showgrid": False,
        },
        yaxis=_rate_axis("Load", record.environment.virtual) | scale,
    )
    return {"data": [received, *loads], "layout": layout | {"shapes": levels}}


def _kind(trial: TrialRecord) -> str:
    if trial.discarded:
        return "Discarded"
    if trial.faults:
        return "Fault"
    return "Loss" if trial.result.lost or trial.counted_lost else "No loss"


def _text(text: str) -> str:
    """Plotly reads some HTML tags in its labels, and decodes these three entities."""
    return escape(text, quote=False)


def _label(record: Record) -> str:
    note = " (failed)" if record.status == "fail" else " (irregular)" if irregular(record) else ""
    return _text(record.test) + note


def _rate_axis(name: str, virtual: bool) -> Graph:
    # The label goes with the graph when it is saved as a picture.
    title = f"{name}, all directions (pps){', virtual lab' if virtual else ''}"
    return {"title": {"text": title}, "rangemode": "tozero", "gridcolor": GRID, "automargin": True}


def _level(name: str, rate_pps: float, colour: str, axis: str) -> Graph:
    across = "y" if axis == "x" else "x"
    return {
        "type": "line",
        "name": name,
        "showlegend": True,
        "layer": "below",
        "line": {"color": colour, "dash": "dash", "width": 1.5},
        f"{axis}0": rate_pps,
        f"{axis}1": rate_pps,
        f"{across}ref": "paper",
        f"{across}0": 0,
        f"{across}1": 1,
    }


def _layout(**layout: Any) -> Graph:
    return {
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1f2730"},
        "margin": {"l": 60, "r": 20, "t": 40, "b": 50},
        "showlegend": True,
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        **layout,
    }
