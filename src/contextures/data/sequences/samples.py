"""What a sample offers beyond its features, if its rows are sequences. Any sample may be given."""

from typing import Any

import numpy as np
from sklearn.preprocessing import StandardScaler

from contextures.core.sample import Sample
from contextures.core.sequences import USUAL_FEATURES
from contextures.data.shapes import is_series
from contextures.data.signals.series_features import SeriesFeatures
from contextures.data.signals.summaries import audio_course
from contextures.runtime.types import Array, Matrix

#: What the baselines get of photos and recordings that a pretrained model reads.
PRETRAINED_VECTORS = "the pretrained vectors"


def model_input(sample: Sample, rows: Array) -> Any:
    """Return some input rows in the form that a fitted model's functions take."""
    return sample.sequences.only(rows) if sample.sequences else sample.rows[sample.inverse[rows]]


def series_features(sample: Sample) -> SeriesFeatures | None:
    """Return the summaries of what `model_input` gives, if each row is a whole series."""
    if data := sample.sequences:
        are_whole_series = data.steps is None and data.domain in ("audio", "series")
        return SeriesFeatures() if are_whole_series else None
    return SeriesFeatures(sample.image_shape) if is_series(sample.image_shape) else None


def baseline_features(sample: Sample) -> str | None:
    """Name the features that the baselines get, unless those are the raw columns."""
    if is_series(sample.image_shape):
        return USUAL_FEATURES["series"]
    if sample.sequences and sample.sequences.is_embedded:
        return PRETRAINED_VECTORS
    return USUAL_FEATURES[sample.sequences.domain] if sample.sequences else None


def practice_rows(sample: Sample, rows: Array) -> tuple[Matrix, Array]:
    """Return features of some distinct rows to make practice tasks of, and their sources."""
    data = sample.sequences
    if data is None or not data.rate or data.is_embedded:
        return sample.rows[rows], sample.sources
    # Every horizon keeps a sound's mean spectrum, so they are told apart by its course.
    courses = [audio_course(data.items[row][:, 0], data.rate) for row in rows]
    features = StandardScaler().fit_transform(courses)
    return features, np.arange(features.shape[1])


def own_groups(sample: Sample) -> Array | None:
    """Return each row's source, such as its speaker, if a network could learn that instead."""
    data = sample.sequences
    if data is None or data.groups is None:
        return None
    return data.groups if data.steps is None else data.groups[data.steps[:, 0]]
