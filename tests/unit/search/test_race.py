from statistics import fmean, geometric_mean

import pytest

from benchmarks.dut_models import TUNING
from benchmarks.search_race import MEAN_LIMITS, MODEL_LIMIT, cold, reference, run, warm
from nodrop.search import PRESETS

# One model of each kind. The time is simulated and the models are seeded, so the ratios are exact.
KINDS = ["hard limit", "large buffer", "sharp knee", "jitter", "rare stalls", "collapse", "rise", "line rate"]
SEEDS = range(25)


@pytest.mark.parametrize("preset", PRESETS)
def test_less_testbed_time_than_the_reference_for_the_same_result(preset):
    colds, warms = [], []
    for kind in KINDS:
        theirs, ours, hinted = (
            run(each, TUNING[kind], PRESETS[preset], SEEDS) for each in (reference, cold, warm)
        )
        colds.append(ours.seconds / theirs.seconds)
        warms.append(hinted.seconds / theirs.seconds)
        for runs in (ours, hinted):
            means = [fmean(shares) for shares in runs.shares]
            assert means == pytest.approx([fmean(shares) for shares in theirs.shares], abs=0.005), kind
    assert geometric_mean(warms) < geometric_mean(colds) <= MEAN_LIMITS[preset]
    assert max(colds) <= MODEL_LIMIT
