"""The driver against what a real VPP answered. It needs no VPP."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from nodrop.duts.vpp import Vpp
from nodrop.hosts.cpus import CpuPlan
from nodrop.model.errors import DutError, LabError
from nodrop.scenarios import SCENARIOS, Ring
from tests.unit.vpp import doubles


@pytest.fixture
def replayed(monkeypatch):
    def start(scenario, change=lambda calls: None):
        recording = doubles.load(scenario)
        change(recording["calls"])
        lab, replay = recording["lab"], doubles.Replay(recording["calls"])
        setup = replace(
            doubles.on_interfaces(doubles.pci_setup(), lab["dut"]),
            cpus=CpuPlan(lab["main"], tuple(lab["workers"]), 0),
            frame_bytes=lab["frame_bytes"],
            features=SCENARIOS[scenario].plan(Ring(lab["generator"], (lab["dut"],))).features[0],
            shared_cpus=True,
        )
        setup.host.lockable_bytes = lab["lockable_bytes"]
        doubles.install_vpp(setup.host, monkeypatch, replay)
        dut = Vpp(setup)
        dut.start(stack)
        dut.configure()
        return dut, replay

    with ExitStack() as stack:
        yield start


def reply_to(calls, text):
    return [reply for name, args, reply in calls if text in f"{name} {args}"][-1]


@pytest.mark.parametrize("scenario", [n for n in doubles.VPP_SCENARIOS if n != doubles.WITH_TELEMETRY])
def test_a_scenario_makes_the_calls_that_vpp_accepted(replayed, scenario):
    dut, replay = replayed(scenario)
    assert replay.left == []
    assert (dut.driver, dut.port_names) == ("af_packet", {"west": "west", "east": "east"})
    assert dut.version[:2].isdigit()


def test_telemetry_and_counters(replayed):
    dut, replay = replayed(doubles.WITH_TELEMETRY)
    assert dut.reset_telemetry()
    telemetry, counters = dut.telemetry(), dut.counters()
    assert replay.left == []
    frames = doubles.TELEMETRY_FRAMES
    nodes = {node["name"]: node for thread in telemetry["threads"] for node in thread["nodes"]}
    assert nodes["af-packet-input"]["vectors"] == nodes["l2-fwd"]["vectors"] == 2 * frames
    assert nodes["l2-fwd"]["cycles_per_packet"] > 0
    assert telemetry["interfaces"]["west"]["rx packets"] == frames  # without the warm-up's
    assert telemetry["errors"]["l2-learn"] == {"L2 learn packets": 2 * frames}
    assert "L2 learn misses" in counters["errors"]


def test_no_recording_is_left_over():
    assert {path.stem for path in doubles.RECORDED.glob("*.json")} <= set(doubles.VPP_SCENARIOS)


def test_a_short_table_is_noticed(replayed):
    def lose_a_route(calls):
        reply = reply_to(calls, "summary")
        reply["reply"] = reply["reply"].replace("20010", "20009")

    with pytest.raises(DutError, match=r"added 9,999 of 10,000 routes from 10\.128\.0\.1/32"):
        replayed("ethip4-ip4scale20k", lose_a_route)


def test_a_refusal_is_named(replayed):
    with pytest.raises(DutError, match=r"refused 'l2_patch_add_del rx_sw.*INVALID_SW_IF_INDEX \(-2\)"):
        replayed("eth-l2patch", lambda calls: reply_to(calls, "l2_patch").update(retval=-2))


def test_a_port_that_does_not_open_is_the_labs_fault(replayed):
    with pytest.raises(LabError, match=r"cannot open its ports.*eth2.*SYSCALL_ERROR_1"):
        replayed("eth-l2patch", lambda calls: reply_to(calls, "af_packet_create").update(retval=-11))
