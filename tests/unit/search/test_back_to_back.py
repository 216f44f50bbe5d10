import math
from itertools import count

import pytest

from nodrop.model.errors import InputError
from nodrop.search import back_to_back_search


def holds(longest):
    return lambda frames: max(0, frames - longest)


@pytest.mark.parametrize("longest", [1, 2, 5, 4096, 999_999])
@pytest.mark.parametrize("step", [1, 64])
def test_the_longest_burst_is_found_to_the_step(longest, step):
    found = back_to_back_search(holds(longest), 10**6, 1e6, repeats=1, step_frames=step)
    assert longest - step < found.average_frames <= longest
    assert len(found.bursts) < 28
    assert (found.stdev_frames, found.corrected_buffer_s, found.reached_limit) == (None, None, False)


def test_the_correction_gives_the_real_buffer():
    # A buffer of 1024 frames, drained at 3/4 of the burst's rate, overflows after 4096 frames.
    found = back_to_back_search(holds(4096), 10**6, 1e6, 750e3)
    assert found.longest_bursts == (4096,) * 50
    assert found.implied_buffer_s == pytest.approx(4096e-6)
    assert found.corrected_buffer_s == pytest.approx(1024e-6)
    assert found.irregular is None


def test_repeats_are_independent():
    sizes, now = iter([100, 200, 300]), []

    def measure(frames):
        if frames == 1000:
            now.append(next(sizes))
        return max(0, frames - now[-1])

    found = back_to_back_search(measure, 1000, 1e6, repeats=3)
    assert (found.min_frames, found.average_frames, found.max_frames, found.stdev_frames) == (
        100,
        200,
        300,
        100,
    )


def test_a_second_attempt_forgives_a_chance_loss():
    bursts = count(1)
    found = back_to_back_search(lambda n: next(bursts) % 2 + holds(500)(n), 1000, 1e6, repeats=2, attempts=2)
    assert found.longest_bursts == (500, 500)


def test_reaching_the_limit_is_flagged():
    found = back_to_back_search(holds(10**9), 1000, 1e6, 5e5, repeats=2)
    assert found.reached_limit
    assert "1000 frames" in found.irregular


def test_a_dut_at_line_rate_has_no_corrected_time():
    found = back_to_back_search(holds(10**9), 1000, 1e6, 1e6, repeats=1)
    assert found.corrected_buffer_s is None
    assert "max frame rate" in found.irregular


@pytest.mark.parametrize("lost", [1, -1, math.nan, None])
def test_only_zero_loss_passes(lost):
    found = back_to_back_search(lambda frames: lost, 1000, 1e6, repeats=1)
    assert (found.average_frames, found.irregular) == (0, "Every burst lost frames.")


@pytest.mark.parametrize(
    "bad",
    [{"max_frames": 1.5}, {"repeats": 0}, {"step_frames": 0}, {"max_rate_pps": 0}, {"throughput_pps": -1}],
)
def test_impossible_arguments_are_refused_before_any_burst(bad):
    with pytest.raises(InputError):
        back_to_back_search(pytest.fail, **{"max_frames": 10, "max_rate_pps": 1e6, **bad})
