"""What a TRex trial costs beyond its traffic and drain, in the virtual lab.

For scale, the same run times a new client process that only imports TRex's library and connects,
which is the least that a script started for each trial would cost.
"""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from nodrop.agents.trex_client import LIBRARY
from nodrop.generators.trex import Trex
from nodrop.model.errors import NodropError
from nodrop.model.options import Options
from nodrop.model.trial import TrialSpec
from nodrop.testbed import Session

TARGET_S = 0.1
TRIALS = 30


def trial_cost_s(trex: Trex, probe_pps: float) -> float:
    start = time.perf_counter()
    result = trex.trial(TrialSpec(load_pps=10_000, duration_s=0.1, probe_pps=probe_pps))
    return time.perf_counter() - start - result.spec.duration_s - result.drained_s


def new_client_cost_s(trex: Trex) -> float:
    assert trex._server
    script = "from trex_stl_lib.api import STLClient; c = STLClient(); c.connect(); c.disconnect()"
    inside = ["nsenter", f"--target={trex._server.namespace_pid}", "--net"]
    start = time.perf_counter()
    trex.host.run(
        [*inside, sys.executable, "-B", "-c", script], env={"PYTHONPATH": f"{trex._installation}/{LIBRARY}"}
    )
    return time.perf_counter() - start


def report(label: str, measure: Callable[[], float], repeats: int) -> float:
    costs_s = [measure() for _ in range(repeats)]
    median_s = statistics.median(costs_s)
    print(f"{label:<28} median {median_s * 1000:6.1f} ms, worst {max(costs_s) * 1000:6.1f} ms")
    return median_s


def main() -> int:
    costs_s = []
    with (
        tempfile.TemporaryDirectory() as folder,
        Session(Options(dut="linux", generator="trex", results=Path(folder))) as session,
    ):
        trex = session.connect().generator
        assert isinstance(trex, Trex)
        for size in ("64B", "IMIX"):
            with session.test(size) as test:
                test.set_up("ethip4-ip4base", size)
                test.start_traffic()
                for label, probe_pps in ((size, 0), (f"{size} with latency", 4000)):
                    costs_s.append(report(label, partial(trial_cost_s, trex, probe_pps), TRIALS))
        new_client_s = report("a new client process", partial(new_client_cost_s, trex), 3)
    print(f"The dearest trial costs {max(costs_s) / new_client_s:.1%} of a new client process.")
    return int(max(costs_s) > TARGET_S)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except NodropError as error:
        sys.exit(str(error))
