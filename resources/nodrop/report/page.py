"""The report: one page that works offline, and the plotly.js that it loads."""

from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from nodrop import __version__
from nodrop.model.errors import InputError
from nodrop.model.record import Record
from nodrop.report import graphs
from nodrop.results import figures, summary
from nodrop.results.store import started_utc, write_atomically

PLOTLY = "plotly.min.js"


def write_report(records: Iterable[Record], out: Path) -> Path:
    """Write `out/index.html` and return its path. Other files in `out` are left alone."""
    page = _render(sorted(records, key=started_utc))
    script = (files("plotly") / "package_data" / PLOTLY).read_bytes()
    index = out / "index.html"
    try:
        write_atomically(out / PLOTLY, script)
        write_atomically(index, page.encode(errors="replace"))
    except OSError as error:
        raise InputError(f"Cannot write the report in {out}: {error.strerror}.") from error
    return index


def _render(records: list[Record]) -> str:
    templates = Environment(
        loader=PackageLoader("nodrop.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    anchors = {record.id: f"test-{number}" for number, record in enumerate(records, 1)}
    templates.filters.update(
        anchor=lambda record: anchors[record.id],
        number=_number,
        percent=lambda ratio: f"{ratio * 100:.4g}%",
        gbps=lambda rate: "" if rate is None else f"{rate:,.{2 if rate >= 1 else 4}f} Gbit/s",
        started=lambda record: f"{started_utc(record):%Y-%m-%d %H:%M:%S} UTC",
    )
    templates.globals.update(figures=figures, summary=summary, graphs=graphs, versions=_versions)
    setups = list(summary.by_setup(records).items())[::-1]
    return templates.get_template("index.html.jinja").render(
        records=records, setups=setups, version=__version__, plotly=PLOTLY
    )


def _number(value: float | None, decimals: int = 0) -> str:
    return "\N{EN DASH}" if value is None else f"{value:,.{decimals}f}"


def _versions(records: list[Record]) -> dict[str, list[str]]:
    """Every value that each fact had, so that a change in the middle of a run shows."""
    facts: dict[str, list[str]] = {}
    for record in records:
        lab = record.environment
        pairs = [
            *((f"Version of {name}", version) for name, version in lab.versions.items()),
            ("Nodes", lab.nodes),
            ("NIC", record.identity.nic),
            ("NIC driver", record.identity.driver),
            *((f"{node} {key}", value) for node, host in lab.hosts.items() for key, value in host.items()),
        ]
        for name, value in pairs:
            if value and str(value) not in facts.setdefault(name, []):
                facts[name].append(str(value))
    return facts
