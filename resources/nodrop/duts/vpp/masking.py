"""Keeps the keys and passwords in calls to VPP out of the history and of messages."""

import re
from collections.abc import Mapping
from typing import Any

_FIELD = re.compile(r"(crypto|integrity|private|auth)_key$|secret|password|^key$")
_WORD = re.compile(r"((?:crypto-key|integ-key|private-key|secret|password|shared-key-mic(?: +hex)?) +)\S+")


def is_secret(field: object) -> bool:
    return bool(_FIELD.search(str(field)))


def without_secrets(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: "***" if is_secret(key) else without_secrets(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [without_secrets(item) for item in value]
    return value.hex() if isinstance(value, bytes) else value


def mask_line(line: str) -> str:
    return _WORD.sub(r"\1***", line)
