"""The public names. `__init__.py` reads this file, and imports each name on its first use."""

from .applying import embed_file as embed_file
from .applying import predict_file as predict_file
from .applying import transform_file as transform_file
from .exploration import Exploration as Exploration
from .explore import explore_file as explore_file
from .filling import check_fill as check_fill
from .filling import fill_file as fill_file
from .fit import fit_file as fit_file
from .results import FitResult as FitResult
from .results import Result as Result
from .studies import audit_file as audit_file
from .studies import compare_files as compare_files
from .studies import score_file as score_file
from .studies import size_file as size_file
from .suggest import suggest_file as suggest_file
