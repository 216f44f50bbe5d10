"""Measurement methods. Each runs trials and puts its figures into the record."""

from collections.abc import Callable

from nodrop.model.errors import unknown
from nodrop.testbed.methods import rates, throughput
from nodrop.testbed.methods.context import Context

METHODS: dict[str, Callable[[Context], None]] = {
    "ndrpdr": throughput.ndrpdr,
    "mrr": rates.mrr,
}


def find_method(name: str) -> Callable[[Context], None]:
    if name.lower() not in METHODS:
        raise unknown("method", name, METHODS)
    return METHODS[name.lower()]
