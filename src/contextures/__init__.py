"""Learn a representation from many rows and few labels, and see whether it helped."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from contextures.core.context import Context
    from contextures.core.spectrum import Spectrum
    from contextures.estimators.checks import check_context
    from contextures.estimators.concatenation import Concatenation
    from contextures.estimators.encoder import ContextEncoder
    from contextures.estimators.folds import LabelledKFold
    from contextures.estimators.loading import load
    from contextures.estimators.scoring import score_contexts
    from contextures.estimators.specs import format_spec, parse_spec
    from contextures.estimators.supervised import ContextureClassifier, ContextureRegressor
    from contextures.prepare.sequences import Sequences
    from contextures.runtime.errors import InputError
    from contextures.runtime.notices import ContextureWarning

__version__ = "0.1.0"
__all__ = [
    "Concatenation",
    "Context",
    "ContextEncoder",
    "ContextureClassifier",
    "ContextureRegressor",
    "ContextureWarning",
    "InputError",
    "LabelledKFold",
    "Sequences",
    "Spectrum",
    "check_context",
    "format_spec",
    "load",
    "parse_spec",
    "score_contexts",
]

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "core.context": ["Context"],
    "runtime.errors": ["InputError"],
    "runtime.notices": ["ContextureWarning"],
    "core.spectrum": ["Spectrum"],
    "estimators.checks": ["check_context"],
    "estimators.concatenation": ["Concatenation"],
    "estimators.encoder": ["ContextEncoder"],
    "estimators.folds": ["LabelledKFold"],
    "estimators.loading": ["load"],
    "estimators.scoring": ["score_contexts"],
    "estimators.specs": ["format_spec", "parse_spec"],
    "estimators.supervised": ["ContextureClassifier", "ContextureRegressor"],
    "prepare.sequences": ["Sequences"],
}


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{home}"), name)
    if name in ("contexts", "diagnostics", "solvers"):
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
