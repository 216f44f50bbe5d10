"""Discovery on PCI ports, against the fake server."""

import json
from types import SimpleNamespace

import pytest

from nodrop.cli import discover, main
from nodrop.model.topology import Secret
from nodrop.preflight import cables
from nodrop.preflight.nics import list_nics
from nodrop.topology import check_topology, load_topology, select_wiring
from tests.support.fake_host import PCI
from tests.unit.preflight.server import ADDRESSES, Server, Wires, link

HOSTS = ("me@tg.invalid", "me@dut.invalid:2222")


def both_ways(*pairs):
    return [*pairs, *((b, a) for a, b in pairs)]


@pytest.fixture
def lab(monkeypatch, tmp_path, capsys):
    """Two servers with crossed cables, whose login ports share a switch."""
    wires = Wires(both_ways(("TG enp1", "DUT1 enp2"), ("TG enp2", "DUT1 enp1"), ("TG enp0", "DUT1 enp0")))
    servers = {name: Server(name, wires) for name in ("TG", "DUT1")}
    access = SimpleNamespace(host=lambda node: servers[node.name])
    monkeypatch.setattr(discover, "Access", lambda *args, **options: access)
    monkeypatch.setattr(cables, "_ROUND_S", 0)
    monkeypatch.chdir(tmp_path)

    def run(*args, status=0):
        assert main(["discover", *args, "--link-timeout", "0.01", "--json"]) == status
        out, err = capsys.readouterr()
        return json.loads(out or "{}") | {"error": err}

    return SimpleNamespace(run=run, wires=wires, tg=servers["TG"].fake, dut=servers["DUT1"].fake)


def touched(fake):
    return " ".join([*(" ".join(argv) for argv in fake.commands if "set" in argv), *map(str, fake.written)])


def test_pci_ports_are_written_with_what_a_run_needs(lab):
    lab.tg.files["/opt/trex/_t-rex-64"] = ""
    lab.dut.bound[ADDRESSES[2]] = "vfio-pci"
    found = lab.run(*HOSTS, "--probe", "*")
    assert check_topology("lab.yaml") == []
    topology = load_topology("lab.yaml")
    wiring = select_wiring(topology)
    (hop,) = wiring.hops
    assert (topology.name, topology.virtual, topology.generator.subtype) == ("lab", False, "TREX")
    assert (wiring.west[0].pci_address, hop.west[0].pci_address) == (ADDRESSES[1], ADDRESSES[2])
    assert (hop.west[0].mac, hop.west[0].driver, hop.node.login.port) == ("3c:fd:fe:00:01:02", "i40e", 2222)
    assert (wiring.nic, wiring.speed_bps, hop.west[0].speed_bps) == ("Intel-X710", 10e9, None)
    assert lab.dut.bound[ADDRESSES[2]] == "vfio-pci"
    assert "TG enp0 was left alone: it carries the login." in found["notes"]
    assert any(note.startswith("TG enp3 reached no allowed port") for note in found["notes"])
    for fake in (lab.tg, lab.dut):
        assert "enp1" in touched(fake)
        assert "enp0" not in touched(fake)
        assert ADDRESSES[0] not in touched(fake)


def test_only_allowed_ports_are_touched_and_a_listing_touches_none(lab, tmp_path):
    assert [nic["pci_address"] for nic in lab.run(HOSTS[0])["nics"]] == list(ADDRESSES)
    assert (touched(lab.tg), list(tmp_path.iterdir())) == ("", [])
    lab.run(*HOSTS, "--probe", "86:00.*", "--probe", "dut1=enp3")
    assert "enp3" not in touched(lab.tg)
    assert "enp3" in touched(lab.dut)


def refusals(server):
    return {nic.interface or nic.pci_address: nic.refusal for nic in list_nics(server) if nic.refusal}


@pytest.mark.parametrize(
    ("links", "address", "carriers"),
    [
        ([link("enp0", None, "fe80::2")], "fe80::2%enp0", ["enp0"]),
        ([link("enp0"), link("v", "vlan", "192.0.2.2", link="enp0")], "::ffff:192.0.2.2", ["enp0"]),
        (
            [
                *(link(name, master="bond0") for name in ("enp0", "enp3")),
                link("bond0", "bond"),
                link("v", "vlan", link="bond0", master="br0"),
                link("br0", "bridge", "192.0.2.2"),
            ],
            "192.0.2.2",
            ["enp0", "enp3"],
        ),
    ],
)
def test_the_login_is_followed_down_to_its_ports(links, address, carriers):
    server = Server()
    server.fake.links = {one["ifname"]: one for one in [*links, link("spare", "vlan", link="enp0")]}
    server.fake.log_in(address)
    assert refusals(server) == dict.fromkeys(carriers, "carries the login")
    assert [nic.interface for nic in list_nics(server)] == ["enp0", "enp1", "enp2", "enp3"]


def test_other_ports_that_the_host_relies_on_are_refused():
    server = Server()
    fake = server.fake
    fake.answers["ip -json route get"] = '[{"dev": "enp1"}]'  # the replies leave by another port
    fake.answers["ip -json -6 route show"] = json.dumps(
        [{"dst": "fe80::/64", "dev": "enp3"}, {"dst": "default", "nexthops": [{"dev": "enp2"}]}]
    )
    assert refusals(server) == {
        "enp0": "carries the login",
        "enp1": "carries the login",
        "enp2": "carries routes",
    }
    fake.bound[ADDRESSES[3]] = "vfio-pci"
    fake.answers["find"], fake.files["/proc/77/comm"] = "/proc/77/fd/9\n", "vpp_main\n"
    assert refusals(server)[ADDRESSES[3]] == "is driven by vpp_main (process 77)"


def test_functions_of_the_login_device_are_refused():
    server = Server()
    for function in (ADDRESSES[0], ADDRESSES[2]):
        server.fake.symlinks[f"{PCI}/devices/{function}/physfn"] = f"{PCI}/devices/{ADDRESSES[1]}"
    shared = "shares a device with enp0, which carries the login"
    assert refusals(server) == {"enp0": "carries the login", "enp1": shared, "enp2": shared}


@pytest.mark.parametrize(
    ("reach", "note"),
    [
        ([("TG enp2", "DUT1 enp1")], "TG enp2 reaches DUT1 enp1, but nothing comes back"),
        (both_ways(("TG enp2", "DUT1 enp1"), ("TG enp2", "DUT1 enp3")), "TG enp2 shares a switch with"),
        ([("TG enp2", "TG enp2")], "TG enp2 hears only itself"),
    ],
)
def test_doubtful_cables_are_explained_and_no_file_is_written(lab, tmp_path, reach, note):
    lab.wires.reach = [*both_ways(("TG enp1", "DUT1 enp2")), *reach]
    found = lab.run(*HOSTS, "--probe", "enp*", status=3)
    assert note in " ".join(found["notes"])
    assert "TG and DUT1 need 2 cables and have 1" in found["error"]
    assert (found["file"], list(tmp_path.iterdir())) == (None, [])


def test_speeds_are_written_where_the_model_does_not_give_them(lab):
    lab.tg.files["/sys/class/net/enp1/speed"] = "1000\n"
    lab.run(*HOSTS, "--probe", "enp[12]")
    assert [port.speed_bps for port in load_topology("lab.yaml").duts[0].ports] == [1e9, None]
    for fake in (lab.tg, lab.dut):
        fake.files |= {path: "-1" for path in fake.files if path.endswith("/speed")}
        fake.files |= {path: "0xabcd" for path in fake.files if path.endswith("/device")}
    assert "--speed 10G" in lab.run(*HOSTS, "--probe", "enp[12]", "--force", status=2)["error"]
    lab.run(*HOSTS, "--probe", "enp[12]", "--force", "--speed", "25G")
    assert check_topology("lab.yaml") == []
    assert select_wiring(load_topology("lab.yaml")).speed_bps == 25e9


def test_no_file_is_replaced_unasked_and_no_password_is_written(lab, tmp_path, monkeypatch):
    monkeypatch.setenv("LAB_PASSWORD", "hunter2")
    lab.run(*HOSTS, "--probe", "enp[12]", "--password-env", "LAB_PASSWORD")
    file = tmp_path / "lab.yaml"
    assert "hunter2" not in file.read_text()
    old = file.read_text().replace(
        "password:\n      env: LAB_PASSWORD", "password: hunter2\n    cpus: 2-7", 1
    )
    file.write_text(old)
    assert "--force" in lab.run(*HOSTS, "--probe", "enp[12]", status=2)["error"]
    again = ("--from", "lab.yaml", "--probe", "enp[12]", "--force")
    assert "would be lost" in lab.run(*again, status=2)["error"]
    assert file.read_text() == old
    found = lab.run(*again, "--out", "new.yaml")
    assert "hunter2" not in (tmp_path / "new.yaml").read_text() + str(found)
    generator = load_topology("new.yaml").generator
    assert (generator.login.password, generator.cpus) == (
        Secret(env="NODROP_TG_PASSWORD"),
        tuple(range(2, 8)),
    )


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ((HOSTS[0], "--probe", "*"), "one or two DUTs"),
        (("me:hunter2@tg.invalid",), "[user@]host[:port]"),
        ((*HOSTS, "--password-env", "hunter2"), "name of an environment variable"),
        ((*HOSTS, "--probe", "eno*"), "No port matches 'eno*'. The ports are: TG enp0"),
        ((*HOSTS, "--probe", "DUT2=*"), "Unknown node 'DUT2'"),
        ((*HOSTS, "--probe", "*", "--out", "no/lab.yaml"), "a folder that exists"),
        (("--from", "virtual-2n"), "nodrop lab up"),
    ],
)
def test_bad_input_is_refused_before_any_port_is_touched(lab, args, cause):
    error = lab.run(*args, status=2)["error"]
    assert cause in error
    assert "hunter2" not in error
    assert touched(lab.tg) == ""


def test_one_server_as_two_nodes_needs_its_ports_divided(lab):
    for fake in (lab.tg, lab.dut):
        fake.answers["readlink"], fake.files["/proc/sys/kernel/random/boot_id"] = "net:[1]", "one"
    assert "TG enp1 and DUT1 enp1 are one port" in lab.run(*HOSTS, "--probe", "*", status=2)["error"]
