import pytest

from nodrop.topology import scalars

GOOD = {
    scalars.speed_bps: {
        **dict.fromkeys(["10G", "10g", "10GE", "10 Gbit/s", "10000Mb/s", "1e10", "10_000_000_000"], 10e9),
        **{"2.5 Gbps": 2.5e9, "100M": 1e8, "25GbE": 25e9, "1000000": 1e6},
    },
    scalars.rate_pps: {"30000": 3e4, "30 kpps": 3e4, "1.5M": 1.5e6},
    scalars.mac: {
        **dict.fromkeys(["3C-FD-FE-00-00-01", "3cfd.fe00.0001", "3cfdfe000001"], "3c:fd:fe:00:00:01"),
        **dict.fromkeys(["", "?", "00:00:00:00:00:00"]),
    },
    scalars.pci_address: {"3B:00.1": "0000:3b:00.1", "10000:01:00.0": "10000:01:00.0"},
    scalars.interface: {"enp59s0f0.100": "enp59s0f0.100", "a" * 15: "a" * 15},
    scalars.cpu_list: {"2-5,8": [2, 3, 4, 5, 8], "0": [0], "3, 1 - 3": [3, 1, 2]},
    scalars.host: {"[2001:db8::1]": "2001:db8::1", "my_alias": "my_alias"},
    scalars.host_key: {"ssh-ed25519 AAAA+/b= root@dut": "ssh-ed25519 AAAA+/b="},
    scalars.boolean: {"No": False, "TRUE": True},
}
BAD = {
    scalars.speed_bps: ["10", "10000", "0G", "-1G", "10GB/s", "nan", "inf", "2,5G", "fast"],
    scalars.rate_pps: ["0", "-1", "10G"],
    scalars.mac: ["3c:fd:fe:00:00", "3c:fd:fe:00:00:0g"],
    scalars.pci_address: ["18:00", "18:20.0", "18:00.8", "eth0"],
    scalars.interface: ["", ".", "..", "-x", "a b", "a/b", "eth0:1", "eth%d", "a" * 16, "é" * 8],
    scalars.cpu_list: ["", "5-2", "1,", "-1", "0-9999", "all"],
    scalars.host: ["", "-oProxyCommand=x", "me@dut", "dut:22", "a b"],
    scalars.host_key: ["AAAA", "SHA256:abc"],
    scalars.tcp_port: ["0", "65536", "22.0", "²"],
    scalars.boolean: ["maybe"],
}


@pytest.mark.parametrize(("parse", "text"), [(parse, text) for parse in GOOD for text in GOOD[parse]])
def test_accepted(parse, text):
    assert parse(text) == GOOD[parse][text]


@pytest.mark.parametrize(("parse", "text"), [(parse, text) for parse in BAD for text in BAD[parse]])
def test_refused(parse, text):
    with pytest.raises(ValueError, match=r"must be|ambiguous"):
        parse(text)
