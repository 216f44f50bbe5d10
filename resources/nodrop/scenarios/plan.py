"""What a scenario is: a function from the lab's addresses to DUT features and traffic."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from nodrop.model.features import Feature
from nodrop.model.traffic import MIN_FRAME_BYTES, Direction, Side

Macs = Mapping[Side, str]


@dataclass(frozen=True)
class Ring:
    """The MAC addresses of the ports, with the DUTs in order from west to east."""

    generator: Macs
    duts: tuple[Macs, ...]

    @classmethod
    def example(cls, duts: int = 1) -> "Ring":
        """Stands in for a lab that is not connected."""
        macs: list[Macs] = [
            {"west": f"02:00:00:00:{node:02x}:01", "east": f"02:00:00:00:{node:02x}:02"}
            for node in range(duts + 1)
        ]
        return cls(macs[0], tuple(macs[1:]))

    def facing(self, side: Side) -> str:
        """The address of the DUT port that is cabled to the generator's port on that side."""
        return self.duts[0 if side == "west" else -1][side]


@dataclass(frozen=True)
class Plan:
    features: tuple[tuple[Feature, ...], ...]  # for each DUT
    directions: tuple[Direction, ...]
    learns: bool = False  # the DUT must see every flow, from both sides, before it is measured


@dataclass(frozen=True)
class Scenario:
    name: str
    plan: Callable[[Ring], Plan]
    smallest_frame_bytes: int = MIN_FRAME_BYTES
