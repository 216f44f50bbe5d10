"""Connection tracking, which holds the sessions of NAT and of stateful ACLs."""

from nodrop.duts.linux.kernel import Kernel
from nodrop.model.errors import UnsupportedError

_SETTINGS = "net/netfilter/nf_conntrack"
_TABLE = "/proc/net/nf_conntrack"
_LIFETIME_S = 86_400  # no session may end between two trials


def _setting(dut: Kernel, name: str) -> str:
    return dut.host.query(*dut.netns.enter, "sysctl", "-en", f"{_SETTINGS}_{name}").strip()


def keep(dut: Kernel, count: int) -> None:
    """Comes after the rules, as they load the module that has these settings."""
    limit = int(_setting(dut, "max") or 0)
    if 0 < limit < count:
        raise UnsupportedError(
            f"The kernel of {dut.host.name} lacks room for {count:,} sessions: "
            f"the host's net.netfilter.nf_conntrack_max is {limit:,}."
        )
    dut.sysctl(*(f"{_SETTINGS}_{name}={_LIFETIME_S}" for name in ("udp_timeout", "udp_timeout_stream")))


def sessions(dut: Kernel, pattern: str) -> int:
    """Those whose line matches; or all of the namespace's, where the kernel does not list them to this user."""
    enter = dut.netns.enter
    if dut.host.run([*enter, "test", "-r", _TABLE], check=False, quiet=True).status:
        return int(_setting(dut, "count") or 0)
    return dut.count([*enter, "cat", _TABLE], pattern)
