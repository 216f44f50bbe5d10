"""Virtual machines under QEMU."""

from nodrop.guests.qemu.runtime import QemuGuest

__all__ = ["QemuGuest"]
