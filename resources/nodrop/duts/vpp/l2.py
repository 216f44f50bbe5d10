"""Ethernet switching."""

from typing import TYPE_CHECKING

from nodrop.model.features import Bridge, CrossConnect, Patch

if TYPE_CHECKING:
    from nodrop.duts.vpp.driver import Vpp

_ANY_DOMAIN = "~0"


def patch(vpp: "Vpp", feature: Patch) -> None:
    one, other = (vpp.indexes[side] for side in feature.ports)
    for rx, tx in ((one, other), (other, one)):
        vpp.api.call("l2_patch_add_del", rx_sw_if_index=rx, tx_sw_if_index=tx, is_add=True)


def cross_connect(vpp: "Vpp", feature: CrossConnect) -> None:
    one, other = (vpp.indexes[side] for side in feature.ports)
    for rx, tx in ((one, other), (other, one)):
        vpp.api.call("sw_interface_set_l2_xconnect", rx_sw_if_index=rx, tx_sw_if_index=tx, enable=True)


def bridge(vpp: "Vpp", feature: Bridge) -> None:
    """VPP's default limit of 16M learnt addresses needs no raising."""
    switching = dict.fromkeys(("learn", "forward", "flood", "uu_flood"), True)
    domain = vpp.api.call("bridge_domain_add_del_v2", bd_id=_ANY_DOMAIN, is_add=True, **switching)["bd_id"]
    for side in feature.ports:
        vpp.api.call(
            "sw_interface_set_l2_bridge", rx_sw_if_index=vpp.indexes[side], bd_id=domain, enable=True
        )


TRANSLATORS = {Patch: patch, CrossConnect: cross_connect, Bridge: bridge}
