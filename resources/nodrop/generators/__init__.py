"""Traffic generators, by name."""

from nodrop.generators.base import Generator, GeneratorSetup
from nodrop.generators.builtin import Builtin
from nodrop.generators.manual import Manual
from nodrop.generators.otg import Otg
from nodrop.generators.trex import Trex
from nodrop.model.plugins import find_driver, offered
from nodrop.model.topology import Node

__all__ = ["GENERATORS", "Generator", "GeneratorSetup", "default_generator", "find_generator"]

GENERATORS: dict[str, type[Generator]] = {driver.name: driver for driver in (Trex, Builtin, Otg, Manual)}


def find_generator(name: str) -> type[Generator]:
    return find_driver("generator", name, GENERATORS, Generator)


def default_generator(node: Node) -> str:
    """The one that the TG's subtype names. CSIT's files also have subtypes that name none."""
    name = (node.subtype or "").lower()
    return name if name in GENERATORS or name in offered("generator").names else Builtin.name
