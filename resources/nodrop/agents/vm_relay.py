"""Runs a command in a virtual machine, as ssh would. It is given to Python whole, so it imports no agent.

A session is two virtio-serial ports. A socket carries the command's input and output. A pair of pipes
takes the command line in, and brings its errors and its exit status out.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import select
import shlex
import socket
import sys
import threading
import time

SESSIONS = 8
STATUS = "nodrop-exit-status:"
_SESSION_WAIT_S = 5.0  # one whose command is just ending is free soon
_LAST_OUTPUT_WAIT_S = 0.05


def _take_session(folder: str) -> str:
    deadline = time.monotonic() + _SESSION_WAIT_S
    while time.monotonic() < deadline:
        for path in (f"{folder}/{number}" for number in range(SESSIONS)):
            lock = os.open(f"{path}.lock", os.O_CREAT | os.O_RDWR)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return path
            except BlockingIOError:
                os.close(lock)
        time.sleep(0.05)
    raise SystemExit(f"a virtual machine runs no more than {SESSIONS} agents at once")


def _upstream(peer: socket.socket) -> None:
    with contextlib.suppress(OSError):
        for chunk in iter(lambda: os.read(0, 1 << 16), b""):
            peer.sendall(chunk)
        peer.shutdown(socket.SHUT_RDWR)


def _downstream(peer: socket.socket, ended: threading.Event) -> None:
    """The guest cannot close a port, so silence after the exit status marks the end."""
    with contextlib.suppress(OSError):
        while True:
            if not select.select([peer], [], [], _LAST_OUTPUT_WAIT_S if ended.is_set() else 0.5)[0]:
                if ended.is_set():
                    return
                continue
            chunk = memoryview(peer.recv(1 << 16))
            if not chunk:
                return
            while chunk:
                chunk = chunk[os.write(1, chunk) :]


def _await_status(errors: int) -> int:
    os.set_blocking(errors, True)
    with open(errors, "rb") as lines:
        for line in lines:
            said, found, status = line.partition(STATUS.encode())
            with contextlib.suppress(OSError):
                os.write(2, said)
            if found:
                return int(status)
    return 255  # the machine is gone


def main(folder: str, *argv: str) -> int:
    peer = socket.socket(socket.AF_UNIX)
    try:
        path = _take_session(folder)
        peer.connect(f"{path}.sock")
        errors = os.open(f"{path}.out", os.O_RDONLY | os.O_NONBLOCK)
        with open(os.open(f"{path}.in", os.O_RDWR), "wb") as commands:
            commands.write(os.fsencode(shlex.join(argv).replace("\n", "'\"$NEWLINE\"'") + "\n"))
    except OSError as error:
        raise SystemExit(f"the virtual machine does not answer: {error.strerror}") from None
    ended = threading.Event()
    threading.Thread(target=_upstream, args=(peer,), daemon=True).start()
    output = threading.Thread(target=_downstream, args=(peer, ended))
    output.start()
    # The session stays locked until its command has ended, even after the caller has left.
    status = _await_status(errors)
    ended.set()
    output.join()
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
