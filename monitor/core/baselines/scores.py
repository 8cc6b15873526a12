"""The functions of `models.scale`, made callable from compiled code too."""

from monitor.core.compiled import anywhere
from monitor.core.models import scale

compressed = anywhere(scale.compressed)
level_score = anywhere(scale.level_score)
score = anywhere(scale.score)
score_slope = anywhere(scale.score_slope)
score_of_shift = anywhere(scale.score_of_shift)
mean_of_score = anywhere(scale.mean_of_score)
mean_of_estimate = anywhere(scale.mean_of_estimate)
stand_in = anywhere(scale.stand_in)
