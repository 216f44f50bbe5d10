"""The Linux kernel."""

from nodrop.duts.linux.driver import Linux

__all__ = ["Linux"]
