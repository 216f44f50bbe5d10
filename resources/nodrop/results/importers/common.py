"""What all readers share: the user's options, test names, and ids."""

import hashlib
import re
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

UNKNOWN = "unknown"

_NAME = re.compile(
    r"(?:tc\d+-)?"
    r"(?:(?:\dn\d*l?-)?(?:\d+ge\d+p\d)?(?P<nic>[a-z][a-z0-9]*)-(?:(?P<driver>[a-z][a-z0-9_-]*)-)?)??"
    r"(?P<size>\d{1,9}b|imix)-(?:\d+t)?(?P<cores>\d{1,4})c-(?P<scenario>[a-z0-9_.-]+)-(?P<method>[a-z0-9]+)"
)


@dataclass(frozen=True)
class Given:
    """What the user says about files that do not say it themselves."""

    build: str | None = None
    testbed: str | None = None
    dut: str | None = None
    decimal: str | None = None  # "." or ","
    date_order: str | None = None  # "dmy" or "mdy"


@dataclass
class Source:
    """One file, and the parts of it that could not be read."""

    name: str
    given: Given
    problems: list[str] = field(default_factory=list)


class Name(NamedTuple):
    test: str
    method: str | None = None
    scenario: str | None = None
    frame_size: str | None = None
    cores: int | None = None
    nic: str | None = None
    driver: str | None = None


@lru_cache(maxsize=65536)
def parse_name(text: str) -> Name:
    """A name in one of CSIT's forms becomes ours. Any other is kept."""
    match = _NAME.fullmatch(text.lower()) if len(text) < 300 else None
    if not match:
        ending = re.search(r"(?:^|[-_ .])(mrr|ndr|pdr|ndrpdr|soak|reconf)$", text.lower())
        return Name(text, ending[1] if ending else None)
    size, cores, scenario, method = (
        match["size"].upper(),
        int(match["cores"]),
        match["scenario"],
        match["method"],
    )
    test = f"{size}-{cores}c-{scenario}-{method}"
    return Name(test, method, scenario, size, cores, match["nic"], match["driver"])


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def run_id(started: datetime, *parts: object) -> str:
    return f"{started:%Y%m%dT%H%M%SZ}-{digest(*parts)[:8]}"
