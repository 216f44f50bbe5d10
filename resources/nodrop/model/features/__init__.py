"""What a scenario asks of a DUT. A feature comes after those that make the ports and addresses it uses."""

from nodrop.model.features.base import FRAMES, Feature, PortName
from nodrop.model.features.filters import (
    Acl,
    DestinationFilter,
    MacIpAcl,
    MacIpRule,
    Policer,
    Rule,
    SourceAllowList,
)
from nodrop.model.features.ip import Address, Nat44, Neighbor, Routes
from nodrop.model.features.l2 import Bond, Bridge, CrossConnect, Mirror, Patch, StaticBridge, SubInterface
from nodrop.model.features.tunnels import Ipsec, Lisp, Srv6Policy, Srv6Sid, VxlanTunnel

__all__ = [
    "FRAMES",
    "Acl",
    "Address",
    "Bond",
    "Bridge",
    "CrossConnect",
    "DestinationFilter",
    "Feature",
    "Ipsec",
    "Lisp",
    "MacIpAcl",
    "MacIpRule",
    "Mirror",
    "Nat44",
    "Neighbor",
    "Patch",
    "Policer",
    "PortName",
    "Routes",
    "Rule",
    "SourceAllowList",
    "Srv6Policy",
    "Srv6Sid",
    "StaticBridge",
    "SubInterface",
    "VxlanTunnel",
]
