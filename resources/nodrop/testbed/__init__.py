"""Joins hosts, DUTs, a generator and a method for each test; owns the clean-up and the record."""

from nodrop.model.options import Options
from nodrop.testbed.benchmark import Benchmark
from nodrop.testbed.session import Session

__all__ = ["Benchmark", "Options", "Session"]
