"""The Linux kernel as a switch and a router."""

from contextlib import ExitStack
from typing import ClassVar

from nodrop.duts.base import SPARE_ROUTES, Dut, batches
from nodrop.duts.netns import Namespace
from nodrop.model.errors import UnsupportedError
from nodrop.model.features import Address, Bridge, CrossConnect, Neighbor, Routes


class Linux(Dut):
    name = "linux"

    def start(self, stack: ExitStack) -> None:
        if self.setup.cores > 1 and not self.setup.uses_pci:
            raise UnsupportedError("Linux forwards where a frame arrives; more cores need PCI ports.")
        self._netns = Namespace(self.setup, stack)
        self.port_names = self._netns.interfaces
        self.version = self.host.facts["kernel"]
        self.driver = "kernel"

    def _ip(self, *args: str) -> None:
        self.host.run([*self._netns.ip, *args])

    def _cross_connect(self, feature: CrossConnect) -> None:
        names = [self.port_names[side] for side in feature.ports]
        rules = ["add table netdev xconnect"]
        for side, near, far in zip(feature.ports, names, reversed(names), strict=True):
            self._ip("link", "set", "dev", near, "promisc", "on")
            hook = f'type filter hook ingress device "{near}" priority 0'
            rules.append(f'add chain netdev xconnect {side} {{ {hook}; fwd to "{far}"; }}')
        nft = self.host.program("nft", package="nftables")
        self.host.run([*self._netns.enter, nft, "-f", "-"], stdin="\n".join(rules) + "\n")

    def _bridge(self, feature: Bridge) -> None:
        self._ip("link", "add", "name", "br0", "up", "type", "bridge", "mcast_snooping", "0")
        for side in feature.ports:
            self._ip("link", "set", "dev", self.port_names[side], "master", "br0")

    def _address(self, feature: Address) -> None:
        name = self.port_names[feature.port]
        settings = ["net/ipv4/ip_forward=1", f"net/ipv4/conf/{name}/forwarding=1"]
        if feature.address.version == 6:
            settings = [
                "net/ipv6/conf/all/forwarding=1",
                f"net/ipv6/conf/{name}/accept_dad=0",
                f"net/ipv6/conf/{name}/disable_ipv6=0",
            ]
        self.host.run([*self._netns.enter, "sysctl", "-qw", *settings])
        self._ip("address", "add", str(feature.address), "dev", name)

    def _neighbor(self, feature: Neighbor) -> None:
        name = self.port_names[feature.port]
        self._ip(
            "neighbour",
            "replace",
            str(feature.address),
            "lladdr",
            feature.mac,
            "dev",
            name,
            "nud",
            "permanent",
        )

    def _routes(self, feature: Routes) -> None:
        for batch in batches(
            f"route add {prefix} via {feature.via.address}" for prefix in feature.prefixes()
        ):
            self.host.run([*self._netns.ip, "-batch", "-"], stdin=batch, timeout_s=120)

    translators: ClassVar = {
        CrossConnect: _cross_connect,
        Bridge: _bridge,
        Address: _address,
        Neighbor: _neighbor,
        Routes: _routes,
    }

    def reconfigure(self) -> None:
        self._ip("link", "add", "name", "spare", "up", "type", "bridge")
        routes = "".join(f"route add {prefix} dev spare\n" for prefix in SPARE_ROUTES)
        self.host.run([*self._netns.ip, "-batch", "-"], stdin=routes)
        self._ip("link", "delete", "dev", "spare")

    def counters(self) -> dict[str, str]:
        return {
            "interfaces": self.host.query(*self._netns.ip, "-statistics", "link", "show"),
            "protocols": self.host.query(*self._netns.enter, "nstat", "--ignore", "--noupdate"),
        }

    def log(self) -> str:
        messages = self.host.run(["dmesg", "--level=warn,err,crit"], check=False, quiet=True).stdout
        return "\n".join(messages.splitlines()[-20:])
