"""VPP's startup.conf, worked out from a test's setup alone."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from nodrop.duts.base import DutSetup
from nodrop.duts.vpp import cryptodev
from nodrop.duts.vpp.filters import classifier_bytes
from nodrop.hosts.cpus import cpu_list
from nodrop.model.features import (
    Acl,
    Bond,
    Bridge,
    DestinationFilter,
    Feature,
    Ipsec,
    Lisp,
    MacIpAcl,
    MemifPort,
    Nat44,
    Policer,
    Routes,
    SourceAllowList,
    Srv6Proxy,
    StaticBridge,
    SubInterface,
    VhostPort,
    VxlanTunnel,
)
from nodrop.model.topology import Port

DESCRIPTORS = 1024

# A feature that lives in plugins names them here. Those of VPP's core need no entry.
FEATURE_PLUGINS: Mapping[type[Feature], tuple[str, ...]] = {
    Acl: ("acl_plugin.so",),
    Bond: ("lacp_plugin.so",),
    Lisp: ("lisp_plugin.so",),
    MacIpAcl: ("acl_plugin.so",),
    MemifPort: ("memif_plugin.so",),
    Srv6Proxy: ("srv6as_plugin.so", "srv6ad_plugin.so", "srv6am_plugin.so"),
    VhostPort: ("vhost_plugin.so",),
    Nat44: ("nat_plugin.so",),
    Policer: ("policer_plugin.so",),
    SourceAllowList: ("adl_plugin.so",),
    VxlanTunnel: ("vxlan_plugin.so",),
}
# iavf is not among these: it was a plugin in older releases, and is a built-in driver now.
_DRIVER_PLUGINS = {name: f"{name}_plugin.so" for name in ("af_packet", "dpdk", "memif", "rdma")}
_OLD_IAVF_PLUGIN = "dev_iavf_plugin.so"

_ONE_BUFFER_FRAME_BYTES = 1800  # of a buffer's 2048, which leaves room for tunnel headers
_BUFFER_BYTES = 2560  # with its metadata
_HEAP_BYTES_A_ROUTE = 700
_STATS_BYTES_A_ROUTE = 96  # for each thread, and enough for the counter vectors to grow by copying
_HEAP_BYTES_A_MAC = 128
_HEAP_BYTES_A_SESSION = 512  # this and the next two for each thread
_HEAP_BYTES_AN_INTERFACE = 32 << 10
_STATS_BYTES_AN_INTERFACE = 8 << 10
_DEFAULT_MAC_BUCKETS = 256 << 10
_ROUTES_BY_HAND = 2_000_000  # the room left when the features are not known


def port_driver(setup: DutSetup, port: Port) -> str:
    if port.socket:
        return port.socket.kind
    return (setup.driver or "dpdk") if port.pci_address else "af_packet"


def _drivers(setup: DutSetup) -> set[str]:
    return {port_driver(setup, port) for port in setup.ports.values()}


def _uses_dpdk(setup: DutSetup) -> bool:
    return "dpdk" in _drivers(setup) or cryptodev.wanted(setup)


def _macs(setup: DutSetup) -> int:
    return sum(f.expected()["MAC addresses"] for f in setup.features if isinstance(f, Bridge | StaticBridge))


def worker_cpus(setup: DutSetup) -> list[int]:
    """VPP refuses a worker on the main thread's CPU. There the main thread forwards instead."""
    return [cpu for cpu in setup.cpus.workers if cpu != setup.cpus.main]


def threads(setup: DutSetup) -> int:
    return 1 + len(worker_cpus(setup))


def chains_buffers(setup: DutSetup) -> bool:
    return setup.frame_bytes > _ONE_BUFFER_FRAME_BYTES


def needed_plugins(setup: DutSetup) -> list[str]:
    for_ports = (_DRIVER_PLUGINS[driver] for driver in _drivers(setup) if driver in _DRIVER_PLUGINS)
    for_features = (name for feature in setup.features for name in FEATURE_PLUGINS.get(type(feature), ()))
    return sorted({*for_ports, *for_features, *[_DRIVER_PLUGINS["dpdk"]] * _uses_dpdk(setup)})


def _megabytes(size_bytes: int, step_mb: int) -> int:
    return step_mb * math.ceil(size_bytes / (step_mb << 20))


@dataclass(frozen=True)
class Memory:
    heap_mb: int
    stats_mb: int
    buffers: int  # on each NUMA node

    @classmethod
    def plan(cls, setup: DutSetup) -> "Memory":
        routes = setup.routes if setup.features else _ROUTES_BY_HAND
        # Every descriptor may hold a buffer, and a thread keeps a cache of them and a vector for each port.
        queues = len(setup.ports) * (setup.rx_queues + threads(setup)) if setup.uses_pci else 0
        queues += 2 * sum(1 for port in setup.ports.values() if port.socket and setup.hugepages)
        in_flight = (len(setup.ports) + len(setup.guest_ports)) * 256 * math.ceil(setup.frame_bytes / 2048)
        needed = queues * DESCRIPTORS + threads(setup) * (512 + in_flight)
        sessions = sum(f.sessions for f in setup.features if isinstance(f, Acl | Nat44))
        interfaces = sum(f.count for f in setup.features if isinstance(f, SubInterface | VxlanTunnel | Ipsec))
        heap_bytes = (
            routes * _HEAP_BYTES_A_ROUTE
            + _macs(setup) * _HEAP_BYTES_A_MAC
            + sum(classifier_bytes(f) for f in setup.features if isinstance(f, DestinationFilter))
            + threads(setup) * (sessions * _HEAP_BYTES_A_SESSION + interfaces * _HEAP_BYTES_AN_INTERFACE)
        )
        stats_bytes = routes * _STATS_BYTES_A_ROUTE + interfaces * _STATS_BYTES_AN_INTERFACE
        return cls(
            heap_mb=512 + 64 * threads(setup) + _megabytes(heap_bytes, 64),
            stats_mb=32 + _megabytes(stats_bytes * threads(setup), 32),
            buffers=max(16384 if setup.uses_pci else 4096, 2 * needed),
        )

    @property
    def buffers_mb(self) -> int:
        return _megabytes(self.buffers * _BUFFER_BYTES, 32) + 32  # the drivers' rings take the rest


def _plugins(setup: DutSetup) -> list[str]:
    enabled = needed_plugins(setup) + [_OLD_IAVF_PLUGIN] * ("avf" in _drivers(setup))
    lines = [f"plugin {name} {{ enable }}" for name in enabled]
    if setup.features:
        # Each test plugin would log an error for the plugin that it misses.
        return ["plugin default { disable }", "vat-name-filter none", *lines]
    # Given no devices, the dpdk plugin takes every NIC that is down.
    return lines + ["plugin dpdk_plugin.so { disable }"] * ("dpdk" not in _drivers(setup))


def _dpdk(setup: DutSetup, name: str, crypto_functions: Sequence[str]) -> list[str]:
    if not _uses_dpdk(setup):
        return []
    queues = f"num-rx-queues {setup.rx_queues} num-tx-queues {threads(setup)}"
    ports = {side: port for side, port in setup.ports.items() if port_driver(setup, port) == "dpdk"}
    return [
        f"dev default {{ {queues} num-rx-desc {DESCRIPTORS} num-tx-desc {DESCRIPTORS} }}",
        *(f"dev {p.pci_address} {{ name {side} }}" for side, p in ports.items()),
        *(f"dev {address}" for address in crypto_functions),
        f"uio-driver {setup.host.node.uio_driver}",
        f"file-prefix {name}",
        # Without these two, DPDK cannot use its vector code.
        "no-tx-checksum-offload",
        *["no-multi-seg"] * (not chains_buffers(setup)),
    ]


def _ip6(setup: DutSetup) -> list[str]:
    routes = sum(f.count for f in setup.features if isinstance(f, Routes) and f.first.version == 6)
    return [f"hash-buckets {1 << routes.bit_length()}"] if routes > 65536 else []


def _l2fib(setup: DutSetup) -> list[str]:
    macs = _macs(setup)
    return [f"num-buckets {1 << macs.bit_length()}"] if macs > _DEFAULT_MAC_BUCKETS else []


def _acl(setup: DutSetup) -> list[str]:
    sessions = sum(f.sessions for f in setup.features if isinstance(f, Acl))
    if not sessions:
        return []
    return [f"connection hash buckets {1 << sessions.bit_length()}", f"connection count max {2 * sessions}"]


def startup_conf(setup: DutSetup, folder: str, name: str, crypto_functions: Sequence[str] = ()) -> str:
    """`folder` takes the sockets and `name` marks the shared memory, so that no other VPP is disturbed."""
    memory, workers = Memory.plan(setup), worker_cpus(setup)
    page_size = "2M" if setup.hugepages else "default"
    stanzas = {
        "unix": ["nodaemon", "nosyslog", "nocolor", f"runtime-dir {folder}", f"cli-listen {folder}/cli.sock"],
        "api-segment": [f"prefix {name}"],
        "socksvr": [f"socket-name {folder}/api.sock"],
        "cpu": [f"main-core {setup.cpus.main}", *[f"corelist-workers {cpu_list(workers)}"] * bool(workers)],
        "memory": [f"main-heap-size {memory.heap_mb}M", f"main-heap-page-size {page_size}"],
        "statseg": [f"socket-name {folder}/stats.sock", f"size {memory.stats_mb}M", f"page-size {page_size}"],
        "buffers": [f"buffers-per-numa {memory.buffers}", f"page-size {page_size}"],
        "plugins": _plugins(setup),
        "dpdk": _dpdk(setup, name, crypto_functions),
        "ip6": _ip6(setup),
        "l2fib": _l2fib(setup),
        "acl-plugin": _acl(setup),
    }
    return "".join(
        f"{title} {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
        for title, lines in stanzas.items()
        if lines
    )
