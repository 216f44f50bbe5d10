"""The plain CSV: test, build, time, value, unit."""

import sys
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from nodrop.model.errors import InputError
from nodrop.model.imported import Imported
from nodrop.model.record import Environment, Identity, Record
from nodrop.results.importers.common import UNKNOWN, Source, digest, parse_name, run_id
from nodrop.results.importers.sheet import Numbers, Sheet, Times

COLUMNS = ("test", "build", "time", "value", "unit")
UNITS = {  # the figure, or None for a rate whose figure follows from the test's name; and the scale
    **dict.fromkeys(("pps", "fps"), (None, "1")),
    **dict.fromkeys(("kpps", "kfps"), (None, "1e3")),
    **dict.fromkeys(("mpps", "mfps"), (None, "1e6")),
    **dict.fromkeys(("us", "\u00b5s", "\u03bcs", "usec"), ("latency_avg_us", "1")),
    "ms": ("latency_avg_us", "1e3"),
    "ns": ("latency_avg_us", "1e-3"),
    "frames": ("burst_frames", "1"),
    **dict.fromkeys(("gbps", "gbit/s"), ("bandwidth_gbps", "1")),
    **dict.fromkeys(("mbps", "mbit/s"), ("bandwidth_gbps", "1e-3")),
    **dict.fromkeys(("kbps", "kbit/s"), ("bandwidth_gbps", "1e-6")),
    **dict.fromkeys(("bps", "bit/s"), ("bandwidth_gbps", "1e-9")),
    "cps": ("connections_per_s", "1"),
    "rps": ("requests_per_s", "1"),
}
_RATES = {"ndr": "ndr_pps", "ndrpdr": "ndr_pps", "pdr": "pdr_pps", "soak": "soak_pps"}


class _Row(NamedTuple):
    test: str
    identity: Identity
    build: str | None
    time: datetime
    figure: str
    value: float


def is_header(names: set[str]) -> bool:
    return len(names & set(COLUMNS)) >= 3


def read(sheet: Sheet) -> Iterator[Record]:
    source = sheet.source
    optional = {"build"} if source.given.build else set()
    if missing := [name for name in COLUMNS if name not in {*sheet.columns, *optional}]:
        raise InputError(f"no column '{missing[0]}'. A plain CSV has the columns {', '.join(COLUMNS)}.")
    numbers = Numbers(sheet.values("value"), sheet.delimiter, source.given.decimal)
    times = Times(sheet.values("time"), source.given.date_order)
    rows: dict[str, _Row] = {}
    equal: Counter[str] = Counter()
    for line, cells in sheet:
        try:
            row = _row(sheet.row(cells), source, numbers, times)
        except InputError as error:
            source.problems.append(f"line {line}: {error}")
            continue
        # A spreadsheet keeps 15 digits, and shows fewer.
        key = digest(*_place(row), row.time.timestamp(), f"{row.value:.10g}")
        equal[key] += 1
        rows[f"{key}-{equal[key]}"] = row
    del equal
    yield from _records(rows, source)


def _records(rows: dict[str, _Row], source: Source) -> Iterator[Record]:
    """The nth rows of all tests at one build and time share a run, which no other file has."""
    content = digest(*sorted(rows))
    repeats: Counter[str] = Counter()
    environment = Environment()
    for id_, row in rows.items():
        key = digest(*_place(row), row.time.timestamp())
        repeats[key] += 1
        yield Record(
            id=id_,
            run=_run(row.time, content, row.build, repeats[key]),
            test=row.test,
            identity=row.identity,
            build=row.build,
            status="pass",
            started=row.time,
            environment=environment,
            imported=Imported(source=source.name, format="csv", figures={row.figure: row.value}),
        )


_run = lru_cache(maxsize=1024)(run_id)


def _place(row: _Row) -> tuple[str | None, ...]:
    who = row.identity
    return (row.test, who.testbed, who.dut, who.nic, who.driver, row.build, row.figure)


def _row(cells: dict[str, str], source: Source, numbers: Numbers, times: Times) -> _Row:
    given = source.given
    build = cells.get("build") or given.build
    if not cells["test"] or not build:
        raise InputError(
            "build is empty. Fill it in, or give --build." if cells["test"] else "test is empty."
        )
    test, identity = _identity(
        cells["test"], cells.get("testbed") or given.testbed, cells.get("dut") or given.dut
    )
    figure, scale = _unit(cells["unit"], identity.method)
    value = numbers.read(cells["value"], "value", scale)
    return _Row(test, identity, sys.intern(build), times.read(cells["time"], "time"), figure, value)


def _unit(text: str, method: str | None) -> tuple[str, str]:
    if text.lower() not in UNITS or (text.endswith("Bps") and text[0] in "kKMGB"):  # MBps counts bytes
        raise InputError(
            f"unknown unit '{text}'. Use pps, kpps, Mpps, fps, us, ms, ns, frames, Gbps, Mbps, cps or rps."
        )
    figure, scale = UNITS[text.lower()]
    if (figure, method) == ("burst_frames", "reconf"):
        figure = "reconf_lost_frames"
    return figure or _RATES.get(method or "", "mrr_pps"), scale


@lru_cache(maxsize=65536)
def _identity(text: str, testbed: str | None, dut: str | None) -> tuple[str, Identity]:
    parts = parse_name(text)._asdict()
    test = parts.pop("test")
    return test, Identity(testbed=testbed or UNKNOWN, dut=dut or UNKNOWN, generator=UNKNOWN, **parts)
