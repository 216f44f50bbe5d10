"""Prepares a DUT's ports and memory for a DPDK program."""

import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace

from nodrop.duts.base import DutSetup
from nodrop.duts.netns import Namespace
from nodrop.hosts import dpdk, ports
from nodrop.model.errors import UnsupportedError
from nodrop.model.features import PortName
from nodrop.model.topology import Port


class DpdkPorts:
    def __init__(
        self,
        setup: DutSetup,
        stack: ExitStack,
        hugepages_mb: int,
        plain_mb: int,
        queues: int | None = None,
        *,
        isolated: bool = False,
    ) -> None:
        """PCI ports take `hugepages_mb` of huge pages; Linux interfaces do with `plain_mb` of any memory.

        An `isolated` program, one that makes interfaces of its own, runs in `netns`.
        """
        host = setup.host
        self.queues = queues or setup.rx_queues
        self.devices: dict[PortName, str] = {}  # a PCI address or a virtual device, as DPDK names them
        self.interfaces: dict[PortName, str] = {}  # behind the virtual devices
        in_kernel: dict[PortName, Port] = {}
        for side, port in setup.ports.items():
            if port.pci_address:
                self.driver = ports.take_for_dpdk(host, stack, port, setup.mtu)
                self.devices[side] = port.pci_address
                if isolated and self.driver != host.node.uio_driver:  # DPDK works through its interface
                    name = ports.take_interface(host, stack, port, setup.mtu)
                    in_kernel[side] = replace(port, pci_address=None, interface=name)
            else:
                in_kernel[side] = port
                name = str(port.interface) if isolated else ports.take_interface(host, stack, port, setup.mtu)
                self.devices[side] = self._virtual_device(setup, side, name)
        self.netns = Namespace(replace(setup, ports=in_kernel), stack) if isolated else None
        if setup.uses_pci:
            dpdk.reserve_hugepages(host, stack, setup.cpus.numa_node, hugepages_mb)
            self.eal_options = ["--in-memory", "--no-telemetry"]
            for port in setup.ports.values():
                self.eal_options += ["-a", port.pci_address] if port.pci_address else []
        else:
            # Without --legacy-mem, --no-huge finds no memory.
            memory = ["--no-huge", "--legacy-mem", "-m", str(plain_mb)]
            self.eal_options = [*memory, "--no-pci", "--no-shconf", "--no-telemetry"]

    def _virtual_device(self, setup: DutSetup, side: PortName, name: str) -> str:
        index = len(self.interfaces)
        self.interfaces[side] = name
        if setup.mtu <= 1500:
            self.driver = "af_packet"
            ring = dpdk.plan_ring(setup.host, setup.frame_bytes, self.queues * len(setup.ports))
            return ring.vdev(index, name, self.queues)
        # DPDK's af_packet driver refuses an MTU over 1500.
        if self.queues > 1:
            raise UnsupportedError("DPDK has only one queue for frames over 1518B on a Linux interface.")
        self.driver = "pcap"
        return f"net_pcap{index},iface={name},phy_mac=1"

    def command_line(self, cpus: Sequence[int]) -> list[str]:
        """EAL options for a program that takes its devices there. Its lcore n runs on `cpus[n]`."""
        lcores = ",".join(f"{lcore}@{cpu}" for lcore, cpu in enumerate(cpus))
        virtual = [f"--vdev={device}" for device in self.devices.values() if device.startswith("net_")]
        return [f"--lcores={lcores}", *self.eal_options, *virtual]

    @property
    def port_ids(self) -> dict[PortName, int]:
        """DPDK numbers PCI devices by address, and then virtual ones."""
        order = sorted(
            self.devices, key=lambda side: (self.devices[side].startswith("net_"), self.devices[side])
        )
        return {side: number for number, side in enumerate(order)}


def dpdk_version(log: str) -> str:
    """From the output of a program that was started with the EAL option -v."""
    match = re.search(r"RTE Version: '([^']+)'", log)
    return match[1] if match else "unknown"
