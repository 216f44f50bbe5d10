"""Many network namespaces, and programs in them.

The namespaces have no names and the programs die with this agent, so nothing of either can outlive a run.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import resource
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from .rpc import RefusalError, check_cancelled, serve

_CLONE_NEWNET = 0x40000000
_PR_SET_PDEATHSIG = 1
_OWN = "/proc/thread-self"
_CLOSED_PORT = 9
_LIBC = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, doing: str) -> None:
    if result:
        raise RefusalError(f"cannot {doing}: {os.strerror(ctypes.get_errno())}")


class _Program:
    def __init__(self, argv: list[str], stdin: str = "") -> None:
        self._output = tempfile.TemporaryFile()  # noqa: SIM115  # closed by `end`
        self.child = subprocess.Popen(
            argv,
            stdin=subprocess.PIPE,
            stdout=self._output,
            stderr=self._output,
            start_new_session=True,
            preexec_fn=lambda: _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL),
        )
        assert self.child.stdin
        with contextlib.suppress(BrokenPipeError), self.child.stdin:
            self.child.stdin.write(stdin.encode())

    def report(self) -> dict[str, Any]:
        output = os.pread(self._output.fileno(), 8000, 0).decode(errors="replace")
        return {"status": self.child.poll(), "output": output}

    def end(self) -> None:
        self.child.kill()
        self.child.wait()
        self._output.close()


class _Client(_Program):
    """Held until SIGCONT, so that the first of many does not have the CPUs to itself."""

    def __init__(self, argv: list[str], stdin: str) -> None:
        self._counters = os.open(f"{_OWN}/net/snmp", os.O_RDONLY)
        self._before = self._opened()
        self.start_s = [0.0, 0.0]
        self.end_s = 0.0
        super().__init__(argv, stdin)
        self.child.send_signal(signal.SIGSTOP)

    def _opened(self) -> int:
        lines = os.pread(self._counters, 1 << 16, 0).splitlines()
        names, values = (line.split() for line in lines if line.startswith(b"Tcp:"))
        return int(values[names.index(b"ActiveOpens")])

    def has_started(self, origin: float) -> bool:
        """The first connection of netperf is for control, and that of wrk tries the address."""
        asked_s = time.monotonic() - origin
        started = self._opened() >= self._before + 2
        self.start_s = [self.start_s[0] if started else asked_s, time.monotonic() - origin]
        return started or self.child.poll() is not None

    def has_ended(self, origin: float) -> bool:
        ended = self.child.poll() is not None
        self.end_s = time.monotonic() - origin
        return ended

    def end(self) -> None:
        super().end()
        os.close(self._counters)


class Endpoints:
    def __init__(self) -> None:
        self._home = os.open(f"{_OWN}/ns/net", os.O_RDONLY)
        self._spaces: list[int] = []
        self._servers: dict[int, _Program] = {}

    @contextlib.contextmanager
    def _inside(self, index: int) -> Iterator[None]:
        _checked(_LIBC.setns(self._spaces[index], _CLONE_NEWNET), "enter a network namespace")
        try:
            yield
        finally:
            _LIBC.setns(self._home, _CLONE_NEWNET)

    def make(self, count: int, settings: dict[str, str]) -> list[str]:
        """Returns a path for each namespace. A setting that this kernel lacks is left out."""
        try:
            for _ in range(count):
                _checked(_LIBC.unshare(_CLONE_NEWNET), "make a network namespace")
                self._spaces.append(os.open(f"{_OWN}/ns/net", os.O_RDONLY))
                for name, value in settings.items():
                    with contextlib.suppress(FileNotFoundError):
                        Path("/proc/sys", *name.split(".")).write_text(value)
        finally:
            _LIBC.setns(self._home, _CLONE_NEWNET)
        return [f"/proc/{os.getpid()}/fd/{descriptor}" for descriptor in self._spaces]

    def run(self, jobs: list[tuple[int, list[str], str]], limit_s: float) -> list[dict[str, Any]]:
        """Run programs together, each in its namespace with its input. The status is None after the limit.

        `start_s` bounds the time at which a program's transactions began, and `end_s` its end from above.
        """
        programs: list[_Client] = []
        with contextlib.ExitStack() as stack:
            for index, argv, stdin in jobs:
                with self._inside(index):
                    programs.append(_Client(argv, stdin))
                stack.callback(programs[-1].end)
            began = time.monotonic()
            for program in programs:
                program.child.send_signal(signal.SIGCONT)
            starting = running = programs
            while running and time.monotonic() - began < limit_s:
                check_cancelled(0.005 if starting else 0.05)
                starting = [program for program in starting if not program.has_started(began)]
                running = [program for program in running if not program.has_ended(began)]
            return [{**each.report(), "start_s": each.start_s, "end_s": each.end_s} for each in programs]

    def serve(self, index: int, argv: list[str]) -> None:
        with self._inside(index):
            self._servers[index] = _Program(argv)

    def ended_servers(self) -> list[dict[str, Any]]:
        servers = self._servers.items()
        return [{"index": index, **each.report()} for index, each in servers if each.child.poll() is not None]

    def listening(self, index: int, port: int) -> bool:
        with self._inside(index), open(f"{_OWN}/net/tcp") as table:
            return any(f":{port:04X} 00000000:0000 0A" in line for line in table)

    def reaches(self, index: int, address: str, limit_s: float) -> bool:
        """A connection to a closed port is refused by the far end, which proves both directions."""
        with self._inside(index), socket.socket() as probe:
            probe.settimeout(limit_s)
            return probe.connect_ex((address, _CLOSED_PORT)) == errno.ECONNREFUSED

    def close(self) -> None:
        for server in self._servers.values():
            server.child.kill()
        while self._servers:
            self._servers.popitem()[1].end()
        while self._spaces:
            os.close(self._spaces.pop())


def main() -> None:
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 1 << 16), most))
    endpoints = Endpoints()
    try:
        serve(endpoints)
    finally:
        endpoints.close()
