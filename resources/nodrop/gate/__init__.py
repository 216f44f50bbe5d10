"""Runs builds against each other on a lab: the per-patch gate, and bisection."""
