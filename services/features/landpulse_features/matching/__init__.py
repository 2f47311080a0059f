"""Which records of different sources are one place. docs/matching.md gives the rules.

Records are a frame of `id`, `source`, `x` and `y` in metres, `name`, `category` and `address`.
"""

from landpulse_features.matching.candidates import REACH
from landpulse_features.matching.grouping import CONTEXT, groups, leading_pairs
from landpulse_features.matching.scores import Weights, pairs, read_weights

__all__ = ["CONTEXT", "REACH", "Weights", "groups", "leading_pairs", "pairs", "read_weights"]
