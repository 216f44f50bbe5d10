"""The ring of cables that a test uses: generator -> DUTs -> generator."""

from dataclasses import dataclass

from nodrop.model.topology import Node, Port


@dataclass(frozen=True)
class Hop:
    """A DUT on the ring. West faces the generator's first port. A double link has two ports."""

    node: Node
    west: tuple[Port, ...]
    east: tuple[Port, ...]


@dataclass(frozen=True)
class Wiring:
    generator: Node
    west: tuple[Port, ...]  # the generator's ports that are cabled to the first hop
    east: tuple[Port, ...]  # and those cabled to the last
    hops: tuple[Hop, ...]
    nic: str  # the model of the DUTs' ports, or "unknown"
    speed_bps: float  # of the slowest link, one direction
    nic_limit_bps: float | None = None  # what the slowest NIC's bus carries a port, when below speed_bps
    nic_limit_pps: float | None = None  # the frames a second that the slowest NIC handles a port

    def line_rate_pps(self, frame_bytes: float) -> float:
        """The most frames a second in one direction. Preamble and gap add 20 bytes a frame."""
        rate = min(self.speed_bps, self.nic_limit_bps or self.speed_bps) / ((frame_bytes + 20) * 8)
        return min(rate, self.nic_limit_pps or rate)
