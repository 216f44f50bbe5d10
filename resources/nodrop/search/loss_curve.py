"""Frame loss over load: RFC 2544 section 26.3."""

from dataclasses import dataclass
from itertools import count

from nodrop.model.errors import InputError
from nodrop.search.terms import Measure, Trial, is_number, require_loads, require_positive, whole_trial


@dataclass(frozen=True)
class LossCurve:
    max_load: float
    trials: tuple[Trial, ...]  # from the max load down
    irregular: str | None

    @property
    def points(self) -> list[tuple[float, float]]:
        """Load as a percentage of the max load, and loss as a percentage of the frames sent."""
        return [(round(100 * trial.load / self.max_load, 9), 100 * trial.loss_ratio) for trial in self.trials]


def frame_loss_curve(
    measure: Measure,
    max_load: float,
    duration_s: float,
    *,
    step_percent: float = 10.0,
    min_load: float | None = None,
) -> LossCurve:
    """Step down from `max_load` until two successive trials lose nothing, or no load is left."""
    require_positive("max load", max_load)
    if min_load is not None:
        require_loads(min_load, max_load)
    require_positive("trial duration", duration_s)
    if not is_number(step_percent) or not 0 < step_percent <= 10:
        raise InputError(f"The step must be above 0 and at most 10 percent, not {step_percent!r}.")
    trials: list[Trial] = []
    for steps in count():
        percent = round(100 - steps * step_percent, 9)
        load = max_load * (percent / 100)
        if percent <= 0 or load < (min_load or 0):
            break
        trials.append(whole_trial(measure, load, duration_s))
        if steps and trials[-1].loss_ratio == trials[-2].loss_ratio == 0:
            return LossCurve(max_load, tuple(trials), None)
    return LossCurve(max_load, tuple(trials), "No two successive trials were free of loss.")
