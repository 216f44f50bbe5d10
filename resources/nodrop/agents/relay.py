"""Joins the channel to a Unix socket, which paramiko cannot forward."""

from __future__ import annotations

import contextlib
import os
import socket
import threading

from .rpc import READY, take_stdout, write_all


def main(path: str) -> None:
    channel = take_stdout()
    peer = socket.socket(socket.AF_UNIX)
    try:
        peer.connect(path)
    except OSError as error:
        raise SystemExit(f"{path}: {error.strerror}") from None
    write_all(channel, b"\n" + READY + b"\n")

    def upstream() -> None:
        with contextlib.suppress(OSError):
            for chunk in iter(lambda: os.read(0, 1 << 16), b""):
                peer.sendall(chunk)
            peer.shutdown(socket.SHUT_RDWR)

    # A thread for each direction, so that neither side can block the other.
    threading.Thread(target=upstream, daemon=True).start()
    with contextlib.suppress(OSError):
        for chunk in iter(lambda: peer.recv(1 << 16), b""):
            write_all(channel, chunk)
