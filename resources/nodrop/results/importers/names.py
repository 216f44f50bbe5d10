"""CSIT's test names of each era, as ours."""

import re
from functools import lru_cache
from typing import NamedTuple

_NIC_CODE = r"(?:\dn\d*l?-)?\d+ge\d*p\d(?P<nic>[a-z0-9]+)-"
_NAME = re.compile(
    rf"(?:tc\d+-)?(?:{_NIC_CODE})?(?P<size>\d{{1,9}}k?b|imix)-(?:(?:\d+t)?(?P<cores>\d{{1,4}})c)?-"
    r"(?P<prefix>(?:avf|rdma|mlx5|af-xdp)-)?(?P<scenario>[a-z0-9_.-]+)-(?P<method>[a-z0-9]+)"
)
_METHOD = re.compile(r"(?:^|[-_ .])(mrr|ndr|pdr|ndrpdr|[np]drdisc|soak|reconf)$")
_DRIVERS = {"avf-": "avf", "rdma-": "rdma-core", "mlx5-": "mlx5_core", "af-xdp-": "af_xdp"}
_VENDORS = {"x": "Intel-", "e8": "Intel-", "cx": "Mellanox-"}


class Name(NamedTuple):
    test: str
    method: str | None = None
    scenario: str | None = None
    frame_size: str | None = None
    cores: int | None = None
    nic: str | None = None
    driver: str | None = None


@lru_cache(maxsize=16384)
def parse_name(text: str) -> Name:
    """A name that is not in one of CSIT's forms is kept as it is."""
    match = _NAME.fullmatch(text.lower())
    if not match:
        ending = _METHOD.search(text.lower())
        return Name(text, ending[1] if ending else None)
    size, cores = match["size"].upper(), int(match["cores"]) if match["cores"] else None
    scenario, method, prefix = match["scenario"], match["method"], match["prefix"] or ""
    test = f"{size}-{'' if cores is None else f'{cores}c'}-{prefix}{scenario}-{method}"
    return Name(test, method, scenario, size, cores, nic_model(match["nic"]), _DRIVERS.get(prefix))


def suite_nic(suite: str) -> str | None:
    match = re.search(_NIC_CODE, suite.lower()[:300])
    return nic_model(match["nic"]) if match else None


def nic_model(short: str | None) -> str | None:
    """x710 is the Intel-X710 of tags and topologies."""
    if not short:
        return None
    return next(
        (vendor + short.upper() for start, vendor in _VENDORS.items() if short.startswith(start)), short
    )
