"""Traffic generators, by name."""

from nodrop.generators.base import Generator, GeneratorSetup
from nodrop.generators.builtin import Builtin
from nodrop.generators.trex import Trex
from nodrop.model.errors import unknown

__all__ = ["GENERATORS", "Generator", "GeneratorSetup", "find_generator"]

GENERATORS: dict[str, type[Generator]] = {driver.name: driver for driver in (Trex, Builtin)}


def find_generator(name: str) -> type[Generator]:
    if name not in GENERATORS:
        raise unknown("generator", name, GENERATORS)
    return GENERATORS[name]
