"""VSPERF's result CSV."""

from collections import Counter
from collections.abc import Iterator

from nodrop.model.errors import InputError
from nodrop.model.imported import Imported
from nodrop.model.record import Identity, Record
from nodrop.results.importers.common import UNKNOWN, Source, digest, rounded
from nodrop.results.importers.sheet import Numbers, Sheet, Times

_NUMBERS = (
    *("throughput_rx_fps", "throughput_rx_mbps", "tx_rate_fps", "forwarding_rate_fps", "b2b_frames"),
    *("min_latency_ns", "avg_latency_ns", "max_latency_ns", "frame_loss_percent", "b2b_frame_loss_percent"),
)
_ABSENT = ("", "unknown", "none", "n/a")
_DUTS = {"ovsdpdkvhost": "ovs-dpdk", "ovsvanilla": "ovs", "vppdpdkvhost": "vpp"}


def is_header(names: set[str]) -> bool:
    return "packet_size" in names and bool(names & set(_NUMBERS))


def read(sheet: Sheet) -> Iterator[Record]:
    source = sheet.source
    sheet.require("VSPERF's CSV", "id", "packet_size", "start_time")
    if not {"throughput_rx_fps", "forwarding_rate_fps", "b2b_frames"} & set(sheet.columns):
        sheet.require("VSPERF's CSV", "throughput_rx_fps")
    numbers = Numbers(sheet.values(*_NUMBERS), sheet.delimiter, source.given.decimal)
    times = Times(sheet.values("start_time", "stop_time"), source.given.date_order)
    equal: Counter[str] = Counter()
    for record in sheet.convert(lambda cells: _record(cells, source, numbers, times)):
        equal[record.id] += 1
        record.id += f"-{equal[record.id]}"
        yield record


def _record(cells: dict[str, str], source: Source, numbers: Numbers, times: Times) -> Record:
    row = {name: text for name, text in cells.items() if text.lower() not in _ABSENT}
    if missing := [name for name in ("id", "packet_size", "start_time") if name not in row]:
        raise InputError(f"{missing[0]} is empty.")
    values = {name: numbers.read(row[name], name) for name in _NUMBERS if name in row}
    method, figures = _figures(f"{row.get('type', '')} {row['id']}".lower(), values)
    if method in ("ndrpdr", "continuous") and not cells.get("throughput_rx_fps"):
        raise InputError("throughput_rx_fps is empty.")  # VSPERF itself writes Unknown
    size = row["packet_size"]
    size = "IMIX" if size.upper() == "IMIX" else f"{numbers.read(size, 'packet_size'):g}B"
    streams = row.get("stream_count")
    variant = (row.get("deployment"), row.get("guest_loopback_app"), streams and f"{streams}streams")
    scenario = "-".join(filter(None, (row["id"], *variant, row.get("tunnel_type")))).replace(" ", "-")
    given, switch = source.given, row.get("vswitch", "").lower()
    identity = Identity(
        testbed=given.testbed or UNKNOWN,
        dut=_DUTS.get(switch, switch) or given.dut or UNKNOWN,
        generator=UNKNOWN,
        scenario=scenario,
        frame_size=size,
        method=method,
    )
    started = times.read(row["start_time"], "start_time")
    stopped = times.read(row["stop_time"], "stop_time") if "stop_time" in row else started
    measured = [(key, rounded(value)) for key, value in figures.items()]
    return Record(
        id=digest(*vars(identity).values(), given.build, started.timestamp(), measured),
        run="",
        test=f"{size}-{scenario}",
        identity=identity,
        build=given.build,
        status="pass" if figures else "fail",
        message="" if figures else "VSPERF measured no rate.",
        started=started,
        wall_s=max(0, (stopped - started).total_seconds()),
        imported=Imported(
            source=source.name, format="vsperf-csv", figures=figures, details=values if figures else {}
        ),
    )


def _figures(kind: str, values: dict[str, float]) -> tuple[str, dict[str, float]]:
    """The file has no status, and generators write 0 when a search found nothing."""
    loss_percent = values.get("frame_loss_percent")
    if "b2b_frames" in values or "back2back" in kind:
        method, key, value = "b2b", "burst_frames", values.get("b2b_frames")
    elif "forwarding_rate_fps" in values:
        method, key, value = "mrr", "mrr_pps", values["forwarding_rate_fps"]
    elif any(word in kind.replace("_", " ").split() for word in ("cont", "continuous", "burst")):
        method, key, value = "continuous", "received_pps", values.get("throughput_rx_fps")
    else:
        method, key, value = (
            "ndrpdr",
            "pdr_pps" if loss_percent else "ndr_pps",
            values.get("throughput_rx_fps"),
        )
    if not value:
        return method, {}
    figures = {key: value}
    if method == "continuous" and loss_percent is not None:
        figures["loss_percent"] = loss_percent
    if values.get("avg_latency_ns"):
        figures["latency_avg_us"] = values["avg_latency_ns"] / 1000
    return method, figures
