"""Checks a message's arguments against its definition, and converts those that are given as text."""

import ast
import re
from collections.abc import Mapping
from ipaddress import IPv4Address, IPv4Interface, IPv6Address, IPv6Interface, ip_address, ip_interface
from typing import Any

from nodrop.duts.vpp.definitions import HEADER_FIELDS, Definitions, Field
from nodrop.duts.vpp.masking import is_secret, without_secrets
from nodrop.model.errors import InputError, unknown

_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


def _mac(text: str) -> str:
    if not re.fullmatch(r"([0-9a-fA-F]{2}:){5}[0-9a-fA-F]{2}", text):
        raise ValueError
    return text


# vpp-papi takes these as text, but lets wrong text through or fails obscurely.
_ADDRESSES: Mapping[str, tuple[Any, str]] = {
    "vl_api_mac_address_t": (_mac, "a MAC address"),
    "vl_api_address_t": (ip_address, "an IP address"),
    "vl_api_ip4_address_t": (IPv4Address, "an IPv4 address"),
    "vl_api_ip6_address_t": (IPv6Address, "an IPv6 address"),
    "vl_api_prefix_t": (ip_interface, "a prefix"),
    "vl_api_ip4_prefix_t": (IPv4Interface, "an IPv4 prefix"),
    "vl_api_ip6_prefix_t": (IPv6Interface, "an IPv6 prefix"),
}


def _wrong(where: str, value: Any, wanted: str) -> InputError:
    shown = "***" if any(map(is_secret, where.split(".")[1:])) else without_secrets(value)
    return InputError(f"{where} cannot be '{shown}': it takes {wanted}.")


def _integer(kind: str, value: Any, where: str) -> int:
    bits = int(kind[1:])
    low, high = (0, 2**bits - 1) if kind[0] == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    text = str(int(value) if isinstance(value, int) else value).strip().lower()
    try:
        # ~0 is VPP's way to say "any" or "none".
        number = high if text == "~0" else int(text, 16 if text.startswith("0x") else 10)
    except ValueError:
        raise _wrong(where, value, "a whole number") from None
    if not low <= number <= high:
        raise _wrong(where, value, f"a number from {low} to {high}")
    return number


def _scalar(kind: str, value: Any, where: str) -> Any:
    try:
        if kind == "bool":
            return _BOOLEANS[str(value).strip().lower()]
        if kind == "f64":
            return float(value)
    except (KeyError, TypeError, ValueError):
        raise _wrong(where, value, "true or false" if kind == "bool" else "a number") from None
    return _integer(kind, value, where)


def _enum(rows: list[Any], value: Any, where: str) -> int:
    """Flags are joined by | or given as a list."""
    members = {row[0]: row[1] for row in rows if isinstance(row, list)}
    kind = next((row["enumtype"] for row in rows if isinstance(row, dict) and "enumtype" in row), "u32")
    total = 0
    for part in value if isinstance(value, list | tuple) else str(value).split("|"):
        word = str(part).strip()
        if word[:1].isdigit():
            total |= _integer(kind, word, where)
        elif word.upper() in members or word in members:
            total |= members[word if word in members else word.upper()]
        else:
            raise unknown(f"value of {where}", word, members)
    return total


def _string(field: Field, value: Any, where: str) -> str:
    text = str(value)
    if not text.isascii():
        raise _wrong(where, value, "ASCII text")
    if field.length and len(text) >= field.length:
        raise _wrong(where, value, f"at most {field.length - 1} characters")
    return text


def _bytes(value: Any, where: str) -> bytes:
    if isinstance(value, list | tuple):
        return bytes(_integer("u8", item, where) for item in value)
    try:
        return value if isinstance(value, bytes) else bytes.fromhex(str(value))
    except ValueError:
        raise _wrong(where, value, "bytes, in hex") from None


def _container(value: Any, kinds: Any, where: str, wanted: str) -> Any:
    """A list or a dictionary may also be written out, as in Python."""
    found = value
    if isinstance(value, str):
        try:
            found = ast.literal_eval(value)
        except (SyntaxError, TypeError, ValueError):
            raise _wrong(where, value, wanted) from None
    if not isinstance(found, kinds):
        raise _wrong(where, value, wanted)
    return found


class Arguments:
    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions

    def convert(self, message: str, given: Mapping[str, Any]) -> dict[str, Any]:
        """Fields that are left out get their defaults, and a list's length is filled in."""
        return self._struct(message, given, message)

    def _struct(self, name: str, given: Mapping[str, Any], where: str) -> dict[str, Any]:
        hidden = HEADER_FIELDS if name in self._definitions else ()
        fields = {field.name: field for field in self._definitions.fields(name) if field.name not in hidden}
        for key in given.keys() - fields.keys():
            if not fields:
                raise InputError(f"{where} takes no fields, but was given '{key}'.")
            raise unknown(f"field of {where}", str(key), fields)
        values: dict[str, Any] = {}
        for key, field in fields.items():
            if (value := self._field(field, given.get(key), f"{where}.{key}")) is not None:
                values[key] = value
            if field.counter:
                count = len(values.get(key, ()))
                if values.setdefault(field.counter, count) != count:
                    raise _wrong(f"{where}.{field.counter}", values[field.counter], f"{count}, for {key}")
                _integer(fields[field.counter].type, count, f"{where}.{field.counter}")
        return values

    def _field(self, field: Field, value: Any, where: str) -> Any:
        if field.length is None:
            return self._value(field.type, value, where)
        if field.type == "string":
            return None if value is None else _string(field, value, where)
        items = [] if value is None else value
        if field.type == "u8":
            items = _bytes(items, where)
        else:
            items = _container(items, list | tuple, where, "a list")
            padded = [*items, *[None] * (field.length - len(items))]
            items = [self._value(field.type, item, f"{where}[{n}]") for n, item in enumerate(padded)]
        if field.length and len(items) > field.length:
            raise _wrong(where, value, f"at most {field.length} items")
        return items

    def _value(self, name: str, value: Any, where: str) -> Any:
        kind, definition = self._definitions.types.get(name, ("scalar", None))
        if name in _ADDRESSES and not isinstance(value, Mapping | bytes | None):
            parse, wanted = _ADDRESSES[name]
            try:
                return str(parse(str(value)))
            except ValueError:
                raise _wrong(where, value, wanted) from None
        if kind == "struct":
            return self._struct(name, _container(value or {}, Mapping, where, "a dictionary"), where)
        if kind == "alias":
            return self._field(Field(definition["type"], name, definition.get("length")), value, where)
        if value is None:
            return None
        if kind == "union":
            return self._union(name, _container(value, Mapping, where, "a dictionary"), where)
        return _enum(definition, value, where) if kind == "enum" else _scalar(name, value, where)

    def _union(self, name: str, given: Mapping[str, Any], where: str) -> dict[str, Any]:
        arms = {field.name: field for field in self._definitions.fields(name)}
        if len(given) != 1:
            raise _wrong(where, dict(given), f"one of {', '.join(arms)}")
        ((key, value),) = given.items()
        if key not in arms:
            raise unknown(f"field of {where}", str(key), arms)
        return {key: self._field(arms[key], value, f"{where}.{key}")}
