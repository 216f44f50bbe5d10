"""A runtime starts one guest and yields it as a host, on which any DUT driver or generator can run."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import ClassVar

from nodrop.hosts.cpus import CpuPlan
from nodrop.hosts.host import Host, Process
from nodrop.model.errors import DutCrashError
from nodrop.model.features import PortName
from nodrop.model.guest import GuestLink, LinkKind
from nodrop.model.topology import Port

_CONSOLE_LINES_IN_MESSAGE = 25


@dataclass(frozen=True)
class GuestSetup:
    host: Host
    name: str  # unique on the host within a test; letters, digits and hyphens
    folder: str  # on the host: holds every link's socket, and is removed after the guest has stopped
    links: Mapping[PortName, GuestLink]
    cpus: CpuPlan  # the host's CPUs that the guest is confined to
    program: str  # what will run in it: a DUT's name, or "linux" for the kernel and plain tools
    frame_bytes: int = 1518
    hugepages: bool = False  # true where the switch drives PCI ports
    round_robin: bool = False  # schedule the vCPUs with SCHED_RR
    image: str | None = None  # the user's own


class Guest(ABC):
    runtime: ClassVar[str]
    link_kinds: ClassVar[tuple[LinkKind, ...]]

    # Set by `start`.
    inside: Host
    ports: Mapping[PortName, Port]  # as seen inside: PCI devices, interfaces or sockets
    cpus: CpuPlan  # as seen inside

    def __init__(self, setup: GuestSetup) -> None:
        self.setup = setup
        self.host = setup.host
        self.process: Process | None = None  # on the host; lives as long as the guest
        self.facts: dict[str, str] = {}  # for the record: "version", and for a VM "accelerator"

    @classmethod
    def missing(cls, host: Host) -> str | None:
        """Why this runtime cannot be used on the host, or None if it can."""
        return None

    @classmethod
    def make_image(cls, host: Host, program: str, *, rebuild: bool = False) -> str | None:
        """Make and cache the image unless it is there, and return its name. None if none is needed."""
        return None

    @abstractmethod
    def start(self, stack: ExitStack) -> None:
        """Run the guest until `stack` closes. One that does not come up raises DutError with its console."""

    def console(self) -> str:
        return self.process.output() if self.process else ""

    def console_tail(self) -> str:
        return "\n".join(self.console().strip().splitlines()[-_CONSOLE_LINES_IN_MESSAGE:])

    def check_alive(self) -> None:
        if self.process and (how := self.process.ended()):
            raise DutCrashError(
                f"The guest {self.setup.name} on {self.host.name} died: {self.runtime} {how}. "
                f"Its console ends:\n{self.console_tail()}"
            )
