"""Open vSwitch, with and without DPDK."""

from nodrop.duts.ovs.dpdk import OvsDpdk
from nodrop.duts.ovs.plain import PlainOvs
from nodrop.duts.ovs.switch import Ovs

__all__ = ["Ovs", "OvsDpdk", "PlainOvs"]
