"""Stand-ins for VPP: one that replays recorded exchanges, and a host that seems to have it installed."""

import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

from nodrop.duts import DutSetup
from nodrop.duts.vpp import Vpp, wire
from nodrop.hosts import cpus, ports
from nodrop.scenarios import SCENARIOS, Ring
from nodrop.testbed import support
from tests.support.fake_host import FakeHost

RECORDED = Path(__file__).parent / "recorded"
RECORD_COMMAND = "pytest --record tests/integration/test_vpp_record.py"
VPP_SCENARIOS = [name for name, scenario in SCENARIOS.items() if not support.unsupported(Vpp, scenario)]
WITH_TELEMETRY = "eth-l2bdbasemaclrn"  # the one recording that also holds a trial's counters
TELEMETRY_FRAMES = 1000  # in each direction
FOLDER = "/run/nodrop/vpp"


def as_json(value):
    return json.loads(json.dumps(value, default=str))


def load(scenario):
    path = RECORDED / f"{scenario}.json"
    assert path.exists(), f"{scenario} has no recording. Run: {RECORD_COMMAND}"
    return json.loads(path.read_text())


class Replay:
    """Each call must be the next one that was recorded."""

    def __init__(self, calls):
        self.left = list(calls)

    def open(self):
        pass

    def exchange(self, calls, timeout_s):
        replies = []
        for name, args in calls:
            assert self.left, f"{name} was not recorded. Run: {RECORD_COMMAND}"
            *expected, reply = self.left.pop(0)
            assert [name, as_json(args)] == expected, f"If this change is meant, run: {RECORD_COMMAND}"
            replies.append(reply)
        return replies


class Agreeable:
    """Accepts every call. It serves hardware, whose replies cannot be recorded in the virtual lab."""

    def __init__(self, interfaces=("west", "east")):
        self.calls = []
        self._rows = [{"interface_name": name, "sw_if_index": n} for n, name in enumerate(interfaces, 1)]

    def open(self):
        pass

    def exchange(self, calls, timeout_s):
        ((name, args),) = calls
        self.calls.append((name, args))
        count = len(self.sent(name))
        reply = {"retval": 0, "version": "1.0", "sw_if_index": count, "dev_index": count - 1}
        return [self._rows if name == "sw_interface_dump" else reply]

    def sent(self, message):
        return [args for name, args in self.calls if name == message]


def install_vpp(host, monkeypatch, double, plugins=("af_packet", "dpdk", "rdma")):
    for name in plugins:
        host.fake.files[f"/usr/lib/x86_64-linux-gnu/vpp_plugins/{name}_plugin.so"] = ""
    host.fake.files["/proc/net/unix"] = f"0: 00000002 00000000 00010000 0001 01 7 {FOLDER}/api.sock\n"
    host.pipe = lambda *args: SimpleNamespace(close=lambda: None)
    monkeypatch.setattr(wire, "Wire", lambda pipe: double)


def pci_setup(host=None, cores=1, scenario="ethip4-ip4base", frame_bytes=64, ends=None, **fields):
    host = host or FakeHost()
    ends = dict(zip(("west", "east"), ends or host.node.ports, strict=True))
    plan = cpus.plan_cpus(host.name, cpus.read_cores(host), cores, ports.numa_node(host, ends["west"]))
    features = SCENARIOS[scenario].plan(Ring.example()).features[0] if scenario else ()
    return DutSetup(host, ends, cores, plan, frame_bytes, features, **fields)


def on_interfaces(setup, macs=None):
    """The same setup, with Linux interfaces as the virtual lab names them."""
    ends = {
        side: replace(port, pci_address=None, interface=f"eth{n}", mac=macs[side] if macs else port.mac)
        for n, (side, port) in enumerate(setup.ports.items(), 1)
    }
    links = [
        {"ifname": port.interface, "mtu": 9200, "flags": ["UP"], "addr_info": []} for port in ends.values()
    ]
    setup.host.fake.answers["ip -json address show"] = json.dumps(links)
    return replace(setup, ports=ends)


def add_virtual_functions(host):
    """Let each port make one, at device 2 of its bus. Returns their addresses."""
    links = {}
    for number, port in enumerate(host.node.ports):
        device, address = f"/sys/bus/pci/devices/{port.pci_address}", f"{port.pci_address[:8]}02.{number}"
        host.fake.files |= {f"{device}/sriov_numvfs": "0\n", f"{device}/sriov_drivers_autoprobe": "1\n"}
        host.fake.bound[address], host.fake._kernel[address] = None, "iavf"
        links[f"{device}/virtfn0"] = f"/sys/bus/pci/devices/{address}"
    resolve = host.fake.resolve
    host.fake.resolve = lambda path: links.get(path) or resolve(path)
    return [link.rpartition("/")[2] for link in links.values()]
