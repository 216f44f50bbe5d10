"""Search algorithms. Each gets a `measure` function and knows no hardware."""

from nodrop.search.mlr import mlr_search
from nodrop.search.terms import PRESETS, Goal, GoalResult, Trial

__all__ = ["PRESETS", "Goal", "GoalResult", "Trial", "mlr_search"]
