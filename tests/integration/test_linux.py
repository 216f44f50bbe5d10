"""The Linux driver in the virtual lab: what it counts, what it sends by itself, and what it leaves behind."""

import pytest

from nodrop.duts.linux import l2
from nodrop.hosts.host import CommandError
from nodrop.testbed import Options, Session


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    with Session(Options(dut="linux", results=tmp_path_factory.mktemp("results"))) as session:
        yield session


@pytest.mark.parametrize("scenario", ["ethip4-ip4base", "ethip6-ip6base", "eth-l2bdbasemaclrn"])
def test_it_sends_only_what_it_forwards(session, scenario):
    with session.test(f"78B-1c-{scenario}-verify") as test:
        test.set_up(scenario, "78B")
        test.start_traffic()
        frames, octets = map(sum, zip(*test.dut().sent_counters().values(), strict=True))
        samples = 12
        assert frames == sum(trial.result.sent for trial in test.record.trials) + samples
        assert octets == 74 * frames


def test_ports_go_home_as_they_came(session):
    (host,) = session.connect().dut_hosts
    before = host.query("ip", "-brief", "link", "show")
    with session.test("mine") as test:
        test.set_up("eth-l2xcbase", "64B")
        assert "PROMISC" in test.dut().counters()["interfaces"]
    after = host.query("ip", "-brief", "link", "show")
    assert "PROMISC" not in after
    assert after.count("\n") == before.count("\n")
    assert host.query("ip", "netns", "list") == ""


def test_a_large_mac_table_is_measured_without_listing_it(session, monkeypatch):
    monkeypatch.setattr(l2, "_MOST_LISTED", 100)
    with session.test("mine") as test:
        test.set_up("eth-l2bdbasemacstat", "64B")
        dut = test.dut()
        dut.batch("bridge", [f"fdb del 02:aa:00:00:00:07 dev {dut.port_names['west']} master"])
        assert dut.evidence(dut.setup.features[0]) == {"MAC addresses": 507}


def test_lines_are_counted_on_the_host(session):
    (host,) = session.connect().dut_hosts
    assert host.count_lines(["seq", "100000"], r"7$") == 10_000
    with pytest.raises(CommandError, match="No such file"):
        host.count_lines(["cat", "/nowhere"], "")


def test_a_reconfiguration_takes_itself_back(session):
    with session.test("mine") as test:
        test.set_up("ethip4-ip4base", "64B")
        dut = test.dut()
        before = dut.show("ip", "route", "show"), dut.links().keys()
        dut.reconfigure()
        assert (dut.show("ip", "route", "show"), dut.links().keys()) == before
        assert "route add 198.19.0.1/32 dev spare" in dut.host.history[-1]
