"""Gathering what the shares rest on from a fit and its test. Nothing is fitted here."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from contextures.encoders.thinning import spread_rows
from contextures.evaluation.nested import HeldOut, quietly
from contextures.evaluation.pile import CountedPile
from contextures.learning.tally import Asked, Tally, Unasked
from contextures.predictors.methods import FittedMethod
from contextures.predictors.near_copies import near_copies
from contextures.predictors.stages import Fit
from contextures.runtime.budget import Budget
from contextures.runtime.notices import holding
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

# Only some rows are predicted, which the interval allows for. These for each drawn label add a
# tenth of the variance of a plain count. Where shares are the point of the fit, more are worth it.
_ROWS_A_LABEL, _ROWS_A_LABEL_TO_COUNT = 10, 50
_LEAST_PREDICTED, _MOST_PREDICTED = 1000, 20_000
_MOST_FOR_A_TUNED_NETWORK = 2000  # each fold's network must read them anew
_MOST_OUTPUTS = 5_000_000
# If more than this share of the other rows are in groups without a label, then whole groups, and
# not single rows, may have been picked.
_UNSEEN_GROUPS_SHARE = 0.1


@dataclass(frozen=True)
class PileTally:
    """A `tally`, and the pile's rows that it has as `asked` and `unasked`."""

    tally: Tally
    asked: Array
    unasked: Array
    uses_model: bool = False


def tally_pile(fit: Fit, held: HeldOut | None, pile: CountedPile, budget: Budget) -> PileTally:
    """Correct the predictions of the test's models, or else only count the labels."""
    held_at = np.full(pile.n_listed, -1)
    held_at[pile.places] = np.arange(len(pile.places))
    counted = _counted(fit, pile, held_at)
    asked, unasked = held_at[counted.asked], held_at[counted.unasked]
    if not len(unasked) or (asked < 0).any():
        return counted
    if not counted.tally.n_drawn:
        return _only_predicted(fit, counted, unasked)
    if held is None or not _tests_all_times(fit, held):
        return counted
    with quietly():
        corrected = budget.attempt(partial(_corrected, fit, held, counted, asked, unasked))
    if corrected is None:
        return counted
    if corrected.tally.n_drawn < counted.tally.n_drawn:  # the test held out only some of them
        return min(corrected, counted, key=_width)
    return corrected


def _counted(fit: Fit, pile: CountedPile, held_at: Array) -> PileTally:
    """Return the tally in which each row is predicted to be like the labels' mean."""
    labels = pile.labels
    asked = np.concatenate([labels.rows, pile.skipped_rows()])
    chances = pile.chances_of(asked)
    truth = np.full((len(asked), labels.target.n_outputs), np.nan)
    truth[: len(labels)] = labels.targets
    of_labels = chances[: len(labels)]
    weights = np.divide(1, of_labels, out=np.zeros(len(labels)), where=of_labels > 0)
    usual = np.average(labels.targets, axis=0, weights=weights if weights.any() else None)

    others = np.setdiff1d(pile.places, asked)
    unasked = others[spread_rows(len(others), _n_to_predict(fit, pile, int((chances > 0).sum())))]
    copies = _copies(fit, pile, held_at[np.concatenate([asked, unasked])])
    tally = Tally.of(
        Asked(
            np.tile(usual, (len(asked), 1)),
            copies[: len(asked)],
            truth,
            chances,
            _drawn_together(fit, pile, held_at[asked], held_at[unasked]),
            pile.picks.are_chosen(asked),
        ),
        Unasked(np.tile(usual, (len(unasked), 1)), copies[len(asked) :]),
        pile.n_rows - len(asked),
        labels.target,
    )
    return PileTally(tally, asked, unasked)


def _n_to_predict(fit: Fit, pile: CountedPile, n_drawn: int) -> int:
    is_the_point = pile.picks.are_for_counting() or bool(pile.segments)
    wanted = n_drawn * (_ROWS_A_LABEL_TO_COUNT if is_the_point else _ROWS_A_LABEL)
    most = _MOST_FOR_A_TUNED_NETWORK if fit.settings.tunes_text else _MOST_PREDICTED
    return min(max(wanted, _LEAST_PREDICTED), most, _MOST_OUTPUTS // pile.labels.target.n_outputs)


def _copies(fit: Fit, pile: CountedPile, rows: Array) -> Array:
    """Number the fit's `rows`, with one number for copies. A row that it lacks (−1) has none.

    Near-copies take time to find. They matter if a draw passed over them, or a test joined some.
    """
    problem = fit.problem
    sample, is_held = problem.sample, rows >= 0
    copies = -1 - np.arange(len(rows))
    copies[is_held] = sample.inverse[rows[is_held]]
    n_distinct = len(np.unique(sample.inverse[problem.labels.rows]))
    were_joined = fit.examples.groups is None and problem.hold_out.timeline is None
    were_joined &= len(np.unique(problem.hold_out.groups)) < n_distinct
    if (were_joined or pile.chances is not None) and len(rows) > len(pile.labels):
        preparation, n_outputs = problem.scalings[0].preparation, pile.labels.target.n_outputs
        copies[is_held] = near_copies(problem.data, preparation, sample, rows[is_held], n_outputs)
    return copies


def _drawn_together(fit: Fit, pile: CountedPile, asked: Array, unasked: Array) -> Array:
    """We draw single rows. Labels of unknown origin may be of whole groups, or stretches."""
    singly, groups = np.arange(len(asked)), fit.examples.groups
    if pile.chances is not None or (asked < 0).any():
        return singly
    hold_out = fit.problem.hold_out
    if groups is None:
        is_stretched = hold_out.timeline is not None and len(hold_out.groups) == len(asked)
        return hold_out.groups if is_stretched else singly
    are_unseen = ~np.isin(groups[unasked], groups[asked])
    return groups[asked] if are_unseen.sum() > _UNSEEN_GROUPS_SHARE * len(unasked) else singly


def _tests_all_times(fit: Fit, held: HeldOut) -> bool:
    """A test that goes by time shows the residuals of another task than that of the other rows."""
    by_time = (fit.examples.times, held.plan.drift_times, fit.problem.hold_out.timeline)
    return all(each is None for each in by_time)


def _only_predicted(fit: Fit, counted: PileTally, unasked: Array) -> PileTally:
    """No label can correct anything, so the saved model's word stands."""
    with holding():
        outputs = fit.model.function(fit.problem.prepared(fit.scaling, unasked))
    predicted = fit.with_own_guesses(outputs, unasked)
    tally = replace(counted.tally, unasked=replace(counted.tally.unasked, predicted=predicted))
    return replace(counted, tally=tally, uses_model=True)


def _corrected(
    fit: Fit, held: HeldOut, counted: PileTally, asked: Array, unasked: Array
) -> PileTally:
    """Predict each row by one fold's model, so that the residuals are of the very same models."""
    rows, old = np.concatenate([asked, unasked]), counted.tally
    folds = _folds_of_rows(fit, held)[rows]
    is_tested = np.isin(asked, held.labels.rows)
    chances = old.asked.chances * (is_tested | old.asked.are_skipped)
    predicted = np.concatenate([old.asked.predicted, old.unasked.predicted])
    is_needed = np.concatenate([(chances > 0) | old.asked.may_be_late, np.ones(len(unasked), bool)])

    def fill(job: tuple[int, FittedMethod]) -> None:
        number, fitted = job
        if (is_own := is_needed & (folds == number)).any():
            predicted[is_own] = fitted.at(fit.problem, rows[is_own])

    parallel(fill, list(enumerate(held.fitted)))
    tally = Tally.of(
        replace(old.asked, predicted=predicted[: len(asked)], chances=chances),
        replace(old.unasked, predicted=predicted[len(asked) :]),
        old.n_unasked,
        held.labels.target,
    )
    return replace(counted, tally=tally, uses_model=True)


def _folds_of_rows(fit: Fit, held: HeldOut) -> Array:
    """Give each of the fit's rows a fold. It is that which tested the row's group, if one did."""
    groups = np.arange(len(fit.problem.data))
    if fit.examples.groups is not None:
        groups = np.unique(fit.examples.groups, return_inverse=True)[1]
    folds = held.plan.rows.rng("shares").permutation(groups.max() + 1) % len(held.fitted)
    for number, (_, _, test) in enumerate(held.folds()):
        folds[groups[fit.problem.labels.rows[test]]] = number
    return folds[groups]


def _width(counted: PileTally) -> float:
    means = counted.tally.means()
    return float((means.high - means.low).sum())
