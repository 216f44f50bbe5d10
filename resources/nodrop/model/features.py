"""What a scenario asks of a DUT. A port is named by the side that it faces."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Address, IPv6Interface, IPv6Network
from typing import ClassVar

from nodrop.model.traffic import Side


@dataclass(frozen=True)
class Feature:
    title: ClassVar[str]


@dataclass(frozen=True)
class Patch(Feature):
    """Moves frames between the ports without looking at them."""

    title = "L2 patch"
    ports: tuple[Side, Side] = ("west", "east")


@dataclass(frozen=True)
class CrossConnect(Feature):
    """Moves frames between the ports after the Ethernet checks, with no MAC lookup."""

    title = "L2 cross-connect"
    ports: tuple[Side, Side] = ("west", "east")


@dataclass(frozen=True)
class Bridge(Feature):
    """A learning switch that must hold `macs` addresses."""

    title = "bridging"
    macs: int
    ports: tuple[Side, ...] = ("west", "east")


@dataclass(frozen=True)
class Address(Feature):
    title = "IP addresses"
    port: Side
    address: IPv4Interface | IPv6Interface


@dataclass(frozen=True)
class Neighbor(Feature):
    title = "static neighbours"
    port: Side
    address: IPv4Address | IPv6Address
    mac: str


@dataclass(frozen=True)
class Routes(Feature):
    """`count` adjacent prefixes of one length."""

    title = "IP routing"
    first: IPv4Network | IPv6Network
    count: int
    via: Neighbor

    def prefixes(self) -> Iterator[str]:
        start, size = self.first.network_address, self.first.num_addresses
        return (f"{start + index * size}/{self.first.prefixlen}" for index in range(self.count))
