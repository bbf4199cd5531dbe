"""Binding a context to some rows, for the diagnostics that need its operator."""

from dataclasses import replace
from typing import Any

from contextures.core.context import Context, Trait
from contextures.core.labels import read_labels
from contextures.core.sample import Sample
from contextures.data.kinds import as_input
from contextures.operators.sketch import sketched
from contextures.runtime.errors import InputError

# An exact kernel's cost grows with the square of the rows. Beyond this many it is sketched.
_EXACT_ROWS = 5000
_MOST_LANDMARKS = 2000


def sample_for(context: Context, X: Any, y: Any = None) -> Sample:
    """Prepare `X` as `ContextEncoder` would, to build the context's operator on.

    The operator is exact up to 5,000 rows.
    """
    if not isinstance(context, Context):
        raise InputError(f"This needs one context, such as Neighbors(30), and not {context!r}.")
    data = as_input(X).for_labels()
    sample = data.sample(data.preparation(None), 0, merge=not context.has(Trait.PAIRWISE))
    if y is not None and context.has(Trait.LABELS):
        sample = replace(sample, labels=read_labels(y, None))
    return sketched(sample, _MOST_LANDMARKS) if len(sample) > _EXACT_ROWS else sample
