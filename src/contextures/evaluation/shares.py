"""How many? Each class's share of all rows, or a number's mean, for the whole and each segment."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Any

import numpy as np
from scipy.special import ndtri

from contextures.data.segments import Segments
from contextures.evaluation.examination import Examination
from contextures.evaluation.pile import CountedPile
from contextures.evaluation.representative import have_unlike_columns
from contextures.evaluation.tallying import PileTally, tally_pile
from contextures.learning.corrected_mean import USUAL_RISK
from contextures.learning.tally import Tally, share_records
from contextures.predictors.stages import Fit
from contextures.runtime.budget import Budget
from contextures.runtime.progress import stage
from contextures.runtime.types import Array
from contextures.targets import Target

_MOST_DIFFERENCES = 1000

Records = list[dict[str, Any]]


class Origin(StrEnum):
    """Where the labels came from. The last two allow no interval."""

    ALL = auto()  # every row has one
    DRAWN = auto()
    UNKNOWN = auto()
    UNLIKE = auto()  # unknown, and they are unlike the other rows
    CHOSEN = auto()


@dataclass(frozen=True)
class _Segment:
    by: str
    name: str
    tally: Tally

    def record(self) -> dict[str, Any]:
        counts = {"rows": round(self.tally.n_rows), "drawn_labels": self.tally.n_drawn}
        return {"by": self.by, "segment": self.name, **counts}


def sections_of_shares(
    fit: Fit, examination: Examination | None, pile: CountedPile, budget: Budget, reads_leak: bool
) -> dict[str, Any]:
    """Return the summary's `shares`, and in `counting` what they rest on.

    A model that `reads_leak` may treat labelled rows unlike the others, so it takes no part.
    """
    held = examination.held if examination and not reads_leak else None
    with stage("Counting"):
        counted = tally_pile(fit, held, pile, budget)
        tally, target = counted.tally, pile.labels.target
        origin = _origin(fit, examination, pile, tally)
        by_column = [_segments_of(each, counted) for each in pile.segments]
        segments = [each for column in by_column for each in column]
        shares = share_records(tally.means(), target)
        for each in segments:
            shares += share_records(each.tally.means(), target, each.by, each.name)
        is_bounded = origin not in (Origin.UNLIKE, Origin.CHOSEN)
        counting = {
            "is_asked_for": pile.picks.are_for_counting() or bool(pile.segments),
            "are_shares": target.gives_shares,
            "origin": origin.value,
            "uses_model": counted.uses_model,
            "drawn_labels": tally.n_drawn,
            "skipped_rows": int(tally.asked.are_skipped.sum()),
            "labels_to_halve": tally.labels_to_halve() if is_bounded else None,
            "segments": [each.record() for each in segments],
            "differences": _differences(by_column, target) if is_bounded else [],
        }
    if not is_bounded:
        shares = [each | {"low": None, "high": None} for each in shares]
    return {"shares": shares, "counting": counting}


def _origin(fit: Fit, examination: Examination | None, pile: CountedPile, tally: Tally) -> Origin:
    if len(pile.labels) == pile.n_rows:
        return Origin.ALL
    if pile.chances is not None:
        return Origin.DRAWN if tally.n_drawn else Origin.CHOSEN
    are_unlike = examination.are_unlike if examination else None
    if are_unlike is None:
        are_unlike = have_unlike_columns(fit.problem)
    return Origin.UNLIKE if are_unlike else Origin.UNKNOWN


def _segments_of(segments: Segments, counted: PileTally) -> list[_Segment]:
    codes, tally, n_segments = segments.codes, counted.tally, len(segments.names)
    sizes = np.bincount(codes, minlength=n_segments) if segments.sizes is None else segments.sizes
    n_unasked = sizes - np.bincount(codes[counted.asked], minlength=n_segments)
    of_asked, of_unasked = codes[counted.asked], codes[counted.unasked]
    parts = (tally.part(of_asked == at, of_unasked == at, n) for at, n in enumerate(n_unasked))
    named = zip(segments.names, parts, strict=True)
    return [_Segment(segments.by, name, part) for name, part in named if part.n_rows]


def _differences(by_column: list[list[_Segment]], target: Target) -> Records:
    """List the pairs of segments that differ, the clearest first. Luck lists any in 1 fit of 20.

    That risk is shared out over all the pairs and outputs, by Bonferroni's rule.
    """
    names = target.classes.tolist() or [None]
    n_free = target.compact(np.zeros((1, len(names)))).shape[1]
    compared = [
        [each for each in column if each.tally.n_drawn or not each.tally.n_unasked]
        for column in by_column
    ]
    n_comparisons = n_free * sum(len(each) * (len(each) - 1) // 2 for each in compared)
    found = []
    for segments in (each for each in compared if len(each) > 1):
        clarity = _clarity([each.tally for each in segments], USUAL_RISK / n_comparisons)
        for higher, lower, output in np.argwhere(clarity > 1):
            pair = {"higher": segments[higher].name, "lower": segments[lower].name}
            record = {"class": names[output], "by": segments[0].by, **pair}
            found.append((clarity[higher, lower, output], record))
    found.sort(key=lambda each: -each[0])
    return [record for _, record in found[:_MOST_DIFFERENCES]]


def _clarity(tallies: list[Tally], risk: float) -> Array:
    """Return each segment's lead over each other in each output, in units of what luck can give.

    That is the luck of the labels, by Newcombe's rule, and of which rows fell into the segments.
    """
    means = [each.means(risk) for each in tallies]
    values = np.array([each.value for each in means])
    below = np.array([each.value - each.low for each in means])
    above = np.array([each.high - each.value for each in means])
    sizes = np.array([each.n_rows for each in tallies])[:, None]
    if tallies[0].spread.are_shares:
        pooled = (sizes * values)[:, None] + sizes * values
        pooled /= sizes[:, None] + sizes
        variance = pooled * (1 - pooled)
    else:
        own = np.array([np.nanvar(each.asked.truth, axis=0) for each in tallies])
        labels = np.concatenate([each.asked.truth for each in tallies])
        variance = np.maximum(np.maximum(own[:, None], own), np.nanvar(labels, axis=0))
    of_rows = ndtri(risk / 2) ** 2 * variance * (1 / sizes[:, None] + 1 / sizes)
    luck = np.sqrt(below[:, None] ** 2 + above**2 + of_rows)
    return (values[:, None] - values) / np.where(luck > 0, luck, np.inf)
