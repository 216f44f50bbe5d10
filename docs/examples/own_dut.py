from contextlib import ExitStack
from typing import ClassVar

from nodrop.duts import Dut
from nodrop.hosts import ports
from nodrop.model.features import CrossConnect


class Redirect(Dut):
    name = "redirect"

    def start(self, stack: ExitStack) -> None:
        self.stack = stack
        self.version = self.host.facts["kernel"]
        for side, port in self.setup.ports.items():
            self.port_names[side] = ports.take_interface(self.host, stack, port, self.setup.mtu)

    def cross_connect(self, feature: CrossConnect) -> None:
        west, east = (self.port_names[side] for side in feature.ports)
        for source, sink in ((west, east), (east, west)):
            self.host.run(["tc", "qdisc", "add", "dev", source, "ingress"])
            self.host.undo_by_command(self.stack, ["tc", "qdisc", "del", "dev", source, "ingress"])
            match = ["u32", "match", "u32", "0", "0"]
            action = ["action", "mirred", "egress", "redirect", "dev", sink]
            self.host.run(["tc", "filter", "add", "dev", source, "ingress", *match, *action])

    translators: ClassVar = {CrossConnect: cross_connect}

    def counters(self) -> dict[str, str]:
        return {"links": self.host.query("ip", "-s", "link")}
