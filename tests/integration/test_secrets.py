"""A password from a topology file, through a real password login and sudo."""

import base64
import logging
import traceback
from dataclasses import replace

import paramiko
import pytest

from nodrop import cli
from nodrop.model.errors import LabError
from nodrop.model.topology import Secret
from nodrop.results.store import load_records
from nodrop.testbed import Options, Session
from nodrop.topology import dump_topology
from tests.integration.test_ssh import PASSWORD, home, host, inner  # noqa: F401
from tests.support.lab import logged_in

# ruff: noqa: F811

WORD = PASSWORD.split()[0]  # what no quoting changes
FORMS = (WORD.encode(), base64.b64encode(WORD.encode()), WORD.encode().hex().encode())


def with_login(lab, login, folder):
    path = folder / "lab.yaml"
    path.write_text(dump_topology(replace(lab, nodes=(lab.generator, replace(lab.duts[0], login=login)))))
    assert WORD in path.read_text()
    return str(path)


def test_a_run_shows_it_in_no_log_record_report_or_command_line(
    lab, host, inner, tmp_path, monkeypatch, capfd
):
    seen, execute = [], paramiko.Channel.exec_command

    def watch(channel, command):
        seen.extend([command, host.query("ps", "-eww", "e", "-o", "args"), *host.read_all(kept_on_host())])
        execute(channel, command)

    def kept_on_host():
        return host.glob("/run/nodrop/*/*.json")

    monkeypatch.setattr(paramiko.Channel, "exec_command", watch)
    results, file = tmp_path / "results", with_login(lab, replace(inner, sudo=True), tmp_path)
    words = ["run", "--topology", file, "--results", str(results), "--dut", "linux", "--method", "verify"]
    assert cli.main([*words, "--test", "64B-1c-ethip4-ip4base-ndrpdr"]) == 0
    assert [record.status for record in load_records(results).records] == ["pass"]
    files = {path: path.read_bytes() for path in results.rglob("*") if path.is_file()}
    assert {"output.xml", "log.html", "index.html"} <= {path.name for path in files}
    assert [path for path, data in files.items() if any(form in data for form in FORMS)] == []
    said = "\n".join(filter(None, [*seen, *capfd.readouterr()]))
    assert "sudo -k -S" in said
    assert WORD not in said


def test_a_refused_one_is_in_no_message_traceback_or_record(lab, inner, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    file = with_login(lab, replace(inner, password=Secret(f"{WORD} but wrong")), tmp_path)
    with (
        Session(Options(topology=file, dut="linux", results=tmp_path / "results")) as session,
        pytest.raises(LabError, match="did not accept the password") as caught,
        session.test("64B-1c-ethip4-ip4base-verify") as test,
    ):
        test.set_up("ethip4-ip4base", "64B", cores=1)
    (record,) = load_records(tmp_path / "results").records
    texts = [*traceback.format_exception(caught.value), caplog.text, record.model_dump_json()]
    assert WORD not in "".join([*texts, repr(session.topology)])


def test_a_sudo_that_asks_for_some_commands_only_does_not_pass_it_on(lab, host, inner):
    """As with a NOPASSWD rule for Python, whose errors would quote the line that sudo left unread."""
    asking = host.read("/run/home/sudo")
    host.write("/run/home/sudo", asking.replace("IFS=", '[ "$6" = true ] || { shift 5; exec "$@"; }\nIFS='))
    try:
        with logged_in(replace(lab.duts[0], login=replace(inner, sudo=True))) as dut:
            assert dut.query("uname", "-n") == "DUT1\n"
    finally:
        host.write("/run/home/sudo", asking)


@pytest.mark.parametrize(
    "line",
    [
        *("password: '{}", 'password: "{}\\q"', "password: {}: x", "password: [{}]", "password: {{{}: 1}}"),
        *("password: *{}", "password: !{} x", "password: @{}", "password:{}", "password {}", "pasword: {}"),
        *(
            "password: {{env: {} x}}",
            "password: x\n    password: {}",
            "jump: me:{}@gate",
            "username: me:{}@x:",
        ),
    ],
)
def test_a_mistake_on_its_line_is_reported_without_it(tmp_path, capsys, line):
    path = tmp_path / "lab.yaml"
    path.write_text(f"nodes:\n  DUT1:\n    type: DUT\n    {line.format(WORD)}\n    host: dut.invalid\n")
    assert cli.main(["check", str(path)]) == 2
    assert WORD not in "".join(capsys.readouterr())
