"""Sessions of stateful ACLs and NAT. Each port's ACLs, and each NAT, have a conntrack zone."""

from nodrop.duts.ovs.switch import Switch
from nodrop.model.features import Acl, Nat44

_IDLE_S = 3600  # a session must outlive the pauses of a test, and OVS keeps UDP for 30 s
_USERSPACE_SESSIONS = 3_000_000
_KERNEL_LIMIT = "/proc/sys/net/netfilter/nf_conntrack_max"


def zone(switch: Switch, feature: Acl | Nat44) -> int:
    return switch.pipeline.number(feature.port if isinstance(feature, Acl) else feature)


def sessions(switch: Switch, feature: Acl | Nat44) -> int:
    return switch.read_number("Total:", "ovs-appctl", "dpctl/ct-stats-show", f"zone={zone(switch, feature)}")


def prepare(switch: Switch) -> None:
    """Make room and time for all the features' sessions."""
    stateful = [each for each in switch.setup.features if isinstance(each, Acl | Nat44) and each.sessions]
    if not stateful:
        return
    argv = ["ovs-vsctl", "--", "--id=@datapath", "create", "Datapath", "datapath_version=0"]
    argv += ["--", "set", "Open_vSwitch", ".", f"datapaths:{switch.datapath}=@datapath"]
    timeouts = [f"udp_{state}={_IDLE_S}" for state in ("first", "single", "multiple")]
    for number in sorted({zone(switch, feature) for feature in stateful}):
        argv += ["--", "add-zone-tp", switch.datapath, f"zone={number}", *timeouts]
    switch.command(argv)
    room = 2 * sum(feature.sessions for feature in stateful)
    if switch.datapath == "system":
        if room > int(switch.host.read(_KERNEL_LIMIT) or room):
            switch.host.set_value(switch.stack, _KERNEL_LIMIT, str(room))
    elif room > _USERSPACE_SESSIONS:
        switch.command(["ovs-appctl", "dpctl/ct-set-maxconns", str(room)])
