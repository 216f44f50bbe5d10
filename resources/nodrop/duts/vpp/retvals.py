"""Names for the numbers with which VPP refuses a call. Its API does not tell them."""

import re

# The usual ones, for an installation without its header files.
_COMMON = {
    -1: "UNSPECIFIED",
    -2: "INVALID_SW_IF_INDEX",
    -3: "NO_SUCH_FIB",
    -6: "NO_SUCH_ENTRY",
    -7: "INVALID_VALUE",
    -9: "UNIMPLEMENTED",
    -11: "SYSCALL_ERROR_1",
    -30: "FEATURE_DISABLED",
    -54: "NO_MATCHING_INTERFACE",
    -56: "VLAN_ALREADY_EXISTS",
    -62: "IP6_NOT_ENABLED",
    -65: "NO_SUCH_TABLE",
    -68: "SUBIF_ALREADY_EXISTS",
    -71: "INVALID_INTERFACE",
    -73: "INVALID_ARGUMENT",
    -75: "TUNNEL_EXIST",
    -79: "IF_ALREADY_EXISTS",
    -81: "VALUE_EXIST",
    -97: "INVALID_ADDRESS_FAMILY",
    -105: "ADDRESS_IN_USE",
    -116: "ENTRY_ALREADY_EXISTS",
    -119: "BD_ALREADY_EXISTS",
    -126: "UNSUPPORTED",
    -127: "DUPLICATE_IF_ADDRESS",
}


def retval_name(retval: int, header: str | None) -> str:
    """`header` is the text of the installation's vnet/error.h, which also knows a patched build's errors."""
    if found := re.search(rf"_ *\((\w+), *{retval},", header or ""):
        return found[1]
    return _COMMON.get(retval, "an error named in vnet/error.h")
