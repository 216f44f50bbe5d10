"""SRv6 through a guest that knows nothing of it."""

from dataclasses import replace
from ipaddress import IPv6Address, IPv6Interface, IPv6Network
from typing import Literal

from nodrop.model.features import Address, CrossConnect, Feature, Neighbor, Srv6Policy, Srv6Proxy, Srv6Sid
from nodrop.model.guest import Service
from nodrop.model.traffic import opposite
from nodrop.scenarios import chains, tunnels
from nodrop.scenarios.plan import SIDES, Plan, Ring

Behaviour = Literal["End.AS", "End.AD", "End.AM"]

BEHAVIOURS: dict[str, Behaviour] = {"stat": "End.AS", "dyn": "End.AD", "masq": "End.AM"}
_LINKS = (IPv6Network("2001:2:0:e::/64"), IPv6Network("2001:2:0:f::/64"))  # to the guest, and back


def proxied(behaviour: Behaviour, service: Service, ring: Ring) -> Plan:
    """Two segments, of which the first is a proxy. So each guest gets what leaves the tunnel at its DUT."""
    service = ring.service or service
    plan = tunnels.srv6(("End", "End.DX6"), ring)
    features, functions = [], []
    for dut, (side, plain) in enumerate(zip(SIDES, plan.features, strict=True)):
        (guest,) = chains.functions(service, dut)
        ports = {port.name: port for port in chains.guest_ports(service, guest)}
        out, back = ports[guest.ports[opposite(side)]], ports[guest.ports[side]]
        first, last = (each for each in plain if isinstance(each, Srv6Sid))
        (source,) = (
            IPv6Address(each.source) for each in plan.features[1 - dut] if isinstance(each, Srv6Policy)
        )
        via = Neighbor(out.name, _LINKS[0][2], back.mac)
        added: tuple[Feature, ...] = (
            *ports.values(),
            *(
                Address(port.name, IPv6Interface((link[1], 64)))
                for port, link in zip((out, back), _LINKS, strict=True)
            ),
            via,
            Srv6Proxy(first.sid, behaviour, via, back.name, source, (last.sid,)),
        )
        features.append((*(each for each in plain if each != first), *added))
        functions.append(replace(guest, features=(CrossConnect(),), sinks=(side,)))
    # One direction crosses a DUT twice, and the other once.
    return replace(plan, features=tuple(features), functions=tuple(functions), switch_passes=1.5)
