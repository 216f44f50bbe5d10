"""Search algorithms. Each gets a `measure` function and knows no hardware."""

from nodrop.search import proof
from nodrop.search.back_to_back import BackToBackResult, Burst, back_to_back_search
from nodrop.search.loss_curve import LossCurve, frame_loss_curve
from nodrop.search.mlr import mlr_search
from nodrop.search.plr import SoakEstimate, check_soak, plr_search
from nodrop.search.terms import PRESETS, Goal, GoalResult, Trial

__all__ = [
    "PRESETS",
    "BackToBackResult",
    "Burst",
    "Goal",
    "GoalResult",
    "LossCurve",
    "SoakEstimate",
    "Trial",
    "back_to_back_search",
    "check_soak",
    "frame_loss_curve",
    "mlr_search",
    "plr_search",
    "proof",
]
