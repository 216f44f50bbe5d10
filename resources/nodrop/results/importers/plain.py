"""The plain CSV: test, build, time, value, unit."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from nodrop.model.errors import InputError
from nodrop.model.imported import Imported
from nodrop.model.record import Environment, Identity, Record
from nodrop.results.importers.common import UNKNOWN, Source, digest, rounded
from nodrop.results.importers.names import parse_name
from nodrop.results.importers.sheet import Numbers, Sheet, Times

COLUMNS = ("test", "build", "time", "value", "unit")
UNITS = {  # the figure, or None for a rate whose figure follows from the test's name; and the scale
    **dict.fromkeys(("pps", "fps"), (None, "1")),
    **dict.fromkeys(("kpps", "kfps"), (None, "1e3")),
    **dict.fromkeys(("mpps", "mfps"), (None, "1e6")),
    **dict.fromkeys(("us", "\u03bcs", "usec"), ("latency_avg_us", "1")),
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
_RATES = {
    **dict.fromkeys(("ndr", "ndrpdr", "ndrdisc"), "ndr_pps"),
    **dict.fromkeys(("pdr", "pdrdisc"), "pdr_pps"),
    "soak": "soak_pps",
}
_ENVIRONMENT = Environment()


def is_header(names: set[str]) -> bool:
    return len(names & set(COLUMNS)) >= 3


def read(sheet: Sheet) -> Iterator[Record]:
    source = sheet.source
    sheet.require("A plain CSV", *(name for name in COLUMNS if name != "build" or not source.given.build))
    numbers = Numbers(sheet.values("value"), sheet.delimiter, source.given.decimal)
    times = Times(sheet.values("time"), source.given.date_order)
    equal: Counter[str] = Counter()
    return sheet.convert(lambda cells: _record(cells, source, numbers, times, equal))


def _record(
    cells: dict[str, str], source: Source, numbers: Numbers, times: Times, equal: Counter[str]
) -> Record:
    given = source.given
    build = cells.get("build") or given.build
    if not cells["test"]:
        raise InputError("test is empty.")
    if not build:
        raise InputError("build is empty. Fill it in, or give --build.")
    test, who = _identity(cells["test"], cells.get("testbed") or given.testbed, cells.get("dut") or given.dut)
    figure, scale = _unit(cells["unit"], who.method)
    value = numbers.read(cells["value"], "value", scale)
    time = times.read(cells["time"], "time")
    content = digest(test, who.testbed, who.dut, who.nic, build, time.timestamp(), figure, rounded(value))
    equal[content] += 1
    return Record(
        id=f"{content}-{equal[content]}",
        run="",
        test=test,
        identity=who,
        build=build,
        status="pass",
        started=time,
        environment=_ENVIRONMENT,
        imported=Imported(source=source.name, format="csv", figures={figure: value}),
    )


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
