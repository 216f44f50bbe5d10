import pytest

from nodrop import bundle
from nodrop.model.errors import InputError, UnsupportedError
from nodrop.model.topology import Node, Port, Topology
from nodrop.topology import cables, load_topology, select_wiring, usable_nics

X710, XL710, CX6 = "Intel-X710", "Intel-XL710", "Mellanox-CX6DX"


def two_nodes(*dut_ports, tg_model=CX6, speed_bps=None):
    """One cable for each (model, PCI address) of the DUT. Ports and links are named 0, 1, ..."""
    names = [str(n) for n in range(len(dut_ports))]
    tg = [Port("TG", n, n, interface=f"e{n}", model=tg_model) for n in names]
    dut = [
        Port("DUT1", n, n, pci, model=model, speed_bps=speed_bps)
        for n, (model, pci) in zip(names, dut_ports, strict=True)
    ]
    return Topology("lab", (Node("TG", "TG", None, tuple(tg)), Node("DUT1", "DUT", None, tuple(dut))))


def card(model, bus, ports=2):
    return [(model, f"0000:{bus}:00.{function}") for function in range(ports)]


def legs(wiring):
    """The links of each leg, having checked that both of its ends agree."""
    sides = [wiring.west, *(side for hop in wiring.hops for side in (hop.west, hop.east)), wiring.east]
    links = [[port.link for port in side] for side in sides]
    assert links[::2] == links[1::2]
    return links[::2]


def test_first_model_with_a_ring_of_its_own():
    topology = two_nodes(*card(CX6, "01", 1), *card(XL710, "02"), *card(X710, "03"))
    assert usable_nics(topology) == [XL710, X710]
    wiring = select_wiring(topology)
    assert (wiring.nic, legs(wiring)) == (XL710, [["1"], ["2"]])


def test_mixed_ring_as_a_last_resort():
    wiring = select_wiring(two_nodes(*card(XL710, "01", 1), *card(X710, "02", 1)))
    assert (wiring.nic, wiring.speed_bps, wiring.nic_limit_bps) == ("unknown", 10e9, None)


def test_one_card_is_preferred():
    first, second = card(X710, "02")
    topology = two_nodes(*card(X710, "01", 1), first, *card(X710, "03", 1), second)
    assert legs(select_wiring(topology)) == [["1"], ["3"]]


def test_one_device_never_serves_twice():
    twins = card(X710, "01", 1) * 2
    assert legs(select_wiring(two_nodes(*twins, *card(X710, "02")))) == [["2"], ["3"]]
    with pytest.raises(InputError, match="one device"):
        select_wiring(two_nodes(*twins))


@pytest.mark.parametrize("nic", [X710, "intel-x710", "NIC_Intel-X710", "x710"])
def test_nic_spellings(nic):
    assert select_wiring(two_nodes(*card(XL710, "01"), *card(X710, "02")), nic).nic == X710


@pytest.mark.parametrize("nic", ["710", CX6, "nonsense", "NIC_"])
def test_a_wrong_nic_lists_the_usable_ones(nic):
    with pytest.raises(InputError, match=f"{XL710}, {X710}"):
        select_wiring(two_nodes(*card(XL710, "01"), *card(X710, "02")), nic)


def test_double_links_on_two_nodes():
    topology = two_nodes(*card(XL710, "01"), *card(X710, "02", 4))
    assert legs(select_wiring(topology, links=2)) == [["2", "3"], ["4", "5"]]
    with pytest.raises(UnsupportedError, match=f"2 links .* on {XL710}"):
        select_wiring(topology, XL710, links=2)


def test_double_link_between_duts():
    topology = load_topology(bundle.TOPOLOGIES / "example-3n.yaml")
    assert legs(select_wiring(topology)) == [["west"], ["core1"], ["east"]]
    wiring = select_wiring(topology, dut_links=2)
    assert legs(wiring) == [["west"], ["core1", "core2"], ["east"]]
    assert [port.node for port in (*wiring.hops[1].west, *wiring.east)] == ["DUT2", "DUT2", "TG"]
    with pytest.raises(UnsupportedError):
        select_wiring(topology, links=2)


@pytest.mark.parametrize(
    ("tg", "dut", "speed_bps", "pps_64", "bps_1518"),
    [
        (CX6, X710, None, 14_880_952, 10e9),
        (XL710, CX6, None, 18_750_000, 24.5e9),
        (CX6, XL710, 40e9, 18_750_000, 40e9),
        (X710, None, 25e9, 14_880_952, 10e9),
        (None, "new", 2.5e9, 3_720_238, 2.5e9),
        (None, "veth", None, 1_488_095, 1e9),
    ],
)
def test_line_rate(tg, dut, speed_bps, pps_64, bps_1518):
    wiring = select_wiring(two_nodes(*card(dut, "01"), tg_model=tg, speed_bps=speed_bps))
    assert wiring.line_rate_pps(64) == pytest.approx(pps_64)
    assert wiring.line_rate_pps(1518) * 1538 * 8 == pytest.approx(bps_1518)


def test_unknown_speed():
    with pytest.raises(InputError, match="Add `speed`"):
        select_wiring(two_nodes(*card("new", "01"), tg_model=None))


def test_cables_leave_out_loose_ends(lab):
    topology = load_topology(lab("      port3: {interface: a, link: spare}"))
    ends = [(a.node, a.link, b.node, b.link) for a, b in cables(topology)]
    assert ends == [("TG", "link1", "DUT1", "link1"), ("TG", "link2", "DUT1", "link2")]
