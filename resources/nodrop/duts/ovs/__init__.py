"""Open vSwitch, with and without DPDK."""

from nodrop.duts.ovs.dpdk import OvsDpdk
from nodrop.duts.ovs.driver import Ovs
from nodrop.duts.ovs.plain import PlainOvs

__all__ = ["Ovs", "OvsDpdk", "PlainOvs"]
