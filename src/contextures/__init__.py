"""Learn a representation from many rows and few labels, and see whether it helped."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from contextures.runtime.version import VERSION
from contextures.store.old_names import answer_for_old_modules

if TYPE_CHECKING:
    from contextures.core.context import Context
    from contextures.core.spectrum import Spectrum
    from contextures.data.files.data_file import DataFile
    from contextures.data.sequences.sequences import Sequences
    from contextures.encoders.checks import check_context
    from contextures.encoders.concatenation import Concatenation
    from contextures.encoders.context_encoder import ContextEncoder
    from contextures.encoders.specs import format_spec, parse_spec
    from contextures.encoders.stack import Stack
    from contextures.evaluation.ranking import score_contexts
    from contextures.predictors.estimators import ContextureClassifier, ContextureRegressor
    from contextures.predictors.loading import load
    from contextures.predictors.splitting import LabelledKFold
    from contextures.runtime.errors import InputError
    from contextures.runtime.notices import ContextureWarning
    from contextures.workflows.fit import evaluate
    from contextures.workflows.suggest import suggest

__version__ = VERSION
__all__ = [
    "Concatenation",
    "Context",
    "ContextEncoder",
    "ContextureClassifier",
    "ContextureRegressor",
    "ContextureWarning",
    "DataFile",
    "InputError",
    "LabelledKFold",
    "Sequences",
    "Spectrum",
    "Stack",
    "check_context",
    "evaluate",
    "format_spec",
    "load",
    "parse_spec",
    "score_contexts",
    "suggest",
]

# Names are imported on first use, so that the command line starts at once.
_HOMES = {
    "Concatenation": "encoders.concatenation",
    "Context": "core.context",
    "ContextEncoder": "encoders.context_encoder",
    "ContextureClassifier": "predictors.estimators",
    "ContextureRegressor": "predictors.estimators",
    "ContextureWarning": "runtime.notices",
    "DataFile": "data.files.data_file",
    "InputError": "runtime.errors",
    "LabelledKFold": "predictors.splitting",
    "Sequences": "data.sequences.sequences",
    "Spectrum": "core.spectrum",
    "Stack": "encoders.stack",
    "check_context": "encoders.checks",
    "evaluate": "workflows.fit",
    "format_spec": "encoders.specs",
    "load": "predictors.loading",
    "parse_spec": "encoders.specs",
    "score_contexts": "evaluation.ranking",
    "suggest": "workflows.suggest",
}
_PUBLIC_MODULES = ("contexts", "diagnostics", "extending", "labelling", "solvers", "workflows")

answer_for_old_modules()


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _PUBLIC_MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
