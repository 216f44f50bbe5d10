"""Services that are reached through tags, bonds or a tunnel."""

from dataclasses import replace

from nodrop.model.features import Bond, Feature, SubInterface, VxlanTunnel
from nodrop.model.guest import Service
from nodrop.model.traffic import Direction, Range, Vlan
from nodrop.scenarios import l2
from nodrop.scenarios.addressing import IP4
from nodrop.scenarios.chains import Join, serve
from nodrop.scenarios.plan import Plan, Ring
from nodrop.scenarios.tunnels import VNI, VXLAN_BYTES

_TAGS = (Vlan(Range(10)),)
_TAG_BYTES = 4


def _over(
    core: list[tuple[Feature, ...]], added_bytes: int, service: Service, join: Join, ring: Ring
) -> Plan:
    """Each DUT's `core` features make its port "core", on the cable east of the first DUT."""
    plan = serve(service, join, ring, [("west", "core"), ("core", "east")])
    features = tuple((*first, *rest) for first, rest in zip(core, plan.features, strict=False))
    return replace(plan, features=features, wire_bytes=lambda size: size + added_bytes)


def tagged(service: Service, join: Join, ring: Ring) -> Plan:
    core: list[tuple[Feature, ...]] = [(SubInterface("core", side, _TAGS),) for side in ("east", "west")]
    plan = _over(core, _TAG_BYTES, service, join, ring)
    if len(ring.duts) > 1:
        return plan
    eastward, westward = plan.directions
    directions = (
        replace(eastward, received=l2.with_tags(eastward.arrives_as, _TAGS)),
        Direction("east", l2.with_tags(westward.headers, _TAGS), westward.arrives_as, _TAG_BYTES),
    )
    return replace(plan, directions=directions)


def bonded(links: int, service: Service, join: Join, ring: Ring) -> Plan:
    core: list[tuple[Feature, ...]] = [
        (Bond("bond", (side, f"{side}2")[:links], "lacp"), SubInterface("core", "bond", _TAGS))
        for side in ("east", "west")
    ]
    return _over(core, _TAG_BYTES, service, join, ring)


def tunnelled(service: Service, join: Join, ring: Ring) -> Plan:
    core: list[tuple[Feature, ...]] = [
        (*leg.features, VxlanTunnel("core", leg.own.address.ip, leg.peer, VNI))
        for leg in (IP4.leg(ring, 0, "east"), IP4.leg(ring, 1, "west"))
    ]
    return _over(core, VXLAN_BYTES, service, join, ring)
