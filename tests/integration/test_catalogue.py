"""Every scenario carries verified traffic through each DUT that claims it."""

import re

import pytest

from nodrop.duts import DUTS
from nodrop.scenarios import SCENARIOS
from nodrop.testbed.support import unsupported
from tests.support.cli import run

SCENARIOS_A_RUN = 12
# Filling these tables takes from ten seconds to minutes each. The same features are verified at smaller sizes.
LARGE = re.compile("scale[12]m|scale100kmaclrn|sf-100kflows")
LAB_LIMITS = ("The kernel of", "crypto device")


def batches(scenarios, size):
    for duts in (1, 2):
        names = [f"{s.smallest_frame_bytes}B-1c-{s.name}-verify" for s in scenarios if s.min_duts == duts]
        for start in range(0, len(names), size):
            yield f"virtual-{duts + 1}n", names[start : start + size]


def runs():
    for dut, driver in DUTS.items():
        claimed = [scenario for scenario in SCENARIOS.values() if not unsupported(driver, scenario)]
        large = [scenario for scenario in claimed if LARGE.search(scenario.name)]
        usual = [scenario for scenario in claimed if scenario not in large]
        needs = [pytest.mark.needs(dut)] if dut == "vpp" else []
        for scenarios, size, marks in (
            (usual, SCENARIOS_A_RUN, needs),
            (large, 1, [*needs, pytest.mark.large]),
        ):
            for topology, names in batches(scenarios, size):
                yield pytest.param(dut, topology, names, marks=marks, id=f"{dut}-from-{names[0]}")


@pytest.mark.timeout(1800)
@pytest.mark.parametrize(("dut", "topology", "names"), list(runs()))
def test_verified(dut, topology, names, tmp_path):
    tests = [word for name in names for word in ("--test", name)]
    records = run(tmp_path, "--dut", dut, "--topology", topology, *tests, status=(0, 3))
    assert sorted(records) == sorted(names)
    for record in records.values():
        if record.status == "skip":
            assert any(reason in record.message for reason in LAB_LIMITS), record.message
        else:
            assert record.status == "pass", record.message
            assert any("frames arrived changed exactly" in check for check in record.checks)
            assert dut == "l3fwd" or record.unchecked == []
