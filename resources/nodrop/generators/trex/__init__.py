"""Cisco's TRex in stateless mode, on PCI ports or Linux interfaces."""

from nodrop.generators.trex.driver import Trex
from nodrop.generators.trex.native import NativeTraffic

__all__ = ["NativeTraffic", "Trex"]
