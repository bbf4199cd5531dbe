"""The methods that a test compares, each fitted on some of the labels in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from contextures.core.kernels import mean_squared_spread
from contextures.core.maps import Chain, RowMap
from contextures.core.texts import FeaturesAndWords, Words
from contextures.data.labels.guesses import Guesses
from contextures.data.preparation import Preparation
from contextures.data.shapes import is_series
from contextures.data.signals.series_features import SeriesFeatures, Standardised
from contextures.predictors import baselines
from contextures.predictors.assemble import predicting_function
from contextures.predictors.guidance import Corrections
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learn import Candidates
from contextures.predictors.prepare import Problem, Scaling
from contextures.predictors.select import FoldSelection, refit
from contextures.runtime.types import Array, Matrix

#: The methods that can be saved as a model.
SAVABLE = ("model", "linear", "trees")


@dataclass(frozen=True)
class FittedMethod:
    """A method that was fitted on some labels. Rows are named by their place among all labelled."""

    scaling: Scaling
    #: Takes what the scaling's preparation gives a model.
    function: RowMap
    predict: Callable[[Array], Array]
    #: Fits the same method on other labels.
    again: Callable[[Array], "FittedMethod"]
    #: `predict` uses each row's own guess, if there are guesses, and `function` cannot.
    corrections: Corrections | None = None

    def at(self, problem: Problem, rows: Array) -> Array:
        """Predict any input rows, each with its own guess if it has one."""
        outputs = self.function(problem.prepared(self.scaling, rows))
        return self.corrections.after_guess(outputs, rows) if self.corrections else outputs


def fitted_blend(
    candidates: Candidates, scaling: Scaling, selection: FoldSelection
) -> FittedMethod:
    """Fitted again, it keeps its learners' settings and weights, which saves most of the time."""

    def predict(test: Array) -> Array:
        rows, corrections = candidates.labelled[test], selection.corrections
        outputs = selection.blend.predict(selection.heads, rows)
        return corrections.after_both(outputs, rows.labels.rows) if corrections else outputs

    def again(train: Array) -> FittedMethod:
        trials = [member.trial for member in selection.blend.used()]
        heads = refit(trials, candidates.labelled[train])
        return fitted_blend(candidates, scaling, replace(selection, heads=heads))

    function = predicting_function(candidates, selection)
    return FittedMethod(scaling, function, predict, again, selection.corrections)


@dataclass(frozen=True)
class _Version:
    """The labelled `rows` in one form: the scaling's features, or `source` of what it prepares."""

    scaling: Scaling
    rows: LabelledRows
    source: RowMap | None = None

    def on_prepared(self, function: RowMap) -> RowMap:
        if self.source is None:
            return self.scaling.preparation.on_features(function)
        return Chain(self.source, function)


class Baselines:
    """Fits the linear model, on the form of the rows that suits it best, and the trees."""

    def __init__(self, problem: Problem, seed: int, reads_guesses: bool = False) -> None:
        """One that `reads_guesses` has any as columns. It can be tested, but not saved."""
        self.versions = [
            _Version(scaling, replace(scaling.labelled, seed=seed)) for scaling in problem.scalings
        ]
        if is_series(problem.scalings[0].preparation.image_shape):
            self.versions = [_summarised(self.versions[0])]
        self.linear_versions = self.versions
        if problem.scalings[0].preparation.words:
            self.linear_versions = _versions_with_words(problem, self.versions[0])
        if reads_guesses and problem.guesses:
            guesses = problem.guesses[problem.labels.rows]
            self.versions = [_with_guess_columns(each, guesses) for each in self.versions]
            self.linear_versions = [_with_guess_columns(e, guesses) for e in self.linear_versions]

    def fit(self, name: str, train: Array) -> FittedMethod:
        if name == "trees":
            version = self.versions[0]
            function = baselines.fit_trees(version.rows[train])
        else:
            best, function = baselines.fit_linear(
                [each.rows[train] for each in self.linear_versions]
            )
            version = self.linear_versions[best]
        return FittedMethod(
            version.scaling,
            version.on_prepared(function),
            predict=lambda test: function(version.rows.X[test]),
            again=lambda other: self.fit(name, other),
        )


def _with_guess_columns(version: _Version, guesses: Guesses) -> _Version:
    """Together they vary as much as all the other columns, so that no penalty drowns them."""
    X, columns = version.rows.X, guesses.as_outputs()
    if guesses.is_given.any():
        columns[~guesses.is_given] = columns[guesses.is_given].mean(axis=0)
    columns *= np.sqrt(mean_squared_spread(X) / mean_squared_spread(columns))
    joined: Matrix
    if isinstance(X, np.ndarray):
        joined = np.hstack([X, columns])
    else:
        joined = sp.csr_array(sp.hstack([X, sp.csr_array(columns)], format="csr"))
    return replace(version, rows=replace(version.rows, X=joined))


def _summarised(steps: _Version) -> _Version:
    """Return an array of series as standardised summaries, as the baselines of `Future` get it."""
    summaries = SeriesFeatures(steps.scaling.preparation.image_shape)
    values = summaries(steps.rows.X)
    source = Standardised.fit(summaries, values)
    return _Version(steps.scaling, replace(steps.rows, X=source.of_values(values)), source)


def _versions_with_words(problem: Problem, plain: _Version) -> list[_Version]:
    preparation = plain.scaling.preparation
    assert preparation.words
    texts = problem.prepared(plain.scaling, problem.labels.rows)

    def of(source: RowMap) -> _Version:
        rows = replace(plain.rows, X=source(texts).astype(np.float64))
        return _Version(plain.scaling, rows, source)

    if preparation.words.tell_all:
        return [of(Words())]
    if preparation.words.is_embedded_alone:
        return [of(Words()), plain]
    unit = float(np.sqrt(mean_squared_spread(plain.rows.X)))
    return [of(Words()), plain, of(FeaturesAndWords(unit))]


def linear_features(preparation: Preparation) -> str | None:
    """Say in words what the linear baseline may read, if that is not simply the columns."""
    if not preparation.words:
        return None
    if preparation.words.tell_all:
        return "TF-IDF"
    return (
        "TF-IDF or the vectors" if preparation.words.is_embedded_alone else "TF-IDF and the columns"
    )
