"""Every scenario carries verified traffic through each DUT that claims it."""

import pytest

from nodrop.duts import DUTS
from nodrop.scenarios import SCENARIOS
from nodrop.testbed.support import unsupported
from tests.support.cli import run

SCENARIOS_A_RUN = 12
LAB_LIMITS = ("The kernel of", "crypto device")


def runs():
    for dut, driver in DUTS.items():
        claimed = [scenario for scenario in SCENARIOS.values() if not unsupported(driver, scenario)]
        marks = [pytest.mark.needs(dut)] if dut == "vpp" else []
        for duts in (1, 2):
            names = [f"{s.smallest_frame_bytes}B-1c-{s.name}-verify" for s in claimed if s.min_duts == duts]
            for start in range(0, len(names), SCENARIOS_A_RUN):
                batch = names[start : start + SCENARIOS_A_RUN]
                yield pytest.param(
                    dut, f"virtual-{duts + 1}n", batch, marks=marks, id=f"{dut}-from-{batch[0]}"
                )


@pytest.mark.timeout(600)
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
