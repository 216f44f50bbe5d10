"""FD.io VPP."""

from nodrop.duts.vpp.driver import Vpp

__all__ = ["Vpp"]
