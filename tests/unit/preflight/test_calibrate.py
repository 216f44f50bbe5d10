"""A host's facts, and calibration with Intel MLC, whose output is given in its documented form."""

import json
import socket
from pathlib import Path

import pytest

from nodrop.agents import facts
from nodrop.preflight.calibration import calibrate
from tests.unit.preflight.server import CPU, Server

BANNER = "Intel(R) Memory Latency Checker - v3.11b\n"
MLC = {
    "mlc --peak": f"{BANNER}ALL Reads        :\t215733.9\n2:1 Reads-Writes :\t178615.7\n1:1 Reads-Writes :\t149911.3\n",
    "mlc --idle_latency -e -r -c9 -b16": f"{BANNER}Each iteration took 4.0 core clocks ( 1.6 ns)\n",
    "mlc --idle": f"{BANNER}Each iteration took 202.0 base frequency clocks (\t80.8\tns)\n",
    "mlc --c2c": f"{BANNER}Local Socket L2->L2 HIT  latency\t45.0\nLocal Socket L2->L2 HITM latency\t53.7\n",
}


@pytest.fixture
def server():
    server = Server()
    cores = [
        {"max": 41, "duration": 2.0, "histogram": {"1": 9000, "10": 50, "11": 3, "32": 2}},
        {"max": 60, "duration": 2.0, "histogram": {"1": 9000, "32": 1}},
    ]
    cache = f"{CPU}/cpu9/cache/index0"
    server.fake.answers |= MLC | {
        "prlimit": "oslat V 2.40\n",
        "stress-ng": "stress-ng, version 0.15.06 (gcc)",
    }
    server.fake.files |= {
        "/run/nodrop/calibrate/oslat.json": json.dumps({"thread": dict(enumerate(cores))}),
        "/run/nodrop/calibrate/memrate.yaml": " read64-mb-per-sec: 1000.0\n write64-mb-per-sec: 500.0\n",
        **{cache: "", f"{cache}/type": "Data\n", f"{cache}/level": "1\n", f"{cache}/size": "32K\n"},
        f"{CPU}/isolated": "9-10,25-26",
    }
    return server


def test_mlc_is_used_where_present(server):
    found = calibrate(server, 2, print)
    assert (found.cpu, found.jitter_cpus, found.missing) == (9, [9, 10], {})
    assert dict(list(found.lines().items())[2:]) == {
        "jitter, longest stall (oslat 2.40)": "60 us",
        "jitter, stalls over 10 us (oslat 2.40)": "2.5 a second",
        "memory read bandwidth of all cores (Intel MLC 3.11b)": "215,734 MB/s",
        "memory 1:1 read-write bandwidth of all cores (Intel MLC 3.11b)": "149,911 MB/s",
        "L1 cache latency (Intel MLC 3.11b)": "1.6 ns",
        "memory latency (Intel MLC 3.11b)": "80.8 ns",
        "core-to-core latency of a clean line (Intel MLC 3.11b)": "45 ns",
        "core-to-core latency of a modified line (Intel MLC 3.11b)": "53.7 ns",
    }


def test_a_tool_that_fails_is_replaced_or_reported(server):
    server.fake.answers["mlc --peak"] = f"{BANNER}alloc_mem_onnode(): unable to mbind"
    server.fake.missing_programs.add("oslat")
    found = calibrate(server, 2, print)
    assert found.lines()["memory read bandwidth of one core (stress-ng 0.15.06)"] == "1,049 MB/s"
    assert "unable to mbind" in found.notes[0]
    assert "Install rt-tests" in found.missing["core jitter"]


def test_nothing_measured_keeps_the_earlier_calibration(server):
    server.fake.missing_programs |= {"oslat", "mlc", "stress-ng", "cc"}
    assert len(calibrate(server, 2, print).missing) == 3
    assert server.fake.written == []


def test_settings_are_read_without_secrets_or_noise(tmp_path):
    for name, text in {
        "proc/cmdline": "BOOT_IMAGE=/vmlinuz-6.8 root=UUID=1 isolcpus=1-3 iscsi_password=hunter2 url=http://a:hunter2@b/c",
        "proc/cpuinfo": "model name\t: x\nmicrocode\t: 0x2b0\n",
        "sys/class/dmi/id/bios_version": "3.4\n",
        f".{CPU}/vulnerabilities/mds": "Not affected\n",
        f".{CPU}/vulnerabilities/meltdown": "Mitigation: PTI\n",
        f".{CPU}/cpufreq/policy0/scaling_governor": "powersave\n",
        f".{CPU}/cpufreq/policy1/scaling_governor": "performance\n",
        f".{CPU}/intel_pstate/no_turbo": "1\n",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert facts.settings(tmp_path) == {
        "bios": "3.4",
        "microcode": "0x2b0",
        "command line": "isolcpus=1-3 iscsi_password=*** url=***@b/c",
        "mitigations": "meltdown: Mitigation: PTI",
        "governor": "performance, powersave",
        "turbo": "off",
    }


def test_a_calibration_tells_what_has_changed_since(tmp_path):
    path = Path(facts.calibration_file(str(tmp_path), socket.gethostname()))
    path.parent.mkdir()
    path.write_text(json.dumps({"figures": {"x": "1 ns"}, "facts": {"kernel": "6.1", "firmware gone": "9"}}))
    assert facts.OUTDATED not in facts.complete({"kernel": "6.1"}, str(tmp_path))
    found = facts.complete({"kernel": "6.8"}, str(tmp_path))
    assert (found["calibration.x"], found[facts.OUTDATED]) == ("1 ns", "kernel")
    for damaged in ("", "[]", '{"figures": 1}'):
        path.write_text(damaged)
        assert "calibration.x" not in facts.complete({}, str(tmp_path))
