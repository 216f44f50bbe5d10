"""VPP's own account of its graph nodes, errors and interfaces."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from nodrop.duts.vpp.api import Api

Counts = dict[str, Counter[str]]  # a node or an interface -> a counter's name -> its value

_TEXTS = {
    "interfaces": "show interface",
    "errors": "show errors",
    "hardware": "show hardware-interfaces",
    "queues": "show interface rx-placement",
    "buffers": "show buffers",
}
_THREAD = re.compile(r"Thread \d+ (\S+)")
# VPP cuts a name to 30 columns and a state to 12. The third number counts suspensions.
_NODE = re.compile(
    r"(?P<name>\S.{29})(?P<state>.{12}) +(?P<calls>\d+) +(?P<vectors>\d+) +\d+ +(?P<cycles>\S+) +\S+ *"
)
_ERROR = re.compile(r"^ *(\d+) *(\S+) +(.*?) *(?:error|warn|info|unknown) *$", re.MULTILINE)
_INTERFACE = re.compile(r"(?:(\S+) +\d+ +(?:up|down) +[\d/]+)? *(?:([a-z][\w -]*?) +(\d+))? *")


def parse_runtime(text: str) -> list[dict[str, Any]]:
    """For each thread, the nodes that handled packets. A VPP without workers does not name its thread."""
    threads: dict[str, list[dict[str, Any]]] = {"vpp_main": []}
    nodes = threads["vpp_main"]
    for line in text.splitlines():
        if thread := _THREAD.match(line):
            nodes = threads.setdefault(thread[1], [])
        elif (row := _NODE.fullmatch(line)) and (vectors := int(row["vectors"])):
            calls = int(row["calls"])
            nodes.append(
                {
                    "name": row["name"].strip(),
                    "state": row["state"].split()[0],
                    "calls": calls,
                    "vectors": vectors,
                    "vectors_per_call": round(vectors / max(calls, 1), 2),
                    "cycles_per_packet": float(row["cycles"]),
                }
            )
    return [{"name": name, "nodes": nodes} for name, nodes in threads.items()]


def parse_errors(text: str) -> Counts:
    """Summed over the threads."""
    counts: Counts = {}
    for count, node, reason in _ERROR.findall(text):
        counts.setdefault(node, Counter())[reason] += int(count)
    return counts


def parse_interfaces(text: str) -> Counts:
    counts: Counts = {}
    current: Counter[str] = Counter()
    for row in filter(None, map(_INTERFACE.fullmatch, text.splitlines())):
        if row[1]:
            current = counts[row[1]] = Counter()
        if row[2]:
            current[row[2]] = int(row[3])
    return counts


def main_thread_vectors(api: Api, node: str) -> int:
    (main,) = parse_runtime(api.cli(f"show runtime {node}", quiet=True))
    return sum(row["vectors"] for row in main["nodes"])


def node_vectors(api: Api, node: str) -> int:
    """The frames that a graph node has handled on all threads, since the last `Period` began."""
    threads = parse_runtime(api.cli("show runtime", quiet=True))
    return sum(row["vectors"] for thread in threads for row in thread["nodes"] if row["name"] == node)


def node_count(api: Api, node: str, reason: str) -> int:
    return parse_errors(api.cli(_TEXTS["errors"], quiet=True)).get(node, Counter())[reason]


def interface_counts(api: Api, names: Iterable[str] = ()) -> Counts:
    """With no names, of every interface."""
    return parse_interfaces(api.cli(" ".join([_TEXTS["interfaces"], *names]), quiet=True))


def counters(api: Api) -> dict[str, str]:
    return {title: api.cli(line, quiet=True) for title, line in _TEXTS.items()}


def _since(before: Counts, now: Counts) -> dict[str, dict[str, int]]:
    changes = {name: counts - before.get(name, Counter()) for name, counts in now.items()}
    return {name: dict(counts) for name, counts in changes.items() if counts}


class Period:
    """Counters are subtracted rather than cleared, so that the test's totals stay whole."""

    def __init__(self, api: Api) -> None:
        self._api = api
        self._before = self._counts()
        api.cli("clear runtime", quiet=True)

    def _counts(self) -> dict[str, Counts]:
        return {
            "errors": parse_errors(self._api.cli(_TEXTS["errors"], quiet=True)),
            "interfaces": parse_interfaces(self._api.cli(_TEXTS["interfaces"], quiet=True)),
        }

    def read(self) -> dict[str, Any]:
        threads = parse_runtime(self._api.cli("show runtime", quiet=True))
        changes = {title: _since(self._before[title], now) for title, now in self._counts().items()}
        return {"threads": threads, **changes}
