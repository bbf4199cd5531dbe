"""Binding a context to some rows, for the diagnostics that need its operator."""

from dataclasses import replace
from functools import partial
from typing import Any

from contextures.core.context import Context, Trait
from contextures.core.labels import read_labels
from contextures.core.sample import Sample
from contextures.data.kinds import as_input
from contextures.operators.sketch import pivoted_sketch
from contextures.runtime.errors import InputError
from contextures.runtime.moved import moved_names

# An exact kernel's cost grows with the square of the rows. Beyond this many it is sketched, with
# landmarks added within these limits until the error is below the aim.
_EXACT_ROWS = 5000
_LEAST_LANDMARKS = 256
_MOST_LANDMARKS = 2000
_SKETCH_AIM = 0.03


def sample_for(context: Context, X: Any, y: Any = None, seed: int = 0) -> Sample:
    """Prepare `X` as `ContextEncoder` would, to build the context's operator on.

    The operator is exact up to 5,000 rows.
    """
    if not isinstance(context, Context):
        raise InputError(f"This needs one context, such as Neighbors(30), and not {context!r}.")
    data = as_input(X).for_labels()
    sample = data.sample(data.preparation(None), seed, merge=not context.has(Trait.PAIRWISE))
    if y is not None and context.has(Trait.LABELS):
        sample = replace(sample, labels=read_labels(y, None))
    if len(sample) > _EXACT_ROWS:
        sketcher = partial(
            pivoted_sketch, least=_LEAST_LANDMARKS, most=_MOST_LANDMARKS, aim=_SKETCH_AIM
        )
        sample = replace(sample, exact_search=False, sketcher=sketcher)
    return sample


__getattr__ = moved_names(__name__)  # for pickles of earlier releases
