"""Peak memory and time of importing a large output.xml and a large CSV, each against a tenth of it."""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

XML_LIMIT_MB = 300
FRAME_LIMIT_MB = 1000
BUILDS = 180
IMPORT = "import sys; from nodrop.cli import main; sys.exit(main(['import', sys.argv[1], '--results', sys.argv[2]]))"
LOAD = "import sys; from nodrop.results import load_frame; assert len(load_frame(sys.argv[1])) == int(sys.argv[2])"
TIMES = 'starttime="20190410 18:56:05.494" endtime="20190410 18:57:05.496"'
KEYWORD = f"""<kw name="Execute" library="ssh">
<doc>Runs a command on a node, and logs what it printed.</doc>
<arguments><arg>show runtime</arg></arguments>
<msg timestamp="20190410 18:56:05.495" level="INFO">{"ip4-lookup active 1024 256.00 &lt;none&gt; " * 12}</msg>
<status status="PASS" {TIMES}></status>
</kw>
"""


def write_xml(path: Path, size_mb: int) -> int:
    """Tests of about 120 kB, as CSIT's are. Returns how many."""
    tests = 0
    with path.open("w") as file:
        file.write('<robot generator="Robot 2.9.2"><suite name="Vpp">\n')
        while file.tell() < size_mb * 1e6:
            tests += 1
            file.write(
                f'<test name="tc01-64B-1c-ethip4-ip4scale{tests}-ndrpdr">\n{KEYWORD * 150}'
                f'<status status="PASS" {TIMES}>NDR_LOWER: {9e6 + tests} pps, 6.0 Gbps (untagged)\n'
                "LATENCY usec [min/avg/max] per stream: ['10/20/90', '10/22/95']\n"
                f"PDR_LOWER: {9.1e6 + tests} pps, 6.1 Gbps (untagged)</status></test>\n"
            )
        file.write("</suite></robot>\n")
    return tests


def write_csv(path: Path, tests: int) -> int:
    noise = random.Random(1)
    with path.open("w") as file:
        file.write("test,build,time,value,unit\n")
        for build in range(BUILDS):
            for test in range(tests):
                time_s = 1_767_225_600 + build * 86_400 + test * 30
                file.write(f"64B-1c-ip4scale{test}-mrr,b{build},{time_s},{noise.gauss(12, 0.12):.6f},Mpps\n")
    return tests * BUILDS


def measure(title: str, code: str, *arguments: object) -> float:
    """Run the code in a process of its own, print its cost, and return its peak memory in MB."""
    start_s = time.monotonic()
    child = subprocess.Popen([sys.executable, "-c", code, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{title} failed.")
    peak_mb, cpu_s = usage.ru_maxrss * 1024 / 1e6, usage.ru_utime + usage.ru_stime
    print(f"{title:38} {time.monotonic() - start_s:6.1f} s {cpu_s:6.1f} s CPU {peak_mb:6.0f} MB", flush=True)
    return peak_mb


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xml-mb", type=int, default=1000, help="0 leaves the XML out")
    parser.add_argument(
        "--tests", type=int, default=2000, help=f"in the CSV, by {BUILDS} builds; 0 leaves it out"
    )
    args = parser.parse_args()
    good = True
    for part in (10, 1):
        with tempfile.TemporaryDirectory() as folder:
            file, xml_store, csv_store = (Path(folder, name) for name in ("input", "xml", "csv"))
            if size_mb := args.xml_mb // part:
                count = write_xml(file, size_mb)
                good &= measure(f"import {size_mb:,} MB of XML", IMPORT, file, xml_store) < XML_LIMIT_MB
                measure(f"  load_frame, {count:,} records", LOAD, xml_store, count)
            if tests := args.tests // part:
                count = write_csv(file, tests)
                measure(f"import {count:,} rows of CSV", IMPORT, file, csv_store)
                good &= measure(f"  load_frame, {count:,} records", LOAD, csv_store, count) < FRAME_LIMIT_MB
    return 0 if good else 1


if __name__ == "__main__":
    sys.exit(main())
