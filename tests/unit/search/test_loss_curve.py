import pytest

from nodrop.model.errors import InputError
from nodrop.search import Trial, frame_loss_curve


def limit(rate, stall_at=None):
    return lambda load, duration: Trial(
        load, duration, round(load), max(load == stall_at, round(load) - rate)
    )


def test_the_curve_ends_after_two_lossless_trials():
    curve = frame_loss_curve(limit(720), 1000, 1)
    assert [(load, round(loss)) for load, loss in curve.points] == [
        (100, 28),
        (90, 20),
        (80, 10),
        (70, 0),
        (60, 0),
    ]
    assert curve.irregular is None


def test_the_lossless_trials_must_be_successive():
    curve = frame_loss_curve(limit(1000, stall_at=950), 1000, 1, step_percent=5)
    assert [load for load, _ in curve.points] == [100, 95, 90, 85]


@pytest.mark.parametrize(("min_load", "last_load"), [(None, 100), (450, 500)])
def test_a_curve_that_runs_out_of_loads_is_irregular(min_load, last_load):
    curve = frame_loss_curve(limit(0), 1000, 1, min_load=min_load)
    assert curve.trials[-1].load == last_load
    assert curve.irregular


@pytest.mark.parametrize(
    "bad", [{"step_percent": 0}, {"step_percent": 11}, {"duration_s": 0}, {"max_load": -1}]
)
def test_impossible_arguments_are_refused_before_any_trial(bad):
    with pytest.raises(InputError):
        frame_loss_curve(pytest.fail, **{"max_load": 1000, "duration_s": 1, **bad})
