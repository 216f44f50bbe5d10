"""Helpers for tests that use a virtual lab."""

import os
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from nodrop.hosts.host import Host
from nodrop.hosts.ssh import Connection


@contextmanager
def logged_in(node):
    with ExitStack() as stack:
        connection = stack.enter_context(closing(Connection(node.name, node.login)))
        yield stack.enter_context(closing(Host(node, connection)))


def _status(pid):
    try:
        state, parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    except OSError:
        return "Z", 0
    return state, int(parent)


def alive(pids):
    return {pid for pid in pids if _status(pid)[0] != "Z"}


def descendants(root):
    parents = {int(name): _status(name)[1] for name in os.listdir("/proc") if name.isdigit()}
    found = {root}
    while more := {pid for pid, parent in parents.items() if parent in found} - found:
        found |= more
    return found - {root}


def write_suite(folder, steps, name="Mine", resources=("performance",)):
    """A user's own suite of one test."""
    lines = [
        "*** Settings ***",
        *(f"Resource    nodrop/keywords/{resource}.resource" for resource in resources),
        "Test Teardown    Tear Down The Testbed",
        "*** Test Cases ***",
        name,
        *(f"    {step}" for step in steps),
    ]
    path = Path(folder, "mine.robot")
    path.write_text("\n".join(lines) + "\n")
    return path
