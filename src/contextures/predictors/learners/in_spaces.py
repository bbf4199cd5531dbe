"""The learners that work on cosines: of a row's features, of its words, or of both."""

from collections.abc import Sequence

import numpy as np

from contextures.core.labels import EncodedLabels
from contextures.core.sample import Sample
from contextures.core.texts import MiddleLayers, WithWords, Words
from contextures.data.columns.embedded import Vectors
from contextures.data.input import Input
from contextures.data.preparation import Preparation
from contextures.encoders import thinning
from contextures.learning.directions import AmongNeighbours, UnitFeatures
from contextures.predictors.learners.base import Learner
from contextures.predictors.learners.centroids import CentroidLearner, has_few_a_class
from contextures.predictors.learners.named_tags import NamedTagsRidge
from contextures.predictors.learners.spaces import CosineSpace, UnitBlock
from contextures.predictors.learners.words import SpaceRidge
from contextures.runtime.notices import holding
from contextures.runtime.types import Array, Matrix

# A learner holds a weight for each feature and class. This bounds the size of a model.
_MOST_WEIGHTS = 20_000_000
# On a pretrained model's vectors these are mostly the best learners, which few labels cannot show.
_PULL_AMONG_NEIGHBOURS = 0.25
_MOST_NEIGHBOURS = 5000  # the rows that a model holds to find a row's neighbours among


def learners_in_spaces(
    data: Input,
    preparation: Preparation,
    sample: Sample,
    labels: EncodedLabels,
    n_rows: int | None = None,
) -> list[Learner]:
    """List centroids where labels are few for each class, and linear models of any words.

    They can predict the labelled input rows by their numbers, or with `n_rows` all of those.
    """
    wants_centroids = has_few_a_class(labels)
    has_vectors = bool(preparation.columns_of(Vectors.kind))
    if not (wants_centroids or preparation.words or has_vectors):
        return []
    pool = thinning.for_centroids(sample, labels.rows) if n_rows is None else np.arange(n_rows)
    features = sample.rows[sample.inverse[pool]]
    unit_features = UnitFeatures.fit(features)
    of_features = UnitBlock(unit_features, unit_features(features))
    spaces = [CosineSpace("the features", [of_features], pool)]
    learners: list[Learner] = []
    of_texts: list[UnitBlock] = []
    if preparation.words:
        with holding():  # the user has had the notices about these rows
            texts = preparation.for_model(data.rows[pool])
        of_words = _words_block(texts, None)
        of_plain_words = _words_block(texts, preparation.words.plain_weights())
        words = CosineSpace("the words", [of_words], pool)
        # Plain counts keep the small words, which tell a text's form. Rare ones tell its topic.
        plain = CosineSpace("plain word counts", [of_plain_words], pool)
        learners = [SpaceRidge(words, essential=True), SpaceRidge(plain)]
        if preparation.words.tell_all:  # then the features only summarise the words
            spaces.append(words)
        else:
            spaces.append(CosineSpace("features and words", [of_features, of_words], pool))
            learners.append(SpaceRidge(spaces[-1]))
        of_texts = [of_words]
        if texts.layers is not None:
            of_layers = UnitBlock(MiddleLayers(), MiddleLayers()(texts))
            learners += _of_middle_layers(of_layers, of_features, of_words, pool)
            of_texts.append(of_layers)
    if wants_centroids:
        classes = labels.target.classes
        names = preparation.words.features_of_names(classes) if preparation.words else None
        for space in spaces:
            learners += _centroid_learners(space, names, labels.target.n_outputs)
    if has_vectors:
        of_neighbours = _neighbours_block(unit_features, features, sample.inverse[pool])
        learners += _among_neighbours(of_neighbours, of_texts, pool)
    if labels.target.takes_several and preparation.words:
        names = preparation.words.features_of_names(labels.target.classes)
        if names is not None:
            return [_with_tag_names(learner, of_features, names) for learner in learners]
    return learners


def _with_tag_names(learner: Learner, of_features: UnitBlock, names: Array) -> Learner:
    assert isinstance(learner, SpaceRidge)
    named = NamedTagsRidge(learner.space, of_features, _differences(names), learner.essential)
    named.uses_unlabelled, named.pull = learner.uses_unlabelled, learner.pull
    return named


def _differences(names: Array) -> Array:
    """Names are short and alike in form, so only how they differ from each other says anything."""
    return UnitFeatures.fit(names)(names).T


def _among_neighbours(
    of_neighbours: UnitBlock, of_texts: list[UnitBlock], pool: Array
) -> list[Learner]:
    spaces = [CosineSpace("features among neighbours", [of_neighbours], pool)]
    if of_texts:
        spaces.append(
            CosineSpace(f"{spaces[0].name}, and the text", [of_neighbours, *of_texts], pool)
        )
    learners: list[Learner] = [SpaceRidge(space) for space in spaces]
    for learner in learners:
        learner.uses_unlabelled = True
        learner.pull = _PULL_AMONG_NEIGHBOURS
    return learners


def _neighbours_block(direction: UnitFeatures, features: Matrix, copies: Array) -> UnitBlock:
    """Rows with the same number in `copies` are one neighbour."""
    distinct = np.unique(copies, return_index=True)[1]
    others = distinct[thinning.spread_rows(len(distinct), _MOST_NEIGHBOURS)]
    function = AmongNeighbours(direction, direction(features[others]).astype(np.float32))
    return UnitBlock(function, function(features))


def _of_middle_layers(
    of_layers: UnitBlock, of_features: UnitBlock, of_words: UnitBlock, pool: Array
) -> list[Learner]:
    """A model's last layer keeps a text's topic. Its middle ones keep its form and its tone too."""
    spaces = {
        "middle layers": [of_layers],
        "middle layers and words": [of_layers, of_words],
        "features, middle layers and words": [of_features, of_layers, of_words],
    }
    return [SpaceRidge(CosineSpace(name, blocks, pool)) for name, blocks in spaces.items()]


def _words_block(texts: WithWords, weights: Array | None) -> UnitBlock:
    function = Words(weights)
    return UnitBlock(function, function(texts))


def _centroid_learners(
    space: CosineSpace, names: Array | None, n_classes: int
) -> Sequence[Learner]:
    widths = [block.rows.shape[1] for block in space.blocks]
    if sum(widths) * n_classes > _MOST_WEIGHTS:
        return []
    choices: list[list[Array] | None] = [None]
    if names is not None:
        others = [np.zeros((width, n_classes), np.float32) for width in widths[1:]]
        choices.append([_differences(names), *others])
    return [CentroidLearner(space, refined, each) for each in choices for refined in (False, True)]
