"""What all features have in common."""

from collections.abc import Iterator
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv4Interface, IPv4Network, IPv6Address, IPv6Interface, IPv6Network
from typing import ClassVar

IpAddress = IPv4Address | IPv6Address
IpInterface = IPv4Interface | IPv6Interface
IpNetwork = IPv4Network | IPv6Network

# "west" and "east" are cabled, and "west2" and "east2" too on a double link. Features make other
# ports. Such a name may stand for a group of `count` alike; joining groups joins their n-th members.
PortName = str

FRAMES = "frames"  # the key of a driver's evidence that counts the frames which a feature acted on


@dataclass(frozen=True)
class Feature:
    title: ClassVar[str]
    counts_frames: ClassVar[bool] = False  # one direction's traffic, at least, must show under FRAMES

    def expected(self) -> dict[str, int]:
        """What the DUT's own tables must hold for this feature after the warm-up, by name."""
        return {}


def adjacent(first: IpNetwork, count: int) -> Iterator[str]:
    """`count` prefixes of one length, each following the last."""
    start, size = first.network_address, first.num_addresses
    return (f"{start + index * size}/{first.prefixlen}" for index in range(count))
