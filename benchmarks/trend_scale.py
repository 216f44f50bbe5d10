"""Times `nodrop trend --json`, loading included, on 2,000 tests by 180 builds and on a tenth of the tests.

The targets: under 60 s and 2 GB, and a tenth of the data in about a tenth of the time, start-up aside.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path
from random import Random

NODROP = [sys.executable, "-m", "nodrop"]
BUILDS = 180


def make_store(folder: Path, tests: int) -> Path:
    """Every second test drops by 4% at some build."""
    rng, table, store = Random(tests), folder / f"{tests}.csv", folder / f"store-{tests}"
    with table.open("w") as file:
        file.write("test,build,time,value,unit\n")
        for test in range(tests):
            step = rng.randrange(10, BUILDS - 10) if test % 2 else BUILDS
            for build in range(BUILDS):
                value = 1e7 * (0.96 if build >= step else 1) * rng.gauss(1, 0.01)
                file.write(f"test-{test},b{build},{date(2024, 1, 1) + timedelta(build)},{value:.0f},pps\n")
    subprocess.run([*NODROP, "import", table, "--results", store], check=True, stdout=subprocess.DEVNULL)
    return store


def measure(store: Path) -> tuple[float, float, float, int]:
    """Wall time, CPU time, peak memory in MB, and the number of changes."""
    began = time.monotonic()
    with subprocess.Popen([*NODROP, "trend", store, "--json"], stdout=subprocess.PIPE) as child:
        assert child.stdout
        rows = json.load(child.stdout)
        usage = os.wait4(child.pid, 0)[2]
    changes = sum(len(row["changes"]) for row in rows)
    return time.monotonic() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, changes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tests", type=int, default=2000)
    tests = parser.parse_args().tests
    results = []
    print(f"{'tests':>6}{'wall s':>9}{'CPU s':>9}{'peak MB':>9}{'steps':>9}{'changes':>9}")
    with tempfile.TemporaryDirectory() as folder:
        for count in (1, tests // 10, tests):
            wall_s, cpu_s, peak_mb, changes = measure(make_store(Path(folder), count))
            results.append(cpu_s)
            print(f"{count:6}{wall_s:9.1f}{cpu_s:9.1f}{peak_mb:9.0f}{count // 2:9}{changes:9}", flush=True)
    start_up_s, tenth_s, all_s = results
    share = (tenth_s - start_up_s) / (all_s - start_up_s)
    print(f"A tenth of the data takes {share:.2f} of the CPU time, start-up aside.")
    met = wall_s < 60 and peak_mb < 2000 and 0.05 <= share <= 0.2
    print("Targets met." if met else "Targets missed.")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
