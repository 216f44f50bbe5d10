"""Adds verification runs to verified.json, which is behind the support table. Delete that to start anew.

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
    path = Path(__file__).with_name("verified.json")
    earlier = json.loads(path.read_text()) if path.exists() else {}
    table = {}
    for dut in DUTS:
        old = earlier.get(dut, {"versions": [], "scenarios": []})
        new = [r for r in proven if r.identity.dut == dut]
        table[dut] = {
            "versions": sorted({*old["versions"], *(r.environment.versions["dut"] for r in new)}),
            "scenarios": sorted({*old["scenarios"], *(r.identity.scenario for r in new)} & SCENARIOS.keys()),
        }
    path.write_text(json.dumps(table, indent=1) + "\n")


if __name__ == "__main__":
    main(sys.argv[1:] or sys.exit(__doc__))
