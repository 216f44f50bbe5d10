"""Runs the `nodrop` command as a user would."""

import subprocess
import sys

from nodrop.results.store import load_records

NODROP = [sys.executable, "-m", "nodrop"]
QUICK_MRR = ["--mrr-trials", "1", "--mrr-duration", "0.1"]


def nodrop(*args, **options):
    return subprocess.run([*NODROP, *map(str, args)], capture_output=True, text=True, timeout=1790, **options)


def run(folder, *args, status=0, **options):
    """`nodrop run`, which must exit with `status`, or one of them. Returns the records by test name."""
    done = nodrop("run", "--results", folder, *args, **options)
    assert done.returncode in (status if isinstance(status, tuple) else (status,)), done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    return {record.test: record for record in load_records(folder).records}
