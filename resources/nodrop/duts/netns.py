"""A network namespace for a DUT that uses the kernel, so the host's own routes and rules stay out of it."""

import secrets
from contextlib import ExitStack

from nodrop.duts.base import DutSetup
from nodrop.hosts import ports
from nodrop.model.features import PortName
from nodrop.model.topology import Port


def _steer_queues(setup: DutSetup, stack: ExitStack, port: Port, name: str, first_worker: int) -> None:
    """The kernel forwards where a queue's interrupt arrives, so the interrupts are its workers."""
    host, workers = setup.host, setup.cpus.workers
    shown = host.query("ethtool", "--show-channels", name)
    before = [line.split()[-1] for line in shown.splitlines() if line.startswith("Combined:")][-1]
    if before != str(setup.rx_queues):
        host.undo_by_command(stack, ["ethtool", "--set-channels", name, "combined", before])
        host.run(["ethtool", "--set-channels", name, "combined", str(setup.rx_queues)])
    for index, irq in enumerate(ports.interrupts(host, port), first_worker):
        host.set_value(stack, f"/proc/irq/{irq}/smp_affinity_list", str(workers[index % len(workers)]))


class Namespace:
    def __init__(self, setup: DutSetup, stack: ExitStack) -> None:
        host = setup.host
        self.name = f"nodrop-{secrets.token_hex(3)}"
        self.enter = ["ip", "netns", "exec", self.name]
        self.ip = ["ip", "-netns", self.name]
        self.interfaces: dict[PortName, str] = {
            side: ports.take_interface(host, stack, port, setup.mtu) for side, port in setup.ports.items()
        }
        home = f"{self.name}-home"
        host.change(stack, ["ip", "netns", "add", self.name], ["ip", "netns", "delete", self.name])
        host.change(
            stack, ["ip", "netns", "attach", home, str(host.agent_pid)], ["ip", "netns", "delete", home]
        )
        host.run([*self.enter, "sysctl", "-qew", "net.ipv6.conf.default.disable_ipv6=1"])
        for index, (side, name) in enumerate(self.interfaces.items()):
            if setup.ports[side].pci_address:
                _steer_queues(setup, stack, setup.ports[side], name, index * setup.rx_queues)
            # A veth would be destroyed with the namespace, so each port is brought back first.
            move = ["link", "set", "dev", name, "netns"]
            host.change(stack, ["ip", *move, self.name, "up"], [*self.ip, *move, home])
