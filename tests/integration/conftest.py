from contextlib import closing

import pytest

from nodrop.lab.virtual import VirtualLab
from nodrop.topology import load_topology


@pytest.fixture(scope="module")
def lab():
    """The topology of a running 2-node lab."""
    with closing(VirtualLab(load_topology("virtual-2n"))) as running:
        yield running.topology
