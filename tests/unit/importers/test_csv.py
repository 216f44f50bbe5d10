from datetime import UTC, datetime

import pytest

from nodrop.cli import main
from nodrop.results.figures import figures
from nodrop.results.store import save_record
from tests.unit.results import factory

HEADER = "test,build,time,value,unit\n"
CLEAN = HEADER + "a-mrr,é1,2026-01-13T09:30:00Z,1234567.5,pps\n" * 2 + "a-mrr,b2,2026-02-01,1234,pps\n"
# Synthetic, after the columns in VSPERF's source.
VSPERF = """\
type,id,packet_size,deployment,vswitch,throughput_rx_fps,avg_latency_ns,frame_loss_percent,b2b_frames,start_time
rfc2544,phy2phy_tput,64,p2p,OvsDpdkVhost,23000000.5,7500,0.000,,2017-05-20 10:00:00
rfc2544,phy2phy_tput,128,p2p,OvsDpdkVhost,16000000,Unknown,0.01,,2017-05-20 10:01:00
rfc2544,phy2phy_cont,64,p2p,OvsVanilla,900000,Unknown,96.9,,2017-05-20 10:02:00
rfc2544,back2back,64,p2p,VppDpdkVhost,,,,26000,2017-05-20 10:03:00
rfc2544,pvp_tput,64,pvp,OvsDpdkVhost,Unknown,7500,Unknown,,2017-05-20 10:04:00
"""


def row(test="a", build="b", time="2026-01-01", value="1", unit="pps"):
    return f"{test},{build},{time},{value},{unit}\n"


def test_equal_rows_are_separate_runs_and_import_once(load, store):
    first = load(CLEAN)
    assert first.figures == [{"mrr_pps": 1234567.5}] * 2 + [{"mrr_pps": 1234}]
    assert len({record.run for record in first.records}) == 3
    assert load(CLEAN).records == first.records
    assert len(list(store.rglob("*.*"))) == 1


def test_a_grown_file_adds_its_new_rows_as_new_runs(load):
    load(HEADER + row(value=1))
    load(HEADER + row(value=1) + row(value=2))
    result = load(HEADER + row(value=3) + row(value=1) + row(value=1))
    assert sorted(found["mrr_pps"] for found in result.figures) == [1, 1, 2, 3]
    assert len({record.run for record in result.records}) == 4


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("cp1252"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1234567.5", "1.234.567,5").replace("1234;", "1.234;"),
        CLEAN.replace("1234567.5", '"1,234,567.50"').replace("1234,", '"1,234",'),
        CLEAN.replace("1234567.5", "1\xa0234\xa0567.5"),
        CLEAN.replace("1234567.5,pps", "1.2345675,Mpps"),
        CLEAN.replace("2026-01-13T09:30:00Z", "1/13/26 9:30 AM").replace("2026-02-01", "2/1/26"),
        CLEAN.replace("2026-01-13T09:30:00Z", "13/01/2026 09:30").replace("2026-02-01", "01/02/2026"),
        "Nightly results,,,,\n\n" + CLEAN.replace("\n", ",,\n,,,\n"),
        CLEAN.replace(HEADER, HEADER.upper().replace(",", " , ")) + HEADER,
        "\n".join(",".join(line.split(",")[::-1]) for line in CLEAN.splitlines()),
    ],
)
def test_a_spreadsheets_copy_is_the_same_data(load, saved):
    first = load(saved)
    assert (first.status, len(first.records)) == (0, 3)
    assert load(CLEAN).records == first.records


@pytest.mark.parametrize(
    ("test", "unit", "expected"),
    [
        ("a", "fps", {"mrr_pps": 8.2}),
        ("a-ndr", "kpps", {"ndr_pps": 8200}),
        ("a-ndrpdr", "Mpps", {"ndr_pps": 8_200_000}),
        ("a-PDR", "pps", {"pdr_pps": 8.2}),
        ("a-soak", "pps", {"soak_pps": 8.2}),
        ("a-ndr", "ms", {"latency_avg_us": 8200}),
        ("a", "ns", {"latency_avg_us": 0.0082}),
        ("a", "frames", {"burst_frames": 8.2}),
        ("a-reconf", "frames", {"reconf_lost_frames": 8.2}),
        ("a", "Mbps", {"bandwidth_gbps": 0.0082}),
        ("a", "cps", {"connections_per_s": 8.2}),
        ("a", "rps", {"requests_per_s": 8.2}),
    ],
)
def test_units_convert_exactly(load, test, unit, expected):
    assert load(HEADER + row(test, value="8.2", unit=unit)).figures == [expected]


@pytest.mark.parametrize(
    "time",
    [
        *("2026-01-02T03:00:00", "2026-01-02T05:00:00+02:00", "2026-01-02 03:00 UTC", "1767322800"),
        *("1767322800000", "02.01.2026 03:00", "2 Jan 2026 04:00 GMT+1", "46024.125"),
    ],
)
def test_times(load, time):
    assert load(HEADER + row(time=time)).records[0].started == datetime(2026, 1, 2, 3, tzinfo=UTC)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (row(value="-1"), "'-1' is negative"),
        (row(value=""), "value is empty"),
        (row(value="nan"), "'nan' is not a finite"),
        (row(value="1e999"), "'1e999' is not a finite"),
        (row(value='"1,234"'), "--decimal"),
        (row(value="1,5"), "more cells than columns"),
        (row(unit="furlongs"), "unknown unit 'furlongs'"),
        (row(unit="MBps"), "unknown unit 'MBps'"),
        (row(time="01/02/2026"), "'01/02/2026' may have the day or the month first. Give --date-order"),
        (row(time="09:30"), "'09:30' is not a time"),
        (row(time="2026-01-01 09:30 CST"), "is not a time"),
        (row(test=""), "test is empty"),
        (row(build=""), "--build"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_load(load, bad, cause):
    result = load(HEADER + row() + "\n" + bad + row(value=2))
    assert (result.status, result.figures) == (2, [{"mrr_pps": 1}, {"mrr_pps": 2}])
    assert "input: line 4: " in result.err
    assert cause in result.err


def test_options_fill_in_only_what_the_file_leaves_out(load):
    options = (
        "--build",
        "x",
        "--testbed",
        "lab",
        "--dut",
        "vpp",
        "--date-order",
        "mdy",
        "--decimal",
        "comma",
    )
    result = load(HEADER + row(time="01/02/2025", value='"1,234"') + row(build=""), *options)
    first, second = result.records
    assert (first.build, second.build, first.identity.testbed, first.identity.dut) == ("b", "x", "lab", "vpp")
    assert (first.started.month, figures(first)) == (1, {"mrr_pps": 1.234})


def test_a_missing_column_is_named(load):
    result = load("test,build,time,value\na,b,2026-01-01,1\n")
    assert result.status == 2
    assert "no column 'unit'" in result.err


def test_vsperf(load):
    result = load(VSPERF, "--build", "b")
    assert result.figures == [
        {"ndr_pps": 23000000.5, "latency_avg_us": 7.5},
        {"pdr_pps": 16e6},
        {"received_pps": 9e5, "loss_percent": 96.9},
        {"burst_frames": 26000},
        {},
    ]
    assert [record.identity.dut for record in result.records[1:4]] == ["ovs-dpdk", "ovs", "vpp"]
    assert (result.records[0].test, result.records[4].status) == ("64B-phy2phy_tput-p2p", "fail")
    assert load(VSPERF.replace(",", ";").replace(".", ","), "--build", "b").records == result.records


def test_our_export_comes_back(load, tmp_path, capsys):
    records = [factory.full(build="=1+1"), factory.record(status="fail", message="two\nlines")]
    for record in records:
        save_record(tmp_path / "other", record)
    main(["results", str(tmp_path / "other"), "--csv"])
    result = load(capsys.readouterr().out)
    fields = {"id", "run", "test", "build", "identity", "status", "message", "started"}
    assert [r.model_dump(include=fields) for r in result.records] == [
        r.model_dump(include=fields) for r in records
    ]
    assert result.figures == [figures(record) for record in records]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (",128,", ",#DIV/0!,", "line 3: packet_size '#DIV/0!'"),
        ("16000000", "", "line 3: throughput_rx_fps is empty"),
        ("start_time", "when", "no column 'start_time'"),
    ],
)
def test_a_spoilt_vsperf_file_is_named(load, old, new, cause):
    result = load(VSPERF.replace(old, new))
    assert result.status == 2
    assert cause in result.err
