"""The classifier, the regressor and the tagger: what each of them answers once it is fitted."""

from operator import attrgetter
from typing import Any, cast

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import accuracy_score, r2_score

from contextures.core.labels import check_one_each, labels_for
from contextures.data.in_memory import row_by_row
from contextures.data.labels.guesses import Guesses
from contextures.data.labels.tags_in_memory import with_tags_read
from contextures.predictors.predictor import Predictor
from contextures.runtime.advice.python import ESTIMATOR_NAMES
from contextures.runtime.checks import check_between
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as
from contextures.targets import Tags

_ARGUMENTS = """

    It learns representations from all the rows, labelled or not. The labels then weigh probes of
    those against kernels and trees on the raw columns. `evaluate` also tests the result.

    Parameters
    ----------
    contexts : list of Context or encoder, optional
        The contexts to try. By default, two of `Neighbors`, `Linear` and `RBF`.
    n_components : int, optional
        The width of `transform`. By default the labels choose it.
    probe : {"auto", "polynomial", "inverse_laplacian", "truncated"}
        How a probe weighs a contexture's components.
    raw : bool
        Whether models of the raw columns may join the blend.
    time_limit : float, optional
        Seconds to aim for, by thinning the rows, leaving out learners and stopping networks.
    solver : str or Solver
        As for `ContextEncoder`.
    scale : bool, optional
        Whether to standardise the columns. By default tables are, and for matrices the labels
        choose.
    device, memory, n_jobs, random_state
        As for `ContextEncoder`.
    pretrained : "auto", None, str or Pretrained
        "auto" gives prose, photos and recordings a pretrained model, which is downloaded once.
        None gives them none. Any other text model reads the one column of text. A text's vectors
        join its n-grams.
    columns : dict, optional
        The kind of some of a table's columns, by name, as for `DataFile`.
    fine_tune : bool, optional
        Whether to go on training with the labels, from the fit's own network or from the
        `pretrained` model. The result is one more learner in the blend. By default a model of text
        is tuned if torch is installed, the labels are enough, and it takes a few minutes at most.

    Attributes
    ----------
    encoder_ : ContextEncoder or Concatenation
        The fitted encoder of the context that served the labels best. `transform` gives its
        components.
    mix_ : list of dict
        For each learner, its `weight`, its error `alone`, and the blend's error `without` it. The
        errors are shares of that of always predicting the mean.
    n_components_ : int
        The width of `transform`.
"""


class _ClassPredictor(Predictor):
    """What a classifier and a tagger both answer."""

    classes_ = property(attrgetter("fitted_.target.classes"))

    def predict_proba(self, X: Any, guess: Any = None) -> Array:
        """Give each class's probability.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        guess : array-like of shape (n_rows,) or str, optional
            As for `fit`. By default the column that the fit had, if `X` has that.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of `classes_`.
        """
        return self._predicted(X, np.asarray, guess)

    def predict_sure(self, X: Any, accuracy: float = 0.95, guess: Any = None) -> Array:
        """Mark the rows that the model is sure enough of. It must come from `evaluate`.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        accuracy : float
            The share of the marked rows that must be right. If the held-out labels cannot promise
            it, no row is marked, and a warning says why.
        guess : array-like of shape (n_rows,) or str, optional
            As for `fit`. By default the column that the fit had, if `X` has that.

        Returns
        -------
        ndarray of bool, of shape (n_rows,)
            A row that is unlike any in training is never marked.
        """
        fitted = self._fitted()
        least = fitted.sure_from(accuracy)

        def finish(outputs: Array, guesses: Guesses | None) -> Array:
            return fitted.sure(outputs, least(guesses))

        return self._answered(fitted.marked(fitted.function), X, guess, finish)


@saved_as("ContextureClassifier")
class ContextureClassifier(ClassifierMixin, _ClassPredictor):
    __doc__ = f"""A classifier for many rows and few labels.{_ARGUMENTS}\
    classes_ : ndarray
        The classes, in the order of the columns of `predict_proba`.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.datasets import make_moons
    >>> from contextures import ContextureClassifier
    >>> X, truth = make_moons(400, noise=0.06, random_state=0)
    >>> y = np.where(np.arange(400) < 12, truth, np.nan)  # only 12 rows have a label
    >>> model = ContextureClassifier(random_state=0).fit(X, y)
    >>> model.score(X, truth) > 0.95
    True
    """
    task = "classification"

    def predict(self, X: Any, threshold: float | None = None, guess: Any = None) -> Array:
        """Give the most probable class.

        A model that `evaluate` judged by balanced accuracy gives the class that is best by that.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        threshold : float, optional
            For two classes, give the rarer one from this probability on.
        guess : array-like of shape (n_rows,) or str, optional
            As for `fit`. By default the column that the fit had, if `X` has that.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        fitted = self._fitted()
        answer = fitted.target.decode if threshold is None else fitted.cut_at(threshold)
        return self._predicted(X, answer, guess)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the accuracy on the rows that have a label.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        y : array-like of shape (n_rows,)
            The true classes, with NaN or None for rows to skip.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        return self._score(accuracy_score, X, y, sample_weight)


@saved_as("ContextureRegressor")
class ContextureRegressor(RegressorMixin, Predictor):
    __doc__ = f"""A regressor for many rows and few labels.{_ARGUMENTS}
    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextureRegressor
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> truth = X[:, 0] * X[:, 1]
    >>> model = ContextureRegressor(random_state=0).fit(X[:60], truth[:60], X_unlabelled=X[60:])
    >>> model.score(X, truth) > 0.9
    True
    """
    task = "regression"

    def predict(self, X: Any, guess: Any = None) -> Array:
        """Predict the number.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        guess : array-like of shape (n_rows,) or str, optional
            As for `fit`. By default the column that the fit had, if `X` has that.

        Returns
        -------
        ndarray of shape (n_rows,)
        """
        return self._predicted(X, self._fitted().target.decode, guess)

    def predict_interval(self, X: Any, coverage: float = 0.9, guess: Any = None) -> Array:
        """Give a range for each number. The model must come from `evaluate`.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        coverage : float
            The share of rows whose truth should lie in their range, if they are like those tested.
        guess : array-like of shape (n_rows,) or str, optional
            As for `fit`. By default the column that the fit had, if `X` has that.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            The low and the high ends.
        """
        fitted = self._fitted()
        fitted.check_coverage(coverage)

        def finish(outputs: Array, guesses: Guesses | None) -> Array:
            return fitted.interval(outputs, coverage, guesses)

        return self._answered(fitted.watched(), X, guess, finish)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure R² on the rows that have a label.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        y : array-like of shape (n_rows,)
            The true numbers, with NaN or None for rows to skip.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        return self._score(r2_score, X, y, sample_weight)


@saved_as("ContextureTagger")
class ContextureTagger(_ClassPredictor):
    __doc__ = f"""A model that gives each row any number of tags, for many rows and few labels.

    Its `y` has a list of tags for each row, where [] is a row without tags and None an unlabelled
    one. Or `y` is a matrix of 0s and 1s with a column for each tag, where an unlabelled row is all
    NaN. `predict` answers in the same form.{_ARGUMENTS}\
    classes_ : ndarray
        The tags, in the order of the columns of `predict_proba`.
    thresholds_ : ndarray
        The probability from which each tag is given.

    Examples
    --------
    >>> import numpy as np
    >>> from contextures import ContextureTagger
    >>> X = np.random.default_rng(0).normal(size=(200, 2))
    >>> y = [["right"] * int(a > 0) + ["up"] * int(b > 0) for a, b in X[:50]]
    >>> model = ContextureTagger(random_state=0).fit(X, y + [None] * 150)
    >>> model.predict([[1.0, 1.0], [-1.0, 1.0], [-1.0, -1.0]])
    [['right', 'up'], ['up'], []]
    """
    task = "tags"
    thresholds_ = property(attrgetter("fitted_.target.thresholds"))

    def predict(self, X: Any, threshold: float | None = None) -> Any:
        """Give each row's tags.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        threshold : float, optional
            Give every tag from this probability on, and not from its own in `thresholds_`.

        Returns
        -------
        list of lists, or ndarray of shape (n_rows, n_tags)
            The matrix of 0s and 1s if the model was fitted on one.
        """
        target = self._tags()
        if threshold is not None:
            check_between("threshold", threshold)
            target = target.cut_at(threshold)
        marks = self._predicted(X, target.marks)
        return marks.astype(int) if target.is_matrix else target.lists(np.asarray(marks))

    @row_by_row("X", "y", "sample_weight")
    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Measure the F1 score over all tags (micro-F1), on the rows that have a label.

        Parameters
        ----------
        X : table, matrix, list of texts or Sequences
            As for `transform`.
        y : list of lists, or matrix
            The true tags, as for `fit`. One that the model does not know counts as missed.
        sample_weight : array-like of shape (n_rows,), optional
            How much each row counts.

        Returns
        -------
        float
        """
        target = self._tags()
        y = with_tags_read(y, has_tags=True)
        labels = labels_for(y, self.task)
        answers = np.asarray(self._predicted(X, target.marks))
        check_one_each("y", y, len(answers))
        given = cast(Tags, labels.target)
        if given.is_matrix and np.array_equal(given.classes, np.arange(given.n_outputs)):
            if given.n_outputs != target.n_outputs:
                raise InputError(f"y needs a column for each of the {target.n_outputs:,} tags.")
            given = target  # columns without names go by their order
        pairs = zip(given.lists(labels.values), target.lists(answers[labels.rows]), strict=True)
        counts = [(len({*true} & {*found}), len(true) + len(found)) for true, found in pairs]
        weights = None if sample_weight is None else np.asarray(sample_weight)[labels.rows]
        hits, total = np.average(counts, axis=0, weights=weights)
        return float(2 * hits / total) if total else 0.0

    def _tags(self) -> Tags:
        return cast(Tags, self._fitted().target)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        return tags


ESTIMATOR_NAMES.update(
    {
        each.task: each.__name__
        for each in (ContextureClassifier, ContextureRegressor, ContextureTagger)
    }
)
