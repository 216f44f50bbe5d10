"""What Docker and LXC share: the image made from the host, and namespaces that stand in for root."""

import re
import secrets
from abc import ABC
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath

from nodrop.guests.base import GuestSetup, HostKernelGuest
from nodrop.hosts.host import Host

# Each forwarder's program, and its package.
_FORWARDERS = {"testpmd": ("dpdk-testpmd", "dpdk-dev"), "vpp": ("vpp", "vpp")}
_SYSTEM = ("/usr", "/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release")
_OFTEN_LINKS = ("/bin", "/sbin", "/lib", "/lib64")

# An engine that finds the cgroups read-only does without them. One that it made would outlive a kill -9.
_SHUT_CGROUPS = """\
for m in /sys/fs/cgroup /sys/fs/cgroup/*; do
    if [ -w "$m" ] && mountpoint -q "$m"; then mount -n -o remount,bind,ro "$m" || exit; fi
done; exec "$@"
"""
# Runs the rest of its arguments as the root and first process of new namespaces, which end with it.
SANDBOX = (
    *("unshare", "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"),
    *("sh", "-c", _SHUT_CGROUPS, "sh"),
)


def in_user_namespace(host: Host) -> bool:
    """True in the virtual lab, whose user is root over the lab alone."""
    return "4294967295" not in (host.read("/proc/self/uid_map") or "4294967295")


@dataclass(frozen=True)
class HostImage:
    """A bare root folder in which the host's programs are mounted, so it is never out of date."""

    links: Mapping[str, str]
    mounts: tuple[str, ...]  # read-only, at the same paths
    programs: Mapping[str, str]

    @classmethod
    def plan(cls, host: Host, program: str) -> "HostImage":
        programs = {"python3": host.program("python3")}
        if program in _FORWARDERS:
            name, package = _FORWARDERS[program]
            programs[name] = host.program(name, package=package)
        programs = {name: host.resolve(path) or path for name, path in programs.items()}
        libraries = host.run(["ldd", *programs.values()], check=False, quiet=True).stdout
        # A program in PREFIX/bin finds its plugins and data elsewhere in PREFIX.
        folders = {PurePosixPath(path).parent for path in programs.values()}
        wanted = {folder.parent if len(folder.parts) > 2 else folder for folder in folders}
        wanted |= {PurePosixPath(path).parent for path in re.findall(r"=> (/.+) \(0x", libraries)}
        found = {path: target for path in (*_SYSTEM, *_OFTEN_LINKS) if (target := host.resolve(path))}
        links = {path: found[path] for path in _OFTEN_LINKS if found.get(path, path) != path}
        wanted |= set(map(PurePosixPath, found))
        mounts = (path for path in wanted if not wanted & set(path.parents) and str(path) not in links)
        return cls(links, tuple(sorted(map(str, mounts))), programs)

    def unpack(self, host: Host, root: str) -> None:
        host.run(["mkdir", "-p", *(f"{root}/{name}" for name in ("dev", "etc", "proc", "sys", "tmp", "var"))])
        for path, target in {**self.links, "/var/run": "/run"}.items():
            host.run(["ln", "-s", target.lstrip("/") if path in self.links else "../run", root + path])
        host.write_bytes(f"{root}/etc/passwd", b"root:x:0:0::/:/bin/sh\n")
        host.write_bytes(f"{root}/etc/group", b"root:x:0:\n")


class Container(HostKernelGuest, ABC):
    def __init__(self, setup: GuestSetup) -> None:
        super().__init__(setup)
        self.name = f"nodrop-{setup.name}-{secrets.token_hex(4)}"  # no other container is ever touched

    def _mounts(self, image: HostImage | None) -> dict[str, bool]:
        """The host's paths that the container sees, and whether it may write there."""
        self.facts["image"] = self.setup.image or "the host's programs"
        self._programs = image.programs if image else {}
        hugepages = ["/dev/hugepages"] if self.setup.hugepages and self.host.resolve("/dev/hugepages") else []
        return {
            **dict.fromkeys(image.mounts if image else (), False),
            **dict.fromkeys([self.setup.folder, *hugepages], True),
        }
