"""A virtual machine as a host, reached over virtio-serial."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from nodrop.agents import vm_relay
from nodrop.hosts.agent import Agent, Pipe, RefusedError
from nodrop.hosts.host import Host
from nodrop.hosts.ssh import Channel
from nodrop.model.errors import DutError, LabError, UnreachableError
from nodrop.model.topology import Node


@dataclass
class Serial:
    name: str
    outer: Host
    folder: str  # holds the sessions' sockets and pipes

    def start(self, argv: Sequence[str], stdin: bytes = b"") -> Channel:
        python = self.outer.node.programs.get("python3", "python3")
        relay = [python, "-I", "-S", "-c", Path(vm_relay.__file__).read_text(), self.folder]
        return self.outer.connection.start([*relay, *argv], stdin)


class VmHost(Host):
    """An agent that falls silent is the guest's failure and not the lab's. `blame` makes that error."""

    def __init__(self, node: Node, serial: Serial, blame: Callable[[LabError], DutError]) -> None:
        self._blame = blame
        self._failure: DutError | None = None
        super().__init__(node, serial)

    @contextmanager
    def watching(self) -> Iterator[None]:
        if self._failure:
            raise self._failure  # each further call to a hung guest would take its whole time-out
        try:
            yield
        except (RefusedError, UnreachableError):
            raise
        except LabError as error:
            self._failure = self._blame(error)
            raise self._failure from None

    def agent(self, module: str, *args: str) -> Agent:
        with self.watching():
            return _WatchedAgent(self.pipe(module, *args), self)

    def _undo(self, key: str) -> None:
        """What is changed in a guest ends with it, so a dead one has nothing to undo."""
        with suppress(DutError, UnreachableError):
            super()._undo(key)

    def close(self) -> None:
        self.shell.close()


class _WatchedAgent(Agent):
    def __init__(self, pipe: Pipe, host: VmHost) -> None:
        super().__init__(pipe, host.name)
        self._host = host

    def call(self, method: str, /, timeout_s: float = 30.0, **args: Any) -> Any:
        with self._host.watching():
            return super().call(method, timeout_s, **args)
