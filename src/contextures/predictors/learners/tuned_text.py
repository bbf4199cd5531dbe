"""The learner that fine-tunes a known model of text, and fits a linear model of its vectors."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from contextures.core.labels import EncodedLabels
from contextures.core.maps import RowMap, affine
from contextures.data.preparation import Preparation
from contextures.learning.folds import Fold
from contextures.learning.ridge import ridge
from contextures.predictors.defaults import FOLDS, TEST_SEED
from contextures.predictors.labelled import LabelledRows
from contextures.predictors.learners.base import Head, RefittedLearner, Trial
from contextures.pretrained.embedders import TextEmbedder
from contextures.pretrained.tuned import TunedVectors
from contextures.runtime.progress import stage
from contextures.runtime.resources import parallel
from contextures.runtime.types import Array

_EPOCHS = 4
_LARGEST_BATCH = 17  # texts
_MOST_STEPS = 500
_UNSHARED_FOLDS = 3  # for a trial within a fold of the test, if no other fold can use its trainings
# The network has seen the labels, so they cannot choose the penalty of a ridge on its vectors.
_PENALTY = 1.0
# The frozen learners are many and alike, and would otherwise outvote it.
_PULL = 0.1
_LEAST_GAIN = 0.02  # it makes a model larger and slower

# What one core with bfloat16 takes for each weight of the layers: to pass a token forward, and to
# take a step. Learning from a token costs three such passes.
_SECONDS_FOR_A_PASS = 1.4e-11
_SECONDS_FOR_A_STEP = 4e-9
_PASSES_TO_LEARN = 3


class TunedTextLearner(RefittedLearner):
    """`texts` are those of all the labelled input `rows`. The network reads a text's first piece.

    Each fit trains a network, so it deals its folds as the test does, which then shares them.
    """

    takes_prepared = True
    is_tried_alone = True
    pull = _PULL
    least_gain = _LEAST_GAIN

    def __init__(self, embedder: TextEmbedder, rows: Array, texts: Array) -> None:
        from contextures.neural.pretrained.label_contexture import Bert

        self.name = f"fine-tuned {embedder.name}"
        self.embedder = embedder
        self.bert = Bert(embedder.model)
        self.texts = texts
        self.pieces = first_pieces(embedder, texts)
        self._place_of = {row: place for place, row in enumerate(rows.tolist())}

    def trial(self, rows: LabelledRows) -> Trial:
        is_shared = rows.dealt is not None or len(rows) == len(self.texts)
        folds = replace(rows, seed=TEST_SEED).trial_folds(FOLDS if is_shared else _UNSHARED_FOLDS)
        held_out = np.empty(rows.targets.shape)

        def fill(fold: Fold) -> None:
            train, test = fold
            held_out[test] = self._as_in_the_test(rows[train], rough=True).on(rows[test])
            advance()

        with stage(f"Fine-tuning {self.embedder.name}", len(folds)) as advance:
            parallel(fill, folds)
        return Trial(self, held_out, self._as_in_the_test)

    def _as_in_the_test(self, rows: LabelledRows, rough: bool = False) -> Head:
        """No feature is read, and without them a fit of any size is kept for its second use."""
        return self._shared_fit(replace(rows, X=rows.X[:, :0], seed=TEST_SEED), rough)

    def fit(self, rows: LabelledRows, rough: bool = False) -> Head:
        places = self._places(rows.labels.rows)
        batches = _batches(len(rows), rows.rng("fine-tuning"))
        pieces = [self.pieces[place] for place in places]
        layers = self.bert.tuned(pieces, batches, partial(_likeness, rows.labels))
        vectors = self.bert.vectors(layers, self.pieces).astype(np.float64)
        function: RowMap = TunedVectors.of(
            self.embedder.model, self.embedder.precision, self.bert.changes(layers)
        )
        if rough:  # a fold's head is never saved
            function = _Remembering(function, dict(zip(self.texts, vectors, strict=True)))
        matrix, offset = (_centroids if len(rows.target.classes) else _ridge)(vectors[places], rows)
        outputs = vectors @ matrix + offset
        return Head(affine(function, matrix, offset), lambda some: outputs[self._places(some)])

    def _places(self, input_rows: Array) -> list[int]:
        return [self._place_of[row] for row in input_rows.tolist()]


@dataclass(frozen=True, eq=False)
class _Remembering(RowMap):
    """Spares a network its start, if the test asks only about texts whose `vectors` are known."""

    network: RowMap
    vectors: dict[str, Array]

    def __call__(self, X: Any) -> Array:
        if all(text in self.vectors for text in X.texts):
            return np.array([self.vectors[text] for text in X.texts])
        return self.network(X)


def known_text_embedder(preparation: Preparation) -> TextEmbedder | None:
    """Return the embedder of the first text that a pretrained model reads, if that is known."""
    text = preparation.words.embedded if preparation.words else None
    return text.embedder if text and isinstance(text.embedder, TextEmbedder) else None


def training_seconds(config: dict[str, Any], length: float, n_trained: int, n_labels: int) -> float:
    """Estimate one fit on `n_trained` of all the labelled texts, which have `length` tokens."""
    width = config["hidden_size"]
    n_weights = config["num_hidden_layers"] * width * (4 * width + 2 * config["intermediate_size"])
    n_batches = math.ceil(n_trained / _LARGEST_BATCH)
    n_steps = min(_EPOCHS * n_batches, _MOST_STEPS)
    n_passes = length * (_PASSES_TO_LEARN * n_steps * n_trained / n_batches + n_labels)
    return n_weights * (n_passes * _SECONDS_FOR_A_PASS + n_steps * _SECONDS_FOR_A_STEP)


def first_pieces(embedder: TextEmbedder, texts: Array) -> list[list[int]]:
    from contextures.pretrained.texts import Tokens  # it is slow to import

    tokens = Tokens(embedder.model)
    return [tokens.first_piece(each) for each in tokens.of(list(texts))]


def _centroids(vectors: Array, rows: LabelledRows) -> tuple[Array, Array]:
    """Score a class by the cosine to its texts, which training has brought near 1 or 0."""
    directions = normalize(vectors.T @ rows.labels.targets, axis=0)
    matrix = rows.target.compact(directions - directions.mean(axis=1, keepdims=True))
    return matrix, np.full(matrix.shape[1], 1 / directions.shape[1])


def _ridge(vectors: Array, rows: LabelledRows) -> tuple[Array, Array]:
    centre = vectors.mean(axis=0)
    matrix, level = ridge(vectors - centre, rows.centred, _PENALTY)
    return matrix, rows.mean + level - centre @ matrix


def _batches(n_labels: int, rng: np.random.Generator) -> list[Array]:
    n_batches = math.ceil(n_labels / _LARGEST_BATCH)
    epochs = (np.array_split(rng.permutation(n_labels), n_batches) for _ in range(_EPOCHS))
    return [batch for epoch in epochs for batch in epoch][:_MOST_STEPS]


def _likeness(labels: EncodedLabels, batch: Array) -> Array:
    """Return the cosines at which unit vectors are as far apart as the labels, or else 0.

    For classes, that is 1 within a class and 0 between two. Numbers count in standard deviations.
    """
    points = labels.target.standardised(labels.targets)[batch]
    return np.maximum(1 - cdist(points, points, "sqeuclidean") / 2, 0)
