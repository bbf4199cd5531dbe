"""Will an embedding handle combinations of factors that it has never seen?

After Uselis, Dittadi and Oh (ICML 2025). `factors` is always a DataFrame or an array with a column
for each factor, in which NaN or None is a missing label.
"""

from contextures.diagnostics.composition.auditing import audit
from contextures.diagnostics.composition.design import is_determined, suggest_combinations
from contextures.diagnostics.composition.geometry import linearity, orthogonality
from contextures.diagnostics.composition.probing import decodability, zero_shot_accuracy
from contextures.diagnostics.composition.recovery import FactorRecovery
from contextures.diagnostics.composition.splits import CombinationSplit
from contextures.diagnostics.composition.synthetic import coloured_digits, sprites

__all__ = [
    "CombinationSplit",
    "FactorRecovery",
    "audit",
    "coloured_digits",
    "decodability",
    "is_determined",
    "linearity",
    "orthogonality",
    "sprites",
    "suggest_combinations",
    "zero_shot_accuracy",
]
