"""From a profile to hypotheses and their cells. Plain Python, run once for each profile."""

from monitor.core.models.build import model_of, models_of
from monitor.core.models.measurements import SHIFT_ALLOWANCE
from monitor.core.models.model import Hypothesis, Model
from monitor.core.models.rates import RATE_ALLOWANCE, good_band, neutral

__all__ = ["RATE_ALLOWANCE", "SHIFT_ALLOWANCE", "Hypothesis", "Model", "good_band", "model_of", "models_of", "neutral"]
