"""The fake server, with what discovery and the doctor read: sysfs, stacked interfaces, routes and a login."""

import json
import re

from nodrop.hosts.host import Host
from nodrop.model.topology import Login, Node, Port
from tests.support.fake_host import PCI, FakeShell

CPU = "/sys/devices/system/cpu"
# enp0 carries the login, and the others are on NUMA node 1.
ADDRESSES = ("0000:01:00.0", "0000:86:00.0", "0000:86:00.1", "0000:87:00.0")


def link(name, kind=None, *addresses, **fields):
    info = [{"local": a, "scope": "link" if a.startswith("fe80") else "global"} for a in addresses]
    shown = {
        "ifname": name,
        "link_type": "ether",
        "flags": ["UP", "LOWER_UP"],
        "mtu": 1500,
        "addr_info": info,
    }
    return (
        shown
        | {"address": "02:00:00:00:00:00"}
        | ({"linkinfo": {"info_kind": kind}} if kind else {})
        | fields
    )


class Shell(FakeShell):
    def __init__(self, node):
        super().__init__(node, 8, 2)
        self.links = {"enp0": link("enp0", None, "192.0.2.2")}  # replace or add to the plain ports
        self.symlinks = {}
        self.statuses = {}  # the start of a command line -> its exit status
        self.written = []
        self.answers |= {"readlink": node.name, "modprobe --resolve-alias": "i40e\n"}
        self.files |= {
            "/proc/4000/stat": "4000 (python3) S 3999",
            "/proc/self/status": "CapEff:\t1ffffffffff\n",
        }
        self.log_in("192.0.2.2")
        for at, address in enumerate(ADDRESSES):
            sysfs = {"class": "0x020000", "vendor": "0x8086", "device": "0x1572", "modalias": "pci:v8086"}
            self.files |= {f"{PCI}/devices/{address}/{name}": f"{text}\n" for name, text in sysfs.items()}
            self.files[f"/sys/class/net/enp{at}/speed"] = "10000\n"

    def log_in(self, address):
        """As through sudo, whose parent alone has the variable."""
        self.files["/proc/3999/environ"] = f"HOME=/\0SSH_CONNECTION=192.0.2.1 50000 {address} 22\0"

    def run(self, argv, **_):
        plain = {name: link(name, address=self._ports[a].mac) for a, name in self.netdevs().items()}
        shown = json.dumps(list((plain | self.links).values()))
        self.answers |= dict.fromkeys(("ip -json address show", "ip -json -details address show"), shown)
        reply = super().run(argv)
        line = " ".join(self.commands[-1])
        return reply | {
            "status": next((n for start, n in self.statuses.items() if line.startswith(start)), 0)
        }

    def glob(self, pattern):
        depth = pattern.count("/")
        return [path for path in super().glob(pattern) if path.count("/") == depth]

    def resolve(self, path):
        if path in self.symlinks or re.search("/(physfn|iommu_group)$", path):
            return self.symlinks.get(path)
        return super().resolve(path)

    def _store(self, path, text):
        self.written.append((path, text))
        super()._store(path, text)


class Wires:
    """Stands for the probe agents of all servers. `reach` has pairs of "NODE interface", one way."""

    def __init__(self, reach):
        self.reach = reach
        self.labels = {}

    def agent(self, node):
        wires = self

        class Agent:
            def call(self, method, interfaces=None):
                if method == "listen":
                    wires.labels |= {f"{node} {name}": label for label, name in interfaces.items()}
                heard = [pair for pair in wires.reach if wires.labels.keys() >= set(pair)]
                return [[wires.labels[a], wires.labels[b]] for a, b in heard if b.startswith(f"{node} ")]

            def close(self):
                pass

        return Agent()


class Server(Host):
    """Its node has the second and third device as test ports."""

    def __init__(self, name="DUT1", wires=None, **fields):
        kind, number = ("TG", 0) if name == "TG" else ("DUT", 1)
        ports = tuple(
            Port(
                name,
                f"port{n}",
                f"link{n}",
                address,
                None,
                f"3c:fd:fe:00:0{number}:0{n}",
                "i40e",
                "Intel-X710",
            )
            for n, address in enumerate(ADDRESSES)
        )
        login = Login(f"{name.lower()}.invalid")
        self.fake, self.wires = Shell(Node(name, kind, login, ports)), wires
        super().__init__(Node(name, kind, login, ports[1:3], **fields), connection=None)

    def agent(self, module, *args):
        return self.fake if module == "shell" else self.wires.agent(self.name)
