"""The plainest guest: processes in network and PID namespaces of their own."""

from contextlib import ExitStack

from nodrop.guests.base import HostKernelGuest
from nodrop.hosts.nested import namespaces_of

# A new sysfs shows the guest's own interfaces. Some container engines refuse it to a lab inside them.
_PREPARE = ("sh", "-c", 'mount -n -t sysfs sysfs /sys; ip link set dev lo up && exec "$@"', "sh")


class ProcessGuest(HostKernelGuest):
    runtime = "process"

    def _launch(self, stack: ExitStack) -> list[str]:
        namespaces = ["--net", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self.facts["version"] = self.host.facts["kernel"]
        return namespaces_of(self.host, self._hold(stack, ["unshare", *namespaces, *_PREPARE]))
