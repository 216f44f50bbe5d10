import json

from nodrop.cli import main


def test_warnings_exit_0(lab, capsys):
    path = lab("    zzz: 1")
    assert main(["check", str(path), "virtual-3n"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        f"{path}:14: warning: DUT1: unknown key 'zzz'. It is ignored.",
        f"{path}: ok: 2-node (TG - DUT1 - TG), NICs: unknown",
        "virtual-3n: ok: 3-node virtual (TG - DUT1 - DUT2 - TG), NICs: veth",
    ]


def test_errors_exit_2_and_later_files_are_still_checked(lab, capsys):
    assert main(["check", "--json", str(lab("    port: 0")), "absent.yaml", "virtual-2n"]) == 2
    bad, absent, good = json.loads(capsys.readouterr().out)
    assert (bad["ok"], bad["problems"][0]["line"], bad["problems"][0]["severity"]) == (False, 14, "error")
    assert "No such file" in absent["problems"][0]["message"]
    assert (good["ok"], good["nodes"], good["nics"], good["problems"]) == (True, 2, ["veth"], [])
