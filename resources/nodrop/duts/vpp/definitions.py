"""The messages of one VPP, as it describes them itself. vpp-papi packs and unpacks them."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

from vpp_papi import VPPEnumType, VPPMessage, VPPType, VPPTypeAlias, VPPUnionType

HEADER_FIELDS = ("_vl_msg_id", "client_index", "context")
_PACKERS = {"enum": VPPEnumType, "union": VPPUnionType, "struct": VPPType, "alias": VPPTypeAlias}
_KINDS = {"enums": "enum", "enumflags": "enum", "unions": "union", "types": "struct"}


@dataclass(frozen=True)
class Field:
    type: str
    name: str
    length: int | None = None  # None for one value, 0 for a list of any length
    counter: str | None = None  # the field that holds that length


def _fields(rows: Sequence[Any]) -> list[Field]:
    """Options and checksums stand among the rows and in them, as dictionaries."""
    listed = (row for row in rows if isinstance(row, list))
    return [Field(*(part for part in row if not isinstance(part, dict))) for row in listed]


def plain(value: Any) -> Any:
    """What vpp-papi unpacked, as JSON can hold it: enums by name, addresses as text, bytes in hex."""
    if isinstance(value, Enum):
        return value.name or value.value
    if hasattr(value, "_asdict"):
        # namedtuple gives _vl_msg_id the name _0.
        return {k: plain(v) for k, v in value._asdict().items() if k != "_0" and k not in HEADER_FIELDS}
    if isinstance(value, list):
        return [plain(item) for item in value]
    if isinstance(value, bytes):
        return value.hex()
    return value if value is None or isinstance(value, int | float) else str(value)


class Definitions:
    """Packers are made on first use: making them for all of a thousand messages would slow every test."""

    def __init__(self, modules: Iterable[Mapping[str, Any]]) -> None:
        self.types: dict[str, tuple[str, Any]] = {}  # name -> kind, definition
        self.services: dict[str, Mapping[str, Any]] = {}
        self._messages: dict[str, list[Any]] = {}
        self._packers: dict[str, Any] = {}
        for module in modules:
            for section, kind in _KINDS.items():
                self.types |= {f"vl_api_{name}_t": (kind, rows) for name, *rows in module.get(section, ())}
            self.types |= {f"vl_api_{k}_t": ("alias", v) for k, v in module.get("aliases", {}).items()}
            self._messages |= {name: rows for name, *rows in module.get("messages", ())}
            self.services |= module.get("services", {})

    def __contains__(self, message: str) -> bool:
        return message in self._messages

    def fields(self, name: str) -> list[Field]:
        """Of a message, a struct or a union."""
        return _fields(self._messages[name] if name in self._messages else self.types[name][1])

    def _register(self, name: str) -> None:
        """vpp-papi has one table of types a process, where another build's may stand. So ours go in anew."""
        if name not in self.types:
            return
        kind, definition = self.types[name]
        if kind == "alias":
            self._register(definition["type"])
        elif kind != "enum":
            for field in self.fields(name):
                self._register(field.type)
        _PACKERS[kind](name, definition)

    def _packer(self, message: str) -> Any:
        if message not in self._packers:
            for field in self.fields(message):
                self._register(field.type)
            self._packers[message] = VPPMessage(message, self._messages[message])
        return self._packers[message]

    def pack(self, message: str, values: Mapping[str, Any]) -> bytes:
        return bytes(self._packer(message).pack(dict(values)))

    def unpack(self, message: str, data: bytes) -> tuple[int | None, dict[str, Any]]:
        """The context, which an event lacks, and the other fields."""
        try:
            values, _ = self._packer(message).unpack(data)
        except struct.error as error:
            raise ValueError(str(error)) from None
        return getattr(values, "context", None), plain(values)
