"""Runs on a lab that is being broken."""

import multiprocessing
import os
import sys
from contextlib import closing

import pytest

from nodrop import cli
from nodrop.lab.virtual import VirtualLab
from nodrop.results.figures import figures
from nodrop.results.store import load_records
from nodrop.topology import dump_topology, load_topology
from tests.support import faults

CUT = "the cable from TG port1 (eth1) to DUT1 port1 (eth1) lost"
# The kernel forwards at once, so any loss is the fault's.
QUICK = {
    "dut": "linux",
    "max_load": 2000,
    "mrr_trials": 2,
    "mrr_duration": 0.1,
    "warm_up": 0.01,
    "drain": 0.05,
    "link_timeout": 0.2,
}


def _command(argv, folder, mounts_of):
    if mounts_of:
        faults.enter(mounts_of, "mnt")
    os.environ["XDG_STATE_HOME"] = str(folder / "state")
    with (folder / "said").open("w") as said:
        os.dup2(said.fileno(), 1)
        os.dup2(said.fileno(), 2)
    sys.exit(cli.main(argv))


class Bench:
    def __init__(self, lab, folder):
        self.lab, self.folder, self.results = lab, folder, folder / "results"
        self.saboteur = faults.Saboteur(lab.pid)
        self.mounts_of = None  # a process whose mount namespace the runs join
        self.readable = self.results  # from outside that
        self.options = {"topology": folder / "lab.yaml", "results": self.results, **QUICK}
        self.options["topology"].write_text(dump_topology(lab.topology))

    def run(self, fault="none", moment="none", tests=("Before", "Victim", "After")):
        return self.run_suite(faults.write_suite(self.folder, self.lab.pid, fault, moment, tests))

    def run_suite(self, suite):
        """`nodrop run` in a process of its own, forked from one that has done the slow imports."""
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in self.options.items()]
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["nodrop.cli.run", "pytest"])
        arguments = (["run", str(suite), *flags], self.folder, self.mounts_of)
        process = context.Process(target=_command, args=arguments)
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        self.said = (self.folder / "said").read_text()
        assert "Traceback" not in self.said, self.said
        assert "Multiple tests" not in self.said
        return process.exitcode

    def records(self, folder=None):
        """By test. Whatever figure they hold must be that of a DUT that loses nothing."""
        records, problems = load_records(folder or self.readable)
        assert not problems
        assert len({record.test for record in records}) == len(records)
        for record in records:
            assert bool(figures(record)) == (record.status == "pass"), record.message
            if record.mrr:
                counted = [one.result for one in record.trials if one.purpose == "mrr" and not one.discarded]
                assert record.mrr.samples_pps == [result.received_pps for result in counted]
                assert (record.mrr.loss_ratio, record.limited_by) == (0, "generator")
        return {record.test: record for record in records}

    def outcomes(self):
        return {test: record.failure or record.status for test, record in self.records().items()}

    def next_run_passes(self):
        assert self.run(tests=["Next"]) == 0, self.said
        assert self.outcomes()["Next"] == "pass"


@pytest.fixture(scope="module")
def cabled_lab():
    with closing(VirtualLab(load_topology("virtual-2n"), 1e6)) as running:
        yield running


@pytest.fixture
def bench(cabled_lab, tmp_path):
    made = Bench(cabled_lab, tmp_path)
    yield made
    made.saboteur.mend()
