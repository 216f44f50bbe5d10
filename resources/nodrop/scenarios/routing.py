"""IPv4 and IPv6 routing. Every flow has a destination, and a host route, of its own."""

from dataclasses import dataclass
from functools import partial
from ipaddress import ip_interface, ip_network

from nodrop.model.features import Address, Feature, Neighbor, Routes
from nodrop.model.traffic import Direction, Ether, Ip4, Ip6, Side, ip, mac
from nodrop.scenarios.plan import Plan, Ring, Scenario

_FLOWS = {"base": 253, "scale20k": 10_000, "scale200k": 100_000, "scale2m": 1_000_000}


@dataclass(frozen=True)
class _Family:
    header: type[Ip4] | type[Ip6]
    hosts: dict[Side, str]  # the first address behind each port of the generator
    link: str  # the address of an end (1 west, 2 east) of a numbered cable
    smallest_frame_bytes: int


_FAMILIES = {
    4: _Family(Ip4, {"west": "10.0.0.1", "east": "10.128.0.1"}, "198.18.{cable}.{end}/24", 64),
    6: _Family(Ip6, {"west": "2001:2:0:a::1", "east": "2001:2:0:b::1"}, "2001:2:0:{cable}::{end}/64", 78),
}


def _router(family: _Family, flows: int, ring: Ring, index: int) -> tuple[Feature, ...]:
    west_peer = ring.duts[index - 1]["east"] if index else ring.generator["west"]
    east_peer = ring.duts[index + 1]["west"] if index + 1 < len(ring.duts) else ring.generator["east"]
    legs: tuple[tuple[Side, int, int, str], ...] = (
        ("west", index + 1, 2, west_peer),
        ("east", index + 2, 1, east_peer),
    )
    features: list[Feature] = []
    for side, cable, end, peer_mac in legs:
        own, peer = (ip_interface(family.link.format(cable=cable, end=number)) for number in (end, 3 - end))
        neighbor = Neighbor(side, peer.ip, peer_mac)
        features += [Address(side, own), neighbor, Routes(ip_network(family.hosts[side]), flows, neighbor)]
    return tuple(features)


def _direction(family: _Family, flows: int, ring: Ring, source: Side, sink: Side) -> Direction:
    ether = Ether(mac(ring.generator[source]), mac(ring.facing(source)))
    return Direction(source, (ether, family.header(ip(family.hosts[source]), ip(family.hosts[sink], flows))))


def _plan(family: _Family, flows: int, ring: Ring) -> Plan:
    return Plan(
        tuple(_router(family, flows, ring, index) for index in range(len(ring.duts))),
        (_direction(family, flows, ring, "west", "east"), _direction(family, flows, ring, "east", "west")),
    )


SCENARIOS = tuple(
    Scenario(f"ethip{version}-ip{version}{scale}", partial(_plan, family, flows), family.smallest_frame_bytes)
    for version, family in _FAMILIES.items()
    for scale, flows in _FLOWS.items()
)
