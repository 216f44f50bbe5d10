"""Records what tests/unit/vpp/test_replay.py replays: our calls and a real VPP's replies."""

import json

import pytest

from nodrop.duts.vpp.wire import Wire
from nodrop.testbed import Options, Session
from tests.unit.vpp import doubles

pytestmark = pytest.mark.needs("vpp")


@pytest.fixture
def calls(request, monkeypatch):
    if not request.config.getoption("--record"):
        pytest.skip("writes the recordings only with --record")
    calls, exchange = [], Wire.exchange

    def recording(wire, batch, timeout_s):
        replies = exchange(wire, batch, timeout_s)
        for (name, args), reply in zip(batch, replies, strict=True):
            if name in ("sockclnt_create", "get_api_json"):
                continue  # the definitions are VPP's own
            call = [name, doubles.as_json(args)]
            if calls and calls[-1][:2] == call and "show runtime " in args.get("cmd", ""):
                calls.pop()  # of a poll, the last answer will do
            kept = (
                {"retval": reply["retval"], "version": reply["version"]} if name == "show_version" else reply
            )
            calls.append([*call, kept])
        return replies

    monkeypatch.setattr(Wire, "exchange", recording)
    return calls


def record(session, scenario, calls):
    calls.clear()
    with session.test(scenario) as test:
        test.set_up(scenario, "1518B")
        dut, trials = test.dut(), test.start_traffic()  # only a configuration that forwards is kept
        if scenario == doubles.WITH_TELEMETRY:
            dut.reset_telemetry()
            assert trials.run("telemetry", 4 * doubles.TELEMETRY_FRAMES, 0.5).counted_lost == 0
            dut.telemetry()
            dut.counters()
        ring, setup = session.connect().ring, dut.setup
        lab = {
            "generator": ring.generator,
            "dut": ring.duts[0],
            "main": setup.cpus.main,
            "workers": setup.cpus.workers,
            "frame_bytes": setup.frame_bytes,
            "lockable_bytes": setup.host.lockable_bytes,
        }
        lines = ",\n".join(json.dumps(call) for call in calls)
    (doubles.RECORDED / f"{scenario}.json").write_text(
        f'{{"lab": {json.dumps(lab)}, "calls": [\n{lines}\n]}}\n'
    )


@pytest.mark.timeout(3600)
def test_record(calls, tmp_path):
    with Session(Options(dut="vpp", generator="builtin", results=tmp_path)) as session:
        for scenario in doubles.VPP_SCENARIOS:
            record(session, scenario, calls)
    assert [record.status for record in session.records] == ["pass"] * len(doubles.VPP_SCENARIOS)
