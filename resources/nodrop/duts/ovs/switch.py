"""A private Open vSwitch with one bridge, programmed by OpenFlow. The system's own is not touched."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from typing import ClassVar

from nodrop.duts.base import SPARE_ROUTES, Dut, batches
from nodrop.hosts.host import CommandError
from nodrop.model.errors import DutError, InputError, LabError, unknown
from nodrop.model.features import Address, Bridge, CrossConnect, Neighbor, PortName, Routes

BRIDGE = "br0"
PORT_NUMBERS: dict[PortName, int] = {"west": 1, "east": 2}
_PACKAGE = "openvswitch-switch"
_TOOLS = ("ovs-vsctl", "ovs-ofctl", "ovs-appctl", "ovs-dpctl")
_TIMEOUT_S = 60


class Ovs(Dut):
    _enter: Sequence[str] = ()  # the words that run a command in the switch's network namespace
    _counter_commands: ClassVar[Mapping[str, Sequence[str]]] = {
        "ports": ("ovs-ofctl", "dump-ports", BRIDGE),
        "flow table": ("ovs-ofctl", "dump-aggregate", BRIDGE),
        "datapath": ("ovs-appctl", "dpctl/show", "-s"),
        "events": ("ovs-appctl", "coverage/show"),
    }

    @abstractmethod
    def _daemon(self) -> str:
        """The path of ovs-vswitchd."""

    @abstractmethod
    def _prepare(self, stack: ExitStack) -> dict[str, str]:
        """Take the ports, and return the other_config that the daemon starts with."""

    @abstractmethod
    def _add_bridge(self) -> None: ...

    def command(self, argv: Sequence[str], *, stdin: str = "", quiet: bool = False) -> str:
        """Run an OVS tool against this switch."""
        if not argv:
            raise InputError("The OVS command is empty.")
        if argv[0] not in _TOOLS:
            raise unknown("OVS tool", argv[0], _TOOLS)
        tool = self.host.program(argv[0], package=_PACKAGE)
        words = [*self._enter, tool] if argv[0] == "ovs-dpctl" else [argv[0]]
        try:
            return self.host.run(
                [*words, *argv[1:]], stdin=stdin, env=self._env, timeout_s=_TIMEOUT_S, quiet=quiet
            ).stdout
        except CommandError as error:
            self.check_alive()
            raise DutError(str(error)) from None

    def start(self, stack: ExitStack) -> None:
        host, daemon = self.host, self._daemon()
        for tool in ("ovsdb-tool", "ovsdb-server", *_TOOLS[:3]):
            host.program(tool, package=_PACKAGE)
        folder = host.make_folder(stack, "ovs")
        self._env = dict.fromkeys(
            ("OVS_RUNDIR", "OVS_DBDIR", "OVS_LOGDIR", "OVS_SYSCONFDIR", "XDG_RUNTIME_DIR"), folder
        )
        settings = self._prepare(stack)
        database, socket = f"{folder}/conf.db", f"{folder}/db.sock"
        host.run(["ovsdb-tool", "create", database])
        main = [self.setup.cpus.main]
        server = ["ovsdb-server", database, f"--remote=punix:{socket}"]
        self.process = host.spawn(stack, server, f"{folder}/ovsdb.log", env=self._env, cpus=main)
        self.await_start(lambda: host.resolve(socket))
        assignments = [f"other_config:{key}={value}" for key, value in settings.items()]
        change = ["--", "set", "Open_vSwitch", ".", *assignments] if assignments else []
        self.command(["ovs-vsctl", "--retry", "--no-wait", "init", *change])
        # ovs-appctl finds the daemon only under its usual name.
        host.run(["ln", "-s", daemon, f"{folder}/ovs-vswitchd"])
        argv = [*self._enter, f"{folder}/ovs-vswitchd", f"unix:{socket}", "--pidfile"]
        self.process = host.spawn(
            stack, argv, f"{folder}/vswitchd.log", env=self._env, cpus=self._daemon_cpus()
        )
        # The daemon prints its banner when it has applied its first configuration.
        self.await_start(lambda: "(Open vSwitch)" in self.log())
        self.version = ", ".join(host.query(daemon, "--version").strip().splitlines())
        self._add_bridge()

    def _daemon_cpus(self) -> Sequence[int]:
        return self.setup.cpus.workers

    def _create_bridge(self, datapath: str, interfaces: Mapping[PortName, Sequence[str]]) -> None:
        """`interfaces` holds the columns of each port. The flow table starts empty."""
        argv = ["ovs-vsctl", "add-br", BRIDGE]
        argv += ["--", "set", "Bridge", BRIDGE, f"datapath_type={datapath}", "fail_mode=secure"]
        for side, columns in interfaces.items():
            name = self.port_names[side]
            argv += ["--", "add-port", BRIDGE, name]
            argv += ["--", "set", "Interface", name, f"ofport_request={PORT_NUMBERS[side]}", *columns]
        self.command(argv)
        # ovs-vsctl succeeds even when the daemon could not open a port.
        query = ["ovs-vsctl", "--bare", "--columns=error", "list", "Interface", *self.port_names.values()]
        if errors := self.command(query, quiet=True).strip():
            causes = [line for line in self.log().splitlines() if "|ERR|" in line][:2]
            raise LabError(
                "\n".join([f"{self.name} on {self.host.name} cannot open its ports: {errors}", *causes])
            )

    def _add_flows(self, flows: Iterable[str]) -> None:
        for batch in batches(flows):
            # A bundle is one transaction, where plain add-flows waits for each rule.
            self.command(["ovs-ofctl", "--bundle", "add-flows", BRIDGE, "-"], stdin=batch)

    def _cross_connect(self, feature: CrossConnect) -> None:
        one, other = (PORT_NUMBERS[side] for side in feature.ports)
        self._add_flows([f"in_port={one},actions=output:{other}", f"in_port={other},actions=output:{one}"])

    def _bridge(self, feature: Bridge) -> None:
        size = max(8192, 2 * feature.macs)
        self.command(["ovs-vsctl", "set", "Bridge", BRIDGE, f"other_config:mac-table-size={size}"])
        self._add_flows(["actions=NORMAL"])

    def _address(self, feature: Address) -> None:
        """Like a router, take only frames that are sent to the port's own MAC address."""
        match = f"in_port={PORT_NUMBERS[feature.port]},dl_dst={self.setup.ports[feature.port].mac}"
        self._add_flows([f"{match},{'ip' if feature.address.version == 4 else 'ipv6'},actions=goto_table:1"])

    def _neighbor(self, feature: Neighbor) -> None:
        """Nothing to store: each route carries its neighbour's MAC address."""

    def _routes(self, feature: Routes) -> None:
        via = feature.via
        field = "ip,nw_dst" if feature.first.version == 4 else "ipv6,ipv6_dst"
        rewrite = f"mod_dl_src:{self.setup.ports[via.port].mac},mod_dl_dst:{via.mac}"
        actions = f"dec_ttl,{rewrite},output:{PORT_NUMBERS[via.port]}"
        rule = f"table=1,priority={feature.first.prefixlen},{field}"
        self._add_flows(f"{rule}={prefix},actions={actions}" for prefix in feature.prefixes())

    translators: ClassVar = {
        CrossConnect: _cross_connect,
        Bridge: _bridge,
        Address: _address,
        Neighbor: _neighbor,
        Routes: _routes,
    }

    def reconfigure(self) -> None:
        # Not an internal port: a learning bridge would flood to it, and it would be a device on the host.
        port = ["--", "set", "Interface", "spare", "type=patch", "options:peer=nowhere", "ofport_request=99"]
        self.command(["ovs-vsctl", "add-port", BRIDGE, "spare", *port])
        self._add_flows(f"cookie=99,table=1,ip,nw_dst={prefix},actions=output:99" for prefix in SPARE_ROUTES)
        self.command(["ovs-ofctl", "del-flows", BRIDGE, "cookie=99/-1"])
        self.command(["ovs-vsctl", "del-port", BRIDGE, "spare"])

    def counters(self) -> dict[str, str]:
        return {title: self.command(argv, quiet=True) for title, argv in self._counter_commands.items()}
