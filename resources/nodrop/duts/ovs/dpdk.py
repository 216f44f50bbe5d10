"""Open vSwitch with DPDK: on PCI ports with huge pages, or on Linux interfaces through af_packet."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import ClassVar

from nodrop.duts.dpdk_ports import DpdkPorts
from nodrop.duts.ovs.switch import Ovs
from nodrop.hosts.cpus import cpu_mask
from nodrop.model.errors import LabError
from nodrop.model.features import PortName

_DEBIAN_DAEMON = "/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk"
_DESCRIPTORS = 2048
_IDLE_SLEEP_US = "100"


class OvsDpdk(Ovs):
    name = "ovs-dpdk"
    _counter_commands: ClassVar = {
        **Ovs._counter_commands,
        "workers": ("ovs-appctl", "dpif-netdev/pmd-stats-show"),
        "queues": ("ovs-appctl", "dpif-netdev/pmd-rxq-show"),
    }

    def _daemon(self) -> str:
        package = "openvswitch-switch-dpdk"
        daemon = self.host.program("ovs-vswitchd", _DEBIAN_DAEMON, package=package)
        if "DPDK" not in self.host.query(daemon, "--version"):
            raise LabError(f"{self.host.name}: {daemon} was built without DPDK. Install {package}.")
        return daemon

    def _daemon_cpus(self) -> Sequence[int]:
        return [self.setup.cpus.main]

    def _prepare(self, stack: ExitStack) -> dict[str, str]:
        setup = self.setup
        # OVS asks for a pool of 262,144 buffers, and halves it until it fits.
        hugepages_mb, plain_mb = (1024, 128) if setup.mtu <= 1500 else (3072, 256)
        self._ports = DpdkPorts(setup, stack, hugepages_mb, plain_mb)
        self.driver = self._ports.driver
        self.port_names = {side: side for side in setup.ports}
        settings = {
            "dpdk-init": "true",
            "dpdk-lcore-mask": cpu_mask([setup.cpus.main]),
            "pmd-cpu-mask": cpu_mask(setup.cpus.workers),
            "pmd-rxq-assign": "roundrobin",
            "dpdk-extra": f'"{" ".join(self._ports.eal_options)}"',
        }
        if setup.shared_cpus:
            # Without it an idle worker spins. OVS 3.2 renamed the setting.
            settings |= dict.fromkeys(("pmd-maxsleep", "pmd-sleep-max"), _IDLE_SLEEP_US)
        return settings

    def _columns(self, side: PortName) -> list[str]:
        columns = ["type=dpdk", f'options:dpdk-devargs="{self._ports.devices[side]}"']
        columns.append(f"options:n_rxq={self.setup.rx_queues}")
        if self.setup.ports[side].pci_address:
            columns += [f"options:n_rxq_desc={_DESCRIPTORS}", f"options:n_txq_desc={_DESCRIPTORS}"]
        return [*columns, f"mtu_request={self.setup.mtu}"]

    def _add_bridge(self) -> None:
        self._create_bridge("netdev", {side: self._columns(side) for side in self.setup.ports})
