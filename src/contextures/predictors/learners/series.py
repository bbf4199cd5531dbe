"""Learners on the cheap features of whole series and recordings, alone and beside a network's."""

from typing import Any

from contextures.core.labels import EncodedLabels
from contextures.core.maps import Affine, RowMap
from contextures.core.sample import Sample
from contextures.data.sequences.samples import model_input, series_features
from contextures.data.signals.series_features import Standardised
from contextures.encoders import thinning
from contextures.predictors.learners.base import Learner
from contextures.predictors.learners.centroids import CentroidLearner, has_few_a_class
from contextures.predictors.learners.contextures import ContextureLearner
from contextures.predictors.learners.spaces import CosineSpace, UnitBlock
from contextures.predictors.learners.words import SpaceRidge

_SCALING_ROWS = 1000  # beside the labelled ones; enough to standardise by and to move centroids
_ROWS_FOR_CONVOLUTIONS = 64
# Few labels cannot tell that all the features together are the best bet, so they are favoured.
_PULL_OF_ALL = 0.1


def series_learners(
    sample: Sample, labels: EncodedLabels, contextures: list[ContextureLearner]
) -> list[Learner]:
    """List linear models of each kind of feature and of all, if the rows are series."""
    summaries = series_features(sample)
    if summaries is None:
        return []
    pool = thinning.for_centroids(sample, labels.rows, _SCALING_ROWS)
    inputs = model_input(sample, pool)
    rng = sample.rng("convolutions")
    some = model_input(sample, rng.permutation(pool)[:_ROWS_FOR_CONVOLUTIONS])
    cheap = {
        "summaries of the series": _block(summaries, inputs),
        "random convolutions": _block(summaries.with_convolutions(some, rng), inputs),
    }
    spaces = [CosineSpace(name, [block], pool) for name, block in cheap.items()]
    everything = CosineSpace("summaries and convolutions", list(cheap.values()), pool)
    learners: list[Learner] = [SpaceRidge(each, essential=True) for each in (*spaces, everything)]
    learners[-1].pull = _PULL_OF_ALL

    solutions = (each.solution for each in contextures if each.takes_prepared)
    network = next((each for each in solutions if each and each.untrained), None)
    if network and network.untrained and isinstance(network.function, Affine):
        untrained = CosineSpace("the untrained network", [_block(network.untrained, inputs)], pool)
        trained = _block(network.function.inner or network.function, inputs)
        blocks = [*cheap.values(), trained]
        everything = CosineSpace("the network, summaries and convolutions", blocks, pool)
        learners += [SpaceRidge(untrained), SpaceRidge(everything)]
        learners[-1].uses_unlabelled = True
        learners[-1].pull = _PULL_OF_ALL
    if has_few_a_class(labels):
        learners.append(CentroidLearner(everything, refined=True))
    return learners


def _block(features: RowMap, inputs: Any) -> UnitBlock:
    values = features(inputs)
    standardised = Standardised.fit(features, values)
    return UnitBlock(standardised, standardised.of_values(values).astype("f4"))
