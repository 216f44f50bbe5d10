import pytest

LAB = """\
nodes:
  TG:
    type: TG
    host: tg.invalid
    interfaces:
      port1: {pci_address: 0000:18:00.0, link: link1, model: Intel-X710}
      port2: {pci_address: 0000:18:00.1, link: link2, model: Intel-X710}
  DUT1:
    type: DUT
    host: dut.invalid
    interfaces:
      port1: {pci_address: 0000:3b:00.0, link: link1}
      port2: {pci_address: 0000:3b:00.1, link: link2}
"""


@pytest.fixture
def write(tmp_path):
    def write(content):
        path = tmp_path / "lab.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def lab(write):
    """A good file of 13 lines. `more` is appended from line 14, where an indent of 4 adds keys to DUT1."""

    def lab(more="", old="", new=""):
        assert old in LAB
        return write(LAB.replace(old, new, 1) + more + "\n")

    return lab
