"""QEMU's arguments for what the virtual lab lacks: KVM, huge pages and vhost-net."""

from itertools import pairwise

import pytest

from nodrop.guests import GuestSetup
from nodrop.guests.qemu.machine import Machine
from nodrop.hosts.cpus import CpuPlan
from nodrop.model.errors import UnsupportedError
from nodrop.model.guest import GuestLink

MAC = "02:00:00:00:00:01"


def machine(links, program="l3fwd", **settings):
    named = {f"port{number}": link for number, link in enumerate(links)}
    return Machine(GuestSetup(None, "vm", "/run", named, CpuPlan(2, (4, 36), 1), program), "kvm", **settings)


def values(built, option):
    return [value for name, value in pairwise(built.arguments("/image", "/run/vm")) if name == option]


def test_memory_is_whole_huge_pages_on_the_ports_numa_node():
    built = machine([], page_mb=1024)
    assert values(built, "-m") == ["2048"]
    (memory,) = values(built, "-object")
    assert {"size=2048M", "share=on", "hugetlbsize=1024M", "host-nodes=1"} < set(memory.split(","))


def test_control_threads_and_each_hyper_thread_get_a_vcpu():
    built = machine([])
    assert (built.host_cpus, built.cpus) == ((2, 4, 36), CpuPlan(0, (1, 2), 0))
    assert (values(built, "-smp"), values(built, "-cpu")) == (["3"], ["host"])


def test_each_queue_has_an_interrupt_and_a_comma_in_a_path_stays_text():
    built = machine([GuestLink("vhost", "/a,b", MAC, queues=2), GuestLink("tap", "t", MAC)], vhost_net=True)
    vhost, tap = (set(device.split(",")) for device in values(built, "-device")[-2:])
    assert {"vectors=6", "mq=on", "tx_queue_size=1024"} < vhost
    assert "vectors=4" in tap
    assert "vhost=on" in values(built, "-netdev")[1]
    assert values(built, "-chardev")[-1].endswith("path=/a,,b")


def test_more_ports_than_pci_slots_are_refused():
    assert machine([GuestLink("tap", "t", MAC)] * 29).pci_address(28) == "0000:00:1f.0"
    with pytest.raises(UnsupportedError, match="no more than 29 ports"):
        machine([GuestLink("tap", "t", MAC)] * 30)
