"""A guest as a host: its commands reach it through a program on the host around it."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from nodrop.hosts.agent import RefusedError
from nodrop.hosts.host import Host
from nodrop.hosts.ssh import Channel, Launcher
from nodrop.model.errors import LabError

log = logging.getLogger(__name__)


@dataclass
class _Prefixed:
    name: str
    outer: Launcher
    prefix: Sequence[str]

    def start(self, argv: Sequence[str], stdin: bytes = b"") -> Channel:
        return self.outer.start([*self.prefix, *argv], stdin)


class GuestHost(Host):
    def _undo(self, key: str) -> None:
        """What is changed in a guest ends with it, so a dead one has nothing to undo."""
        try:
            super()._undo(key)
        except RefusedError:
            raise
        except LabError as error:
            log.debug("%s", error)


def enter(stack: ExitStack, outer: Host, name: str, prefix: Sequence[str]) -> Host:
    """`prefix` is a command of the outer host that runs the rest of its arguments inside, as nsenter does."""
    node = replace(outer.node, name=f"{outer.name} {name}", ports=())
    host = GuestHost(node, _Prefixed(node.name, outer.connection, prefix))
    stack.callback(host.close)
    return host
