import math
import threading

import numpy as np
import pytest

from benchmarks.soak_accuracy import CASES, soak
from nodrop.model.errors import InputError
from nodrop.search import Trial, plr_search
from nodrop.search.fitting import SHAPES, log_chance
from nodrop.search.posterior import Mixture


def policer(load, duration):
    sent = round(load * duration)
    return Trial(load, duration, sent, max(0, sent - int(3e4 * (duration + 0.025))))


@pytest.mark.parametrize("case", ["erf", "25 ms buffer"])
def test_a_known_critical_load_is_found(case):
    outcome = soak(CASES[case], seed=0, duration_s=600)
    assert outcome.error < 0.01
    assert outcome.held
    assert outcome.width < 0.02


def test_a_short_soak_reports_after_every_trial():
    estimates = []
    last = plr_search(policer, 1000, 3e6, 20, first_trial_s=1, on_estimate=estimates.append)
    assert [len(estimate.trials) for estimate in estimates] == list(range(1, len(last.trials) + 1))
    assert estimates[-1] == last
    assert last.elapsed_s == pytest.approx(20)
    assert [trial.duration for trial in last.trials[:3]] == pytest.approx([1, 1.1, 1.2])
    assert last.critical_load == pytest.approx(3e4, rel=0.02)
    assert last.lower <= 3e4 <= last.upper
    assert 0 < last.stdev < estimates[0].stdev
    assert set(last.by_function) == {"stretch", "erf"}
    assert last.irregular is None


def test_the_posterior_is_computed_while_a_trial_runs_on_the_calling_thread(monkeypatch):
    both = threading.Barrier(2, timeout=60)
    monkeypatch.setattr(Mixture, "refresh", lambda self: both.wait())
    threads = set()

    def measure(load, duration):
        threads.add(threading.current_thread())
        both.wait()
        return policer(load, duration)

    plr_search(measure, 1000, 3e6, 12)
    assert threads == {threading.current_thread()}


def test_an_interrupted_soak_has_handed_over_its_trials():
    estimates = []

    def measure(load, duration):
        if len(estimates) == 3:
            raise KeyboardInterrupt
        return policer(load, duration)

    with pytest.raises(KeyboardInterrupt):
        plr_search(measure, 1000, 3e6, 1800, on_estimate=estimates.append)
    assert len(estimates[-1].trials) == 3
    assert not any(thread.name.startswith("plrsearch") for thread in threading.enumerate())


@pytest.mark.parametrize(("lost", "limit", "word"), [(0, 1e7, "max"), (math.nan, 1e4, "min")])
def test_a_critical_load_outside_the_limits_is_irregular(lost, limit, word):
    found = plr_search(lambda load, duration: Trial(load, duration, load * duration, lost), 1e4, 1e7, 100)
    assert found.critical_load == pytest.approx(limit, rel=0.01)
    assert f"{word} load" in found.irregular


@pytest.mark.parametrize(
    "bad",
    [
        {"duration_s": 0},
        {"min_load": 100},
        {"target_loss_ratio": 0},
        {"first_trial_s": math.nan},
        {"trial_increment_s": -1},
        {"confidence": 95},
    ],
)
def test_impossible_arguments_are_refused_before_any_trial(bad):
    with pytest.raises(InputError):
        plr_search(pytest.fail, **{"min_load": 1, "max_load": 10, "duration_s": 60, **bad})


@pytest.mark.parametrize("load", [0.9e6, 0.97e6, 1e6, 1.02e6, 2e6])
def test_the_tables_match_the_formulas_of_the_plrsearch_draft(load):
    m, a, b = 1e6, 3e4, load
    stretch = (
        a * (1 + math.exp(-m / a)) * math.log((math.exp(b / a) + math.exp(m / a)) / (1 + math.exp(m / a)))
    )
    gauss = a * (math.exp(-(((b - m) / a) ** 2)) - math.exp(-((m / a) ** 2))) / math.sqrt(math.pi)
    erf = (gauss + m * math.erfc(m / a) + (b - m) * math.erfc((m - b) / a)) / (1 + math.erf(m / a))
    ours = [a * math.exp(SHAPES[name].log_at(np.array((b - m) / a))) for name in ("stretch", "erf")]
    assert ours == pytest.approx([stretch, erf], rel=1e-3)


def test_the_likelihood_has_the_stated_mean_and_variance():
    lost = np.arange(500.0)
    chances = np.exp(log_chance(lost, 5.0, 2.0, 0.1) - [math.lgamma(count + 1) for count in lost])
    moments = [chances.sum(), chances @ lost, chances @ (lost - 5) ** 2]
    assert moments == pytest.approx([1, 5, 5 * 3 + 25 * 0.1], rel=1e-4)
