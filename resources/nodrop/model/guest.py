"""What switches, guest runtimes and forwarders agree on."""

from dataclasses import dataclass
from typing import Literal

LinkKind = Literal["vhost", "memif", "tap"]


@dataclass(frozen=True)
class GuestLink:
    """One end of a link to a guest. A switch is always the server, and is ready before its guests start."""

    kind: LinkKind
    address: str  # a socket's path on the host, which containers see at the same path; or a tap's name
    mac: str  # of the guest's end
    server: bool = False
    queue_size: int = 1024
    queues: int = 1
