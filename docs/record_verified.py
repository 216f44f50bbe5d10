"""Rewrites verified.json, behind the support table, from verification runs.

python docs/record_verified.py RESULTS...
"""

import json
import sys
from pathlib import Path

from nodrop.duts import DUTS
from nodrop.results.store import load_records
from nodrop.scenarios import SCENARIOS


def main(folders: list[str]) -> None:
    records = [record for folder in folders for record in load_records(folder).records]
    proven = [r for r in records if r.status == "pass" and r.checks and r.identity.scenario in SCENARIOS]
    table = {
        dut: {
            "versions": sorted({r.environment.versions["dut"] for r in proven if r.identity.dut == dut}),
            "scenarios": sorted({str(r.identity.scenario) for r in proven if r.identity.dut == dut}),
        }
        for dut in DUTS
    }
    Path(__file__).with_name("verified.json").write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
