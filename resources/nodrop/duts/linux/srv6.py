"""Segment routing over IPv6, as routes with the seg6 and seg6local encapsulations."""

from nodrop.duts.linux import nft
from nodrop.duts.linux.kernel import Kernel, Option
from nodrop.hosts.host import CommandError
from nodrop.model.errors import UnsupportedError
from nodrop.model.features import FRAMES, Address, Srv6Policy, Srv6Sid
from nodrop.model.features.base import IpAddress

_SRV6 = Option("SRv6", "CONFIG_IPV6_SEG6_LWTUNNEL", ("encapsulation type not supported",))
# Asked for only after the same route without it was accepted, so this error has no other cause.
_REDUCED = Option("SRv6 without a routing header", "Linux 6.0", ("Invalid argument",))
_PSP = Option("the PSP flavour of SRv6", "Linux 6.3", ("Unsupported Flavor operation",))


def _device(dut: Kernel, preferred: IpAddress | None = None) -> str:
    """Such a route must name an interface with IPv6, although the next segment decides where a frame goes."""
    own = [each for each in dut.setup.features if isinstance(each, Address) and each.address.version == 6]
    if not own:
        raise UnsupportedError("linux needs a port with an IPv6 address for SRv6.")
    return dut.interface(next((each for each in own if each.address.ip == preferred), own[0]).port)


def _add_route(dut: Kernel, route: str, device: str, refined: tuple[str, Option] | None) -> None:
    with dut.needing(_SRV6):
        dut.ip(f"route add {route} dev {device}")
    if refined:
        with dut.needing(refined[1]):
            dut.ip(f"route replace {refined[0]} dev {device}")


def _table(feature: Srv6Policy) -> str:
    return f"ip6 srv6_{int(feature.steered.network_address):x}_{feature.steered.prefixlen}"


def policy(dut: Kernel, feature: Srv6Policy) -> None:
    def route(mode: str) -> str:
        return f"{feature.steered} encap seg6 mode {mode} segs {','.join(map(str, feature.segments))}"

    reduced = (route("encap.red"), _REDUCED) if feature.encapsulate and len(feature.segments) == 1 else None
    _add_route(
        dut, route("encap" if feature.encapsulate else "inline"), _device(dut, feature.source), reduced
    )
    try:
        dut.ip(f"sr tunsrc set {feature.source}")
    except CommandError as error:
        # Not for a user namespace, as in the virtual lab. The kernel then takes the address of the route's port.
        if "Operation not permitted" not in str(error):
            raise
    # The route has no counter, so this counts what leaves for the first segment.
    rule = f"ip6 daddr {feature.segments[0]} counter"
    nft.load(dut, _table(feature), nft.chain("steered", [rule], "postrouting priority 0"))


def inspect_policy(dut: Kernel, feature: Srv6Policy) -> dict[str, int]:
    return {FRAMES: nft.read(dut, _table(feature)).frames}


def sid(dut: Kernel, feature: Srv6Sid) -> None:
    route = f"{feature.sid} encap seg6local action"
    if feature.behaviour == "End.DX6":
        assert feature.via
        _add_route(dut, f"{route} End.DX6 nh6 {feature.via.address}", dut.interface(feature.via.port), None)
    else:
        popping = (f"{route} End flavors psp", _PSP) if feature.behaviour == "End.PSP" else None
        _add_route(dut, f"{route} End", _device(dut), popping)
