import pytest

from nodrop.cli import main


@pytest.fixture(autouse=True)
def _builds(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").mkdir()
    (tmp_path / "page.deb").write_text("<html>Not found</html>")


@pytest.mark.parametrize(
    ("line", "status", "said"),
    [
        ("gate --base a --new a --dut linux", 2, "kernels cannot be swapped"),
        ("gate --base a --new b", 2, "'b' does not exist"),
        ("gate --base a --new page.deb", 2, "nor a Debian package"),
        ("gate --base a --new dut:b", 2, "must be absolute"),
        ("gate --base a --new a --max-runs 1", 2, "max runs"),
        ("gate --base a --new a --budget 0", 2, "budget"),
        ("gate --base a --new a --junit page.deb/x.xml", 2, "Cannot write"),
        ("bisect --builds a", 2, "two or more"),
        ("bisect --git --base a --new b", 125, "Skipping"),
        ("bisect --git --base b --new a", 130, "does not exist"),
        ("bisect --git --base a --new a --dut nope", 130, "Unknown DUT"),
    ],
)
def test_bad_input_touches_no_lab(capsys, line, status, said):
    assert main(line.split()) == status
    assert said in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--include IP6FWDANDBASE", ["78B-1c-ethip6-ip6base-mrr"]),
        ("--include IP4FWDANDBASE --cores 2", ["64B-2c-ethip4-ip4base-mrr"]),
        ("--include IP4FWDANDBASEAND1518BANDNDRPDR", ["1518B-1c-ethip4-ip4base-ndrpdr"]),
        ("--test IMIX-2c-eth-l2xcbase-ndrpdr", ["IMIX-2c-eth-l2xcbase-ndrpdr"]),
    ],
)
def test_the_default_is_mrr_at_the_smallest_frame_on_one_core(capsys, flags, names):
    assert main(["gate", "--base=a", "--new=a", "--dry-run", *flags.split()]) == 0
    assert capsys.readouterr().out.split() == names
