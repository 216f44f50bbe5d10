import json
from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from nodrop.cli import main
from nodrop.model.imported import Imported
from nodrop.model.record import Environment, Identity, Record
from nodrop.results.stats import KEYS
from nodrop.results.store import save_record


@pytest.fixture
def add(tmp_path):
    numbers = count()

    def add(build, *values, test="t", figure="mrr_pps", driver=None, limit=None, more=(), **fields):
        for value in values:
            number = next(numbers)
            record = Record(
                id=str(number),
                run="run",
                test=test,
                build=build,
                identity=Identity(testbed="lab", dut="vpp", generator="trex", driver=driver),
                environment=Environment(cable_limit_pps=limit),
                started=datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number),
                imported=Imported(source="x", format="x", figures={figure: value, **dict(more)}),
                **{"status": "pass"} | fields,
            )
            save_record(tmp_path, record)

    return add


@pytest.fixture
def ask(tmp_path, capsys):
    def ask(command, *args, status=0):
        """The JSON rows and the text for people, which must agree on the status."""
        assert main([command, str(tmp_path), *args, "--json"]) == status
        rows = json.loads(capsys.readouterr().out or "null")
        assert main([command, str(tmp_path), *args]) == status
        return rows, "".join(capsys.readouterr())

    return ask


def changes(row):
    return [(change["build"], change["kind"]) for change in row["changes"]]


@pytest.mark.parametrize("method", [[], ["--rule"]])
def test_trend_orders_builds_by_first_time_and_makes_one_point_of_each(add, ask, method):
    for number in range(16):
        add(f"b{99 - number}", *[100 if number < 10 else 90] * 2)
    add("b99", 5)
    add("b98", 5, 5, 5, status="fail")
    add("dead", 5, status="fail")
    [row], text = ask("trend", *method)
    assert (changes(row), row["builds"]) == ([("b89", "regression")], 16)
    assert row["short_term"] == row["long_term"] == pytest.approx(-0.1)
    assert "regression of -10.0% at build b89" in text
    assert "last in dead" in text


def test_trend_never_pools_unlike_set_ups(add, ask):
    for index, setup in enumerate([{}, {"driver": "avf"}, {"limit": 1e4}]):
        for number in range(5):
            add(f"b{index}{number}", 100 * (index + 1), **setup)
    rows, _ = ask("trend")
    assert [(row["level"], row["changes"]) for row in rows] == [(100, []), (200, []), (300, [])]


def test_every_part_of_an_identity_keeps_series_apart():
    assert set(Identity.model_fields) <= set(KEYS)


def test_trend_of_another_figure(add, ask):
    for number in range(10):
        add(f"b{number}", 100, figure="ndr_pps", more={"pdr_pps": 110, "latency_avg_us": 9 + number // 5})
    [row], _ = ask("trend")
    assert (row["figure"], row["changes"]) == ("ndr_pps", [])
    [row], _ = ask("trend", "--figure", "latency_avg_us")
    assert changes(row) == [("b5", "regression")]
    assert "Did you mean 'pdr_pps'" in ask("trend", "--figure", "pdr_ps", status=2)[1]
    assert "No test" in ask("trend", "--figure", "soak_pps", status=2)[1]


def test_an_empty_store(ask):
    assert ask("trend")[0] == []
    assert "empty" in ask("compare", "--base=a", "--new=b", status=2)[1]


def test_compare_gives_every_test_a_row(add, ask):
    for test, new in (("slower", 90), ("same", 100)):
        add("old", 100, 100.2, 99.8, test=test)
        add("new", new, new + 0.2, new - 0.2, test=test)
    add("old", 100, 100, test="gone")
    add("old", 100, 100, 100, test="limited")
    add("new", 100, 100, 100, test="limited", limited_by="generator")
    rows, text = ask("compare", "--base=old", "--new=new", status=1)
    verdicts = {row["test"]: row["verdict"] for row in rows}
    assert verdicts == {
        "slower": "regression",
        "same": "same",
        "gone": "inconclusive",
        "limited": "inconclusive",
    }
    assert "gone: Not run on the new side." in text
    assert "limited: Limited by the generator" in text
    ask("compare", "--base=new", "--new=old")
    assert "Did you mean 'new'" in ask("compare", "--base=old", "--new=neww", status=2)[1]


@pytest.mark.parametrize(("failure", "status"), [("crash", 1), ("lab", 3)])
def test_a_failed_test_is_no_number(add, ask, failure, status):
    add("old", 100, 100, driver="avf")
    add("new", 50, 50, status="fail", failure=failure)  # it failed before its driver was known
    [row], text = ask("compare", "--base=old", "--new=new", status=status)
    assert (row["verdict"], row["change"], row["broken"]) == ("inconclusive", None, status == 1)
    assert "Failed in 2 of 2 runs" in text
