"""A guest as a host: its commands reach it through a program on the host around it."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from nodrop.hosts.agent import RefusedError
from nodrop.hosts.host import Host, Process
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


def namespaces_of(host: Host, unshare: Process, *, user: bool = False) -> list[str]:
    """The words that run a command beside the child of `unshare --net --mount --pid --fork`."""
    files = {"net": "net", "mount": "mnt", "pid": "pid_for_children", **({"user": "user"} if user else {})}
    options = (f"--{kind}=/proc/{unshare.pid}/ns/{file}" for kind, file in files.items())
    return [host.program("nsenter"), "--preserve-credentials", *options]


def enter(
    stack: ExitStack, outer: Host, name: str, prefix: Sequence[str], programs: Mapping[str, str] | None = None
) -> Host:
    """`prefix` is a command of the outer host that runs the rest of its arguments inside, as nsenter does."""
    node = replace(outer.node, name=f"{outer.name} {name}", ports=())
    if programs is not None:
        node = replace(node, programs=programs)
    host = GuestHost(node, _Prefixed(node.name, outer.connection, prefix))
    stack.callback(host.close)
    return host
