"""The agent's end of the channel: one JSON request a line on stdin, one reply a line on stdout."""

from __future__ import annotations

import json
import os
import select
import signal
import sys
import traceback
from typing import Any

READY = b"nodrop-agent-ready"


class RefusalError(Exception):
    """An expected failure. The controller shows its message without a traceback."""


class CancelledError(Exception):
    """The controller no longer waits for this call."""


def check_cancelled(wait_s: float = 0.0) -> None:
    """Wait, and end the current call if the controller has moved on or is gone."""
    if select.select([0], [], [], wait_s)[0]:
        raise CancelledError


def ignore_hang_ups() -> None:
    """So that a clean-up is not cut short. Unlike SIG_IGN, a handler is not passed on to children."""
    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, lambda *_: None)


def exit_on_hang_up() -> None:
    """Let the first SIGHUP or SIGTERM unwind the stack."""

    def leave(*_: object) -> None:
        ignore_hang_ups()
        sys.exit(1)

    for number in (signal.SIGHUP, signal.SIGTERM):
        signal.signal(number, leave)


def take_stdout() -> int:
    """Keep the channel's output for replies, so that a stray print cannot corrupt them."""
    channel = os.dup(1)
    os.dup2(2, 1)
    return channel


def write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]


def _answer(service: object, request: dict[str, Any]) -> dict[str, Any]:
    try:
        return {"result": getattr(service, request["call"])(**request["args"])}
    except CancelledError:
        return {"error": "cancelled"}
    except (RefusalError, OSError) as error:
        return {"error": str(error)}
    except Exception:
        return {"error": traceback.format_exc()}


def serve(service: object) -> None:
    """Run the methods of `service` on request until the controller hangs up."""
    channel = take_stdout()
    pending = bytearray()
    try:
        write_all(channel, b"\n" + READY + b"\n")
        while True:
            chunk = os.read(0, 1 << 20)
            if not chunk:
                return
            pending += chunk
            while b"\n" in pending:
                line, _, pending = pending.partition(b"\n")
                request = json.loads(line)
                reply = {"id": request["id"], **_answer(service, request)}
                write_all(channel, json.dumps(reply).encode() + b"\n")
    except (BrokenPipeError, ConnectionResetError):
        return
