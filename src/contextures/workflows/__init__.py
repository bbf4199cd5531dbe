"""What the commands do, as Python functions of files."""

from contextures.workflows.applying import embed_file, predict_file, transform_file
from contextures.workflows.exploration import Exploration
from contextures.workflows.explore import explore_file
from contextures.workflows.filling import check_fill, fill_file
from contextures.workflows.fit import fit_file
from contextures.workflows.results import FitResult, Result
from contextures.workflows.studies import audit_file, compare_files, score_file, size_file
from contextures.workflows.suggest import suggest_file

__all__ = [
    "Exploration",
    "FitResult",
    "Result",
    "audit_file",
    "check_fill",
    "compare_files",
    "embed_file",
    "explore_file",
    "fill_file",
    "fit_file",
    "predict_file",
    "score_file",
    "size_file",
    "suggest_file",
    "transform_file",
]
