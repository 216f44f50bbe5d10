"""Benchmarks for software data planes."""

__version__ = "0.1.0"
