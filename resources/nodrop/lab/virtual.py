"""Starts the lab that a virtual topology describes, and gives the topology of the running lab."""

import json
import math
import os
import select
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from nodrop.lab import supervisor
from nodrop.model.errors import InputError, LabError
from nodrop.model.topology import Login, Node, Port, Secret, Topology
from nodrop.topology import cables

# The policer lets this much of a second's frames through at once, to forgive a short stall of the
# generator. A trial of T seconds may therefore pass BURST_S / T more than the limit.
BURST_S = 0.025
_CABLE_LIMITS_PPS = (200, 10_000_000)
_START_TIMEOUT_S = 30.0
_PACKAGES = {
    "unshare": "util-linux",
    "nsenter": "util-linux",
    "mount": "mount",
    "ip": "iproute2",
    "sshd": "openssh-server",
    "nft": "nftables",
}
_NAMESPACE_ADVICE = """\
It needs user namespaces, which this machine forbids or restricts. To allow them:
  Ubuntu 23.10 and later:  sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
  Debian:                  sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000
  In a container:          start it with --privileged"""


def check_cable_limit(limit_pps: float) -> None:
    low, high = _CABLE_LIMITS_PPS
    if not low <= limit_pps <= high:
        raise InputError(
            f"The cable limit must be from {low} to {high:,} frames a second, not {limit_pps:g}."
        )


def _search_path() -> str:
    return f"{os.environ.get('PATH', os.defpath)}:/usr/local/sbin:/usr/sbin:/sbin"


def _cache() -> str:
    return os.path.abspath(Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "nodrop"))


def _program(name: str) -> str:
    if path := shutil.which(name, path=_search_path()):
        return os.path.abspath(path)
    raise LabError(
        f"The virtual lab needs the program '{name}', which is missing. "
        f"Install the package {_PACKAGES[name]}, or run ./bootstrap.sh install."
    )


def _key_pair() -> tuple[str, str]:
    key = Ed25519PrivateKey.generate()
    private = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.OpenSSH, serialization.NoEncryption()
    )
    public = key.public_key().public_bytes(serialization.Encoding.OpenSSH, serialization.PublicFormat.OpenSSH)
    return private.decode(), public.decode()


def share_cpus(available: list[int], duts: int) -> list[tuple[int, ...]]:
    """CPUs for the generator, then for each DUT. DUTs share theirs when there are too few."""
    for_generator = max(1, min(3, len(available) // 4))
    rest = available[for_generator:] or available
    each = len(rest) // duts
    shares = [rest[index * each : (index + 1) * each] or rest for index in range(duts)]
    return [tuple(available[:for_generator]), *map(tuple, shares)]


def _equip(node: Node, index: int, login: Login, cpus: tuple[int, ...]) -> Node:
    ports = tuple(
        replace(port, mac=port.mac or f"02:6e:64:00:{index:02x}:{number:02x}")
        for number, port in enumerate(node.ports, 1)
    )
    programs = {"python3": sys.executable, **node.programs}
    if prefix := os.environ.get("NODROP_VPP_PREFIX"):
        programs.setdefault("vpp", os.path.abspath(Path(prefix, "bin", "vpp")))
    trex = node.trex
    if node.type == "TG" and not trex.dir and (folder := os.environ.get("NODROP_TREX_DIR")):
        trex = replace(trex, dir=os.path.abspath(folder))
    return replace(node, login=login, ports=ports, cpus=node.cpus or cpus, programs=programs, trex=trex)


def _cable_end(topology: Topology, port: Port) -> dict[str, Any]:
    policer = None
    if topology.cable_limit_pps and port.node == topology.generator.name:
        rate = round(topology.cable_limit_pps / 2)
        policer = (rate, max(5, math.ceil(rate * BURST_S)))
    return {"node": port.node, "interface": port.interface, "mac": port.mac, "policer": policer}


class VirtualLab:
    """Lives until `close`, or until this process dies, unless `detach` lets it go."""

    def __init__(self, topology: Topology, cable_limit_pps: float | None = None) -> None:
        limit_pps = topology.cable_limit_pps if cable_limit_pps is None else cable_limit_pps
        if limit_pps is not None:
            check_cable_limit(limit_pps)
        paths = {name: _program(name) for name in _PACKAGES if name != "nft" or limit_pps}
        (user_key, authorized_key), (host_key, host_public) = _key_pair(), _key_pair()
        nodes = (topology.generator, *topology.duts)
        shares = share_cpus(sorted(os.sched_getaffinity(0)), len(topology.duts))
        with ExitStack() as stack:
            listeners = {
                node.name: stack.enter_context(socket.create_server(("127.0.0.1", 0))) for node in nodes
            }
            login = Login("127.0.0.1", None, supervisor.USER, priv_key=Secret(user_key), host_key=host_public)
            equipped = (
                _equip(
                    node, index, replace(login, port=listeners[node.name].getsockname()[1], sudo=False), cpus
                )
                for index, (node, cpus) in enumerate(zip(nodes, shares, strict=True))
            )
            self.topology = replace(topology, nodes=tuple(equipped), cable_limit_pps=limit_pps)
            spec = {
                "sshd": paths["sshd"],
                "host_key": host_key,
                "authorized_key": authorized_key,
                "listeners": {name: listener.fileno() for name, listener in listeners.items()},
                "cables": [
                    [_cable_end(self.topology, end) for end in ends] for ends in cables(self.topology)
                ],
            }
            self._launch(paths["unshare"], spec)

    def _launch(self, unshare: str, spec: dict[str, Any]) -> None:
        # sshd fails as a mapped root, so the lab's user is an ordinary one that keeps its capabilities.
        identity = [f"--map-user={supervisor.USER_ID}", f"--map-group={supervisor.USER_ID}", "--keep-caps"]
        namespaces = ["--user", "--net", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._process = subprocess.Popen(
            [unshare, *namespaces, *identity, sys.executable, "-I", "-S", "-B", supervisor.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            bufsize=0,
            pass_fds=list(spec["listeners"].values()),
            cwd="/",
            env={"PATH": _search_path(), "LC_ALL": "C.UTF-8", "NODROP_CACHE": _cache()},
            start_new_session=True,  # so that Ctrl-C leaves the lab up for the clean-up
        )
        assert self._process.stdin
        assert self._process.stdout
        try:
            with suppress(BrokenPipeError):
                self._process.stdin.write(json.dumps(spec).encode() + b"\n")
            if not select.select([self._process.stdout], [], [], _START_TIMEOUT_S)[0]:
                raise LabError(f"The virtual lab did not start in {_START_TIMEOUT_S:g} s.")
            said = self._process.stdout.readline().decode(errors="replace").strip()
            if said != supervisor.READY:
                forbidden = any(word in said.lower() for word in ("unshare", "not permitted", "denied"))
                raise LabError(
                    f"The virtual lab did not start: {said}" + f"\n{_NAMESPACE_ADVICE}" * forbidden
                )
        except BaseException:
            self.close()
            raise

    @property
    def pid(self) -> int:
        return self._process.pid

    def _hang_up(self) -> None:
        for pipe in (self._process.stdin, self._process.stdout):
            if pipe:
                pipe.close()

    def detach(self) -> None:
        """Let the lab outlive this process. Ending the process group `pid` removes it."""
        assert self._process.stdin
        self._process.stdin.write(b"stay\n")
        self._hang_up()

    def close(self) -> None:
        self._hang_up()
        try:
            self._process.wait(5)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
