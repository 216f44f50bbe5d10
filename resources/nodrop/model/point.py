"""Test names of the form 64B-1c-ethip4-ip4base-ndrpdr."""

import re
from dataclasses import dataclass

_NAME = re.compile(r"([0-9]{1,9}B|IMIX)-([0-9]{1,4})c-([a-z0-9-]+)-([a-z0-9]+)", re.IGNORECASE)


@dataclass(frozen=True)
class Point:
    """One scenario at one frame size and core count, measured by one method."""

    scenario: str
    frame_size: str
    cores: int
    method: str

    @classmethod
    def parse(cls, name: str) -> "Point | None":
        match = _NAME.fullmatch(name)
        return cls(match[3].lower(), match[1].upper(), int(match[2]), match[4].lower()) if match else None

    @property
    def name(self) -> str:
        return f"{self.frame_size}-{self.cores}c-{self.scenario}-{self.method}"

    @property
    def tags(self) -> tuple[str, ...]:
        return (self.frame_size, f"{self.cores}C", self.method.upper())
