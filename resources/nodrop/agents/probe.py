"""Finds cables: each port broadcasts its own label, and notes the labels that it hears."""

from __future__ import annotations

import socket
from contextlib import suppress

from .rpc import serve

_ETHERTYPE = 0x88B5  # IEEE 802 keeps it for local experiments
_MOST_FRAMES = 1000


class Probe:
    def __init__(self, token: str) -> None:
        self._token = token.encode()  # tells these probes from those of another discovery
        self._ports: dict[str, socket.socket] = {}

    def listen(self, interfaces: dict[str, str]) -> None:
        """`interfaces` are by label."""
        for label, interface in interfaces.items():
            port = self._ports[label] = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
            port.bind((interface, _ETHERTYPE))
            port.setblocking(False)

    def send(self) -> None:
        for label, port in self._ports.items():
            header = b"\xff" * 6 + port.getsockname()[4] + _ETHERTYPE.to_bytes(2, "big")
            with suppress(OSError):  # the link is not up yet
                port.send((header + self._token + label.encode() + b"\0").ljust(60, b"\0"))

    def heard(self) -> list[list[str]]:
        """[sender, receiver] for each probe that came since the last call."""
        found = []
        for label, port in self._ports.items():
            with suppress(OSError):
                for _ in range(_MOST_FRAMES):
                    payload = port.recv(2048)[14:]
                    if payload.startswith(self._token):
                        sender = payload[len(self._token) :].partition(b"\0")[0]
                        found.append([sender.decode(errors="replace"), label])
        return found


def main(token: str) -> None:
    serve(Probe(token))
