"""Where a series' testbed changed: its kernel, firmware or settings."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from nodrop.agents.facts import LIST_SEPARATOR, is_steady

_LISTS = {"command line": " ", "mitigations": LIST_SEPARATOR}  # long, so only what differs is told


@dataclass(frozen=True)
class TestbedChange:
    __test__ = False  # for pytest

    build: str  # the first that was measured after it
    position: int
    node: str
    fact: str
    before: str
    after: str

    def __str__(self) -> str:
        words = f"{self.before} -> {self.after}"
        if separator := _LISTS.get(self.fact):
            old, new = self.before.split(separator), self.after.split(separator)
            parts = [f"-{part}" for part in old if part not in new]
            words = separator.join(parts + [f"+{part}" for part in new if part not in old]) or "reordered"
        return f"{self.node} {self.fact}: {words}"

    def row(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "position"}


@lru_cache(maxsize=256)
def _steady_facts(hosts: str) -> dict[tuple[str, str], str]:
    return {
        (node, name): value
        for node, facts in json.loads(hosts).items()
        for name, value in facts.items()
        if value and is_steady(name)
    }


def differences(runs: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str, str, str, str]]:
    """(run, node, fact, before, after), from each run's hosts as JSON, in the order of time.

    A fact that a run lacks has not changed: a NIC hides its firmware from the kernel while DPDK has it.
    """
    known: dict[tuple[str, str], str] = {}
    last = None
    for run, hosts in runs:
        if hosts != last:
            last, facts = hosts, _steady_facts(hosts)
            yield from (
                (run, *key, known[key], now) for key, now in facts.items() if known.get(key, now) != now
            )
            known |= facts
