"""Traffic as data, for any generator. Many flows are a range, never a list."""

import ipaddress
import math
import re
from dataclasses import dataclass, fields
from typing import Literal

from nodrop.model.errors import InputError

Side = Literal["west", "east"]

TTL = 64
FCS_BYTES = 4
MIN_FRAME_BYTES = 64
MAX_FRAME_BYTES = 9018


def opposite(side: Side) -> Side:
    return "east" if side == "west" else "west"


@dataclass(frozen=True)
class Range:
    """The values that a header field takes in turn, one a frame."""

    first: int
    count: int = 1


ANY = Range(0, 0)  # in a received frame: a field that the DUT is free to choose


def mac(address: str, count: int = 1) -> Range:
    return Range(int(address.replace(":", ""), 16), count)


def ip(address: object, count: int = 1) -> Range:
    return Range(int(ipaddress.ip_address(str(address))), count)


@dataclass(frozen=True)
class Ether:
    src: Range
    dst: Range


@dataclass(frozen=True)
class Vlan:
    id: Range
    tpid: int = 0x8100  # 0x88A8 for the outer tag of dot1ad


@dataclass(frozen=True)
class Ip4:
    src: Range
    dst: Range
    ttl: Range = Range(TTL)
    dscp: int = 0
    outer: bool = False  # in a received frame: the DUT made this header, and chose its ID and flags


@dataclass(frozen=True)
class Ip6:
    src: Range
    dst: Range
    ttl: Range = Range(TTL)


@dataclass(frozen=True)
class Udp:
    """Its checksum is left at zero."""

    src: Range
    dst: Range


@dataclass(frozen=True)
class Vxlan:
    vni: Range


@dataclass(frozen=True)
class Gre:
    pass


Header = Ether | Vlan | Ip4 | Ip6 | Udp | Vxlan | Gre


@dataclass(frozen=True)
class Direction:
    """Frames that leave one port of the generator and come back on the other."""

    source: Side
    headers: tuple[Header, ...]
    received: tuple[Header, ...] | None = None  # as they must come back, if not as they left
    extra_bytes: int = 0  # tags that come on top of the test's frame size

    @property
    def arrives_as(self) -> tuple[Header, ...]:
        return self.received or self.headers

    def sizes(self, frame_size: "FrameSize") -> tuple[int, ...]:
        return tuple(size + self.extra_bytes for size in frame_size.sizes)

    @property
    def sink(self) -> Side:
        return opposite(self.source)

    @property
    def flows(self) -> int:
        """All ranges advance together, so the flows repeat after their least common multiple."""
        values = (getattr(header, field.name) for header in self.headers for field in fields(header))
        return math.lcm(*(value.count for value in values if isinstance(value, Range)))

    def __str__(self) -> str:
        return f"{self.source} to {self.sink}"


@dataclass(frozen=True)
class FrameSize:
    """A repeating sequence of frame lengths, FCS included."""

    label: str
    sizes: tuple[int, ...]

    @classmethod
    def parse(cls, text: str | int, smallest: int = MIN_FRAME_BYTES) -> "FrameSize":
        """Read '64', '64B' or 'IMIX'. IMIX is 28:16:4 of the smallest frame, 570B and 1518B."""
        word = str(text).strip().upper()
        if word == "IMIX":
            small, medium = smallest, 570
            return cls(
                "IMIX", (small, medium, small, small, medium, small, 1518, *(small, medium) * 2, small)
            )
        if not (match := re.fullmatch(r"([0-9]{1,9})B?", word)):
            raise InputError(f"The frame size '{text}' is neither a number of bytes, such as 64B, nor IMIX.")
        size = int(match[1])
        if not smallest <= size <= MAX_FRAME_BYTES:
            raise InputError(
                f"The frame size must be from {smallest}B to {MAX_FRAME_BYTES}B here, not {size}B."
            )
        return cls(f"{size}B", (size,))

    @property
    def mean_bytes(self) -> float:
        return sum(self.sizes) / len(self.sizes)

    @property
    def max_bytes(self) -> int:
        return max(self.sizes)


def mtu_for(frame_bytes: int) -> int:
    """The payload of an untagged frame, and never less than Ethernet's usual 1500."""
    return max(1500, frame_bytes - 14 - FCS_BYTES)


@dataclass(frozen=True)
class Profile:
    directions: tuple[Direction, ...]
    frame_size: FrameSize

    @property
    def max_bytes(self) -> int:
        """The longest frame on the generator's own cables."""
        return self.frame_size.max_bytes + max(direction.extra_bytes for direction in self.directions)

    def __str__(self) -> str:
        first = self.directions[0]
        stack = "/".join(type(header).__name__ for header in first.headers)
        ways = "both directions" if len(self.directions) == 2 else str(first)
        return f"{self.frame_size.label} {stack}, {first.flows:,} flows a direction, {ways}"
