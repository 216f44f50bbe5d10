"""The plainest guest: processes in a network namespace of their own."""

from contextlib import ExitStack

from nodrop.guests.base import Guest
from nodrop.hosts.cpus import cpu_list
from nodrop.hosts.host import wait_for
from nodrop.hosts.nested import enter
from nodrop.model.errors import LabError
from nodrop.model.topology import Port

_START_TIMEOUT_S = 10.0


class ProcessGuest(Guest):
    runtime = "process"
    link_kinds = ("vhost", "memif")

    def start(self, stack: ExitStack) -> None:
        host, setup = self.host, self.setup
        home = f"{setup.folder}/{setup.name}"
        self.process = holder = host.spawn(stack, ["unshare", "--net", "cat"], f"{home}.log")
        if not wait_for(lambda: host.read(f"/proc/{holder.pid}/comm") == "cat\n", _START_TIMEOUT_S):
            raise LabError(f"{host.name}: no namespace could be made for {setup.name}: {self.console()}")
        self.cpus = setup.cpus
        prefix = [
            *(host.program("nsenter"), f"--target={holder.pid}", "--net"),
            *(host.program("taskset"), "--cpu-list", cpu_list({self.cpus.main, *self.cpus.workers})),
            *("env", f"NODROP_STATE={home}"),
        ]
        self.inside = enter(stack, host, setup.name, prefix)
        self.ports = {
            name: Port(self.inside.name, name, mac=link.mac, socket=link)
            for name, link in setup.links.items()
        }
