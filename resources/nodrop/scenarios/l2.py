"""Ethernet switching."""

from functools import partial

from nodrop.model.features import Bridge, CrossConnect, Feature, Patch
from nodrop.model.traffic import Direction, Ether, Ip4, Range, ip, mac
from nodrop.scenarios.plan import Plan, Ring, Scenario

_FLOWS = 254
_WEST_IP, _EAST_IP = "10.0.0.1", "10.128.0.1"


def _directions(west: Range, east: Range) -> tuple[Direction, ...]:
    # The IP source varies too, so that RSS spreads the flows over the receive queues.
    return (
        Direction("west", (Ether(west, east), Ip4(ip(_WEST_IP, _FLOWS), ip(_EAST_IP)))),
        Direction("east", (Ether(east, west), Ip4(ip(_EAST_IP, _FLOWS), ip(_WEST_IP)))),
    )


def _wire(feature: Feature, ring: Ring) -> Plan:
    directions = _directions(mac(ring.generator["west"]), mac(ring.generator["east"]))
    return Plan(((feature,),) * len(ring.duts), directions)


def _learning_bridge(ring: Ring) -> Plan:
    directions = _directions(mac("02:aa:00:00:00:01", _FLOWS), mac("02:bb:00:00:00:01", _FLOWS))
    return Plan(((Bridge(macs=2 * _FLOWS),),) * len(ring.duts), directions, learns=True)


SCENARIOS = (
    Scenario("eth-l2patch", partial(_wire, Patch())),
    Scenario("eth-l2xcbase", partial(_wire, CrossConnect())),
    Scenario("eth-l2bdbasemaclrn", _learning_bridge),
)
