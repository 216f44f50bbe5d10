"""Sets up the DUT of a functional test, and sends and judges single frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from ipaddress import IPv4Network, ip_address, ip_interface, ip_network
from typing import Any, Literal

from robot.api.deco import keyword, library
from robot.libraries.BuiltIn import BuiltIn

from nodrop.libraries.run import RUN
from nodrop.model import features
from nodrop.model.errors import InputError
from nodrop.model.traffic import Range, Side, Vlan
from nodrop.scenarios.plan import SIDES
from nodrop.testbed.functional.bed import Bed
from nodrop.testbed.functional.conversation import as_side
from nodrop.testbed.functional.notation import parse, parse_frame

_TPIDS = {"Dot1Q": 0x8100, "Dot1AD": 0x88A8}


def _read(kind: Any, text: str) -> Any:
    try:
        return kind(text)
    except ValueError as error:
        raise InputError(f"{error}.") from None


def _rule(text: str, form: str) -> tuple[bool, str, str]:
    words = text.split()
    if len(words) != 3 or words[0] not in ("permit", "deny"):
        raise InputError(f"A rule reads 'permit|deny {form}', not '{text}'.")
    return words[0] == "permit", words[1], words[2]


def _tags(text: str) -> tuple[Vlan, ...]:
    layers = parse(text)
    if any(layer.name not in _TPIDS or list(layer.values) != ["vlan"] for layer in layers):
        raise InputError(f"Tags read like Dot1AD(vlan=10)/Dot1Q(vlan=20), not {text}.")
    return tuple(Vlan(Range(layer.values["vlan"]), _TPIDS[layer.name]) for layer in layers)


@library(scope="GLOBAL", listener=RUN)
class Packets:
    """Sends and judges single frames. Suites use it through ``functional.resource``."""

    def __init__(self) -> None:
        self._current: Bed | None = None

    @contextmanager
    def _bed(self) -> Iterator[Bed]:
        with RUN.step() as benchmark:
            if not self._current or self._current.benchmark is not benchmark:
                self._current = Bed(benchmark)
            yield self._current

    @keyword
    def plan_cross_connect(self, one: str, other: str) -> None:
        """Have the DUT cross-connect two ports when it starts."""
        with self._bed() as bed:
            bed.add(lambda _: features.CrossConnect((one, other)), uses=(one, other))

    @keyword
    def plan_bridge(self, *ports: str) -> None:
        """Have the DUT bridge the ports when it starts."""
        with self._bed() as bed:
            bed.add(lambda _: features.Bridge(len(ports), ports), uses=ports)

    @keyword
    def plan_subinterface(self, name: str, parent: str, tags: str) -> None:
        """Give the DUT a port for its parent's frames with these tags."""
        with self._bed() as bed:
            feature = features.SubInterface(name, parent, _tags(tags))
            bed.add(lambda _: feature, uses=(parent,), makes=name)

    @keyword
    def plan_link(self, port: str, address: str, neighbor: str, behind: str | None = None) -> None:
        """Give a port an address, the generator as its neighbour, and a route to what lies behind that."""
        with self._bed() as bed:
            side, own, peer = as_side(port), _read(ip_interface, address), _read(ip_address, neighbor)
            bed.add(lambda _: features.Address(side, own))
            bed.add(lambda macs: features.Neighbor(side, peer, macs[side]))
            if behind:
                prefix = _read(ip_network, behind)
                bed.add(lambda macs: features.Routes(prefix, 1, features.Neighbor(side, peer, macs[side])))

    @keyword
    def plan_vxlan_tunnel(self, name: str, port: str, local: str, remote: str, vni: int) -> None:
        """Give the DUT a VXLAN port whose far end is the generator."""
        with self._bed() as bed:
            side, own, peer = as_side(port), _read(ip_address, local), _read(ip_address, remote)
            bed.add(
                lambda macs: features.VxlanTunnel(name, own, features.Neighbor(side, peer, macs[side]), vni),
                makes=name,
            )

    @keyword
    def plan_acl(self, port: str, direction: Literal["input", "output"], *rules: str) -> None:
        """Filter a port by IPv4 source and destination."""
        with self._bed() as bed:
            parsed = tuple(
                features.Rule(permit, _read(IPv4Network, source), _read(IPv4Network, destination))
                for permit, source, destination in (_rule(rule, "SOURCE DESTINATION") for rule in rules)
            )
            bridged = bed.bridges(port)
            bed.add(lambda _: features.Acl(port, direction, parsed, bridged), uses=(port,))

    @keyword
    def plan_mac_ip_acl(self, port: str, *rules: str) -> None:
        """Filter a bridged port's input by source MAC and source IPv4 address."""
        with self._bed() as bed:
            parsed = tuple(
                features.MacIpRule(
                    permit, parse_frame(f"Ether(src={mac})")[0].values["src"], _read(IPv4Network, source)
                )
                for permit, mac, source in (_rule(rule, "MAC SOURCE") for rule in rules)
            )
            bed.add(lambda _: features.MacIpAcl(port, parsed), uses=(port,))

    @keyword
    def require_vpp(self) -> None:
        """Skip the test unless the DUT is VPP."""
        with self._bed() as bed:
            bed.require_vpp()

    @keyword
    def require_device(self, path: str, purpose: str) -> None:
        """Skip the test unless the DUT's host has the device."""
        with self._bed() as bed:
            bed.require_device(path, purpose)

    @keyword
    def start_planned_dut(self) -> None:
        """Start the DUT, and set the test's variables for the ports' addresses."""
        with self._bed() as bed:
            talk = bed.start()
        for side in SIDES:
            own, dut, name = talk.own_macs[side], talk.dut_macs[side], side.upper()
            named = {f"{name}_MAC": dut, f"TG_{name}_MAC": own, f"{name}_OUT": f"Ether(src={dut}, dst={own})"}
            for variable, value in named.items():
                BuiltIn().set_test_variable(f"${{{variable}}}", value)

    @keyword
    def add_security_association(self, spi: int, cipher: str, key: str, auth_key: str = "") -> None:
        """Give the generator the keys for ESP with that SPI."""
        with self._bed() as bed:
            bed.conversation.associations.add(spi, cipher, key, auth_key)

    @keyword
    def queue_frame(
        self, port: str, layers: list[str], forbidden: bool = False, dhcp_reply: bool = False
    ) -> None:
        """Build a frame, which the next expectation sends."""
        with self._bed() as bed:
            bed.conversation.send(
                as_side(port), "/".join(filter(None, layers)), forbidden=forbidden, dhcp_reply=dhcp_reply
            )

    @keyword
    def expect_frames(self, *cells: str) -> None:
        """Send the queued frames. Each port's name begins a frame that must arrive; no other may."""
        with self._bed() as bed:
            frames: list[tuple[Side, list[str]]] = []
            for cell in filter(None, cells):
                if frames and "(" in cell:
                    frames[-1][1].append(cell)
                else:
                    frames.append((as_side(cell), []))
            bed.conversation.expect([(side, "/".join(layers)) for side, layers in frames])

    @keyword
    def expect_flow(self, port: str, headers: str, *elements: str) -> None:
        """Send the queued frames. IPFIX must report this flow, and no other."""
        with self._bed() as bed:
            bed.conversation.expect_flow(as_side(port), headers, elements)

    @keyword
    def check_nothing_is_queued(self) -> None:
        """Fail if a frame was queued and never sent."""
        if RUN.benchmark:
            with self._bed() as bed:
                bed.check_finished()
