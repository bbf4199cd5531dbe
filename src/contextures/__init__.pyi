"""The public names. `__init__.py` reads this file, and imports each name on its first use."""

from . import contexts as contexts
from . import diagnostics as diagnostics
from . import extending as extending
from . import labelling as labelling
from . import solvers as solvers
from . import workflows as workflows
from .core.context import Context as Context
from .core.spectrum import Spectrum as Spectrum
from .data.files.data_file import DataFile as DataFile
from .data.sequences.sequences import Sequences as Sequences
from .encoders.checks import check_context as check_context
from .encoders.concatenation import Concatenation as Concatenation
from .encoders.context_encoder import ContextEncoder as ContextEncoder
from .encoders.specs import format_spec as format_spec
from .encoders.specs import parse_spec as parse_spec
from .encoders.stack import Stack as Stack
from .evaluation.ranking import score_contexts as score_contexts
from .predictors.estimators import ContextureClassifier as ContextureClassifier
from .predictors.estimators import ContextureRegressor as ContextureRegressor
from .predictors.estimators import ContextureTagger as ContextureTagger
from .predictors.loading import load as load
from .predictors.splitting import LabelledKFold as LabelledKFold
from .runtime.errors import InputError as InputError
from .runtime.notices import ContextureWarning as ContextureWarning
from .workflows.explore import explore as explore
from .workflows.filling import fill as fill
from .workflows.fit import evaluate as evaluate
from .workflows.suggest import suggest as suggest

__version__: str
