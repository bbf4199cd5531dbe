"""How many dimensions to keep, and what a label is worth.

The question is that of Njaradi and others (arXiv 2605.20105). The formulas are our own derivation.
"""

from contextures.diagnostics.size.advice import recommend_size
from contextures.diagnostics.size.ridge import regression_errors
from contextures.diagnostics.size.spiked import SpikedModel

__all__ = ["SpikedModel", "recommend_size", "regression_errors"]
