"""Prepares a DUT's ports and memory for a DPDK program."""

from contextlib import ExitStack

from nodrop.duts.base import DutSetup
from nodrop.hosts import dpdk, ports
from nodrop.model.traffic import Side


class DpdkPorts:
    def __init__(self, setup: DutSetup, stack: ExitStack, hugepages_mb: int, plain_mb: int) -> None:
        """PCI ports take `hugepages_mb` of huge pages; Linux interfaces do with `plain_mb` of any memory."""
        host = setup.host
        self.devices: dict[Side, str] = {}  # a PCI address or a virtual device, as DPDK names them
        self.ring: dpdk.PacketRing | None = None
        for index, (side, port) in enumerate(setup.ports.items()):
            if port.pci_address:
                self.driver = ports.take_for_dpdk(host, stack, port, setup.mtu)
                self.devices[side] = port.pci_address
            else:
                self.driver = "af_packet"
                self.ring = dpdk.plan_ring(host, setup.frame_bytes, setup.rx_queues * len(setup.ports))
                name = ports.take_interface(host, stack, port, setup.mtu)
                self.devices[side] = self.ring.vdev(index, name, setup.rx_queues)
        if setup.uses_pci:
            dpdk.reserve_hugepages(host, stack, setup.cpus.numa_node, hugepages_mb)
            allowed = (
                word for port in setup.ports.values() if port.pci_address for word in ("-a", port.pci_address)
            )
            self.eal_options = ["--in-memory", "--no-telemetry", *allowed]
        else:
            # Without --legacy-mem, --no-huge finds no memory.
            memory = ["--no-huge", "--legacy-mem", "-m", str(plain_mb)]
            self.eal_options = [*memory, "--no-pci", "--no-shconf", "--no-telemetry"]
