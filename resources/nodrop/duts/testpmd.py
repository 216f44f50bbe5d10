"""DPDK's testpmd, forwarding between two ports without touching the frames."""

import re
import secrets
from contextlib import ExitStack
from typing import ClassVar

from nodrop.duts.base import Dut
from nodrop.duts.dpdk_ports import DpdkPorts, dpdk_version
from nodrop.hosts.host import wait_for
from nodrop.model.errors import DutError
from nodrop.model.features import CrossConnect, Feature, Patch, PortName

_PROMPT = "testpmd> "
_DESCRIPTORS = 1024
_HEADROOM_BYTES = 128
_ANSWER_TIMEOUT_S = 30.0


class Testpmd(Dut):
    name = "testpmd"

    def start(self, stack: ExitStack) -> None:
        host, setup = self.host, self.setup
        program = host.program("dpdk-testpmd", package="dpdk-dev")
        queues = max(port.socket.queues if port.socket else setup.rx_queues for port in setup.ports.values())
        buffers = 4096 + 2 * _DESCRIPTORS * queues * len(setup.ports)
        buffer_bytes = max(2048, -(-setup.frame_bytes // 1024) * 1024) + _HEADROOM_BYTES
        memory_mb = 64 + 2 * buffers * buffer_bytes // 2**20
        ports = DpdkPorts(setup, stack, max(memory_mb, 512), memory_mb)
        self.driver = ports.driver
        self.port_names = {side: str(number) for side, number in ports.port_ids.items()}
        descriptors = min(
            port.socket.queue_size if port.socket else _DESCRIPTORS for port in setup.ports.values()
        )
        options = [
            *("--interactive", "--auto-start", "--forward-mode=io", "--burst=64"),
            *(f"--nb-cores={len(setup.cpus.workers)}", f"--rxq={ports.queues}", f"--txq={ports.queues}"),
            *(f"--rxd={descriptors}", f"--txd={descriptors}", "--disable-link-check"),
            *(f"--total-num-mbufs={buffers}", f"--mbuf-size={buffer_bytes}"),
            f"--socket-num={setup.cpus.numa_node}" if setup.hugepages else "--no-mlockall",
            # memif chains its buffers for a frame of any length, but refuses to be told so.
            *([f"--max-pkt-len={setup.frame_bytes}"] if setup.mtu > 1500 and ports.driver != "memif" else []),
        ]
        folder = host.make_folder(stack, "testpmd")
        eal = ports.command_line([setup.cpus.main, *setup.cpus.workers])
        argv = ["stdbuf", "-o0", program, "-v", *eal, "--", *options]
        self.process = host.spawn(stack, argv, f"{folder}/log", env={"XDG_RUNTIME_DIR": folder})
        self.await_start(lambda: _PROMPT in self.log())
        self.version = dpdk_version(self.log())

    def _forward(self, feature: Feature) -> None:
        """It forwards from its start."""

    translators: ClassVar = {Patch: _forward, CrossConnect: _forward}

    def _ask(self, line: str) -> str:
        assert self.process
        self.host.note(f"{_PROMPT}{line}")
        typed = f"{line} #{secrets.token_hex(3)}"  # or an earlier answer could pass for this one's
        self.process.type_line(typed)

        def answer() -> str | None:
            self.check_process()
            _, echoed, after = self.log().rpartition(typed)
            text, prompt, _ = after.partition(_PROMPT)
            return text if echoed and prompt else None

        if not (text := wait_for(answer, _ANSWER_TIMEOUT_S)):
            raise DutError(f"testpmd on {self.host.name} did not answer '{line}'.")
        return text

    def reconfigure(self) -> None:
        """It has no routes, so only the port comes and goes."""
        number = len(self.port_names)
        if f"Port {number} is attached" not in (said := self._ask("port attach net_null0")):
            raise DutError(f"testpmd on {self.host.name} did not attach a port: {said}")
        self._ask(f"port detach {number}")

    def sent_counters(self) -> dict[PortName, tuple[int, int]]:
        pattern = r"statistics for port (\d+).*?TX-packets: *(\d+).*?TX-bytes: *(\d+)"
        found = re.findall(pattern, self._ask("show port stats all"), re.S)
        by_number = {number: (int(frames), int(octets)) for number, frames, octets in found}
        return {side: by_number[number] for side, number in self.port_names.items()}

    def counters(self) -> dict[str, str]:
        return {"ports": self._ask("show port stats all"), "forwarding": self._ask("show fwd stats all")}
