"""The logins to a testbed's hosts."""

from collections.abc import Callable
from contextlib import ExitStack

from nodrop.hosts.host import Host
from nodrop.hosts.ssh import Connection
from nodrop.model.options import Options
from nodrop.model.topology import Login, Node, Topology


class Access:
    """Holds a running testbed until `stack` closes."""

    def __init__(
        self, stack: ExitStack, topology: Topology, options: Options, progress: Callable[[str], None]
    ) -> None:
        self._stack = stack
        self._connections: dict[Login, Connection] = {}
        self._hosts: dict[str, Host] = {}

    def host(self, node: Node) -> Host:
        assert node.login, "a virtual lab is started first"
        if node.login not in self._connections:
            self._connections[node.login] = Connection(node.name, node.login)
            self._stack.callback(self._connections[node.login].close)
        if node.name not in self._hosts:
            self._hosts[node.name] = Host(node, self._connections[node.login])
            self._stack.callback(self._hosts[node.name].close)
        return self._hosts[node.name]
