"""The features of whole series that need no training, and their place in a model."""

import numpy as np
import pytest

from contextures import ContextureClassifier, InputError, Sequences
from contextures.contexts import Future
from contextures.data.signals.convolutions import RandomConvolutions
from contextures.data.signals.summaries import loud_course, power_summary
from contextures.neural import Neural
from contextures.neural.networks import CPC


@pytest.mark.parametrize("length", [1, 5, 90])
def test_the_convolutions_are_numpys(length, rng):
    kernels = RandomConvolutions.fit(list(rng.normal(size=(9, 60, 4)) * [1, 50, 1, 0]), rng)
    series = rng.normal(size=(length, 4)) * [1, 50, 1, 0] + 7
    found = kernels([series]).reshape(len(kernels.weights), -1)
    for at in range(0, len(found), 97):
        taps = np.zeros((3, 8 * kernels.dilations[at] + 1))
        taps[:, :: kernels.dilations[at]] = kernels.weights[at]
        read = (series - series.mean(axis=0)).T[kernels.channels[at]]
        padded = np.pad(read, [(0, 0), (taps.shape[1] // 2,) * 2])
        outputs = sum(map(np.correlate, padded, taps))
        shares = (outputs[:, None] > kernels.thresholds[at]).mean(axis=0)
        np.testing.assert_allclose(
            found[at], [*shares, np.log(np.mean(outputs**2) + 1e-6)], atol=1e-3
        )


@pytest.mark.parametrize(("cycles", "octave"), [(96, 0), (24, 2), (6, 4)])
def test_a_wave_has_its_power_in_its_own_octave(cycles, octave):
    wave = 3 * np.sin(2 * np.pi * cycles * np.arange(256) / 256)
    whole, *octaves = power_summary(wave[:, None])[-7:]
    assert whole == pytest.approx(np.log(4.5)) and np.argmax(octaves) == octave
    assert np.isfinite(power_summary(np.zeros((1, 2)))).all()


def test_the_course_of_a_sound_ignores_silence_and_speed():
    frames = np.column_stack([np.zeros(60), np.linspace(0, 1, 60)])
    padded = np.vstack([np.full((40, 2), -300), frames.repeat(2, axis=0)])
    np.testing.assert_allclose(loud_course(padded), loud_course(frames), atol=0.01)


@pytest.mark.parametrize("contexts", [None, [Future(2)]])
def test_few_labels_find_a_rhythm_at_any_phase(contexts, rng):
    y = np.arange(120) % 2
    angles = np.outer(0.5 + 0.2 * y, np.arange(64)) + rng.uniform(0, 7, (120, 1))
    X = (np.sin(angles) + 0.6 * rng.normal(size=angles.shape))[..., None]
    solver = Neural(CPC("gru", 4, 4), steps=1) if contexts else "auto"
    rows = Sequences(X) if contexts else X
    model = ContextureClassifier(contexts, solver=solver, random_state=0)
    assert model.fit(rows, np.where(np.arange(120) < 10, y, np.nan)).score(rows, y) > 0.95
    parts = [each["part"] for each in model.mix_]
    assert ("linear model of the untrained network" in parts) == bool(contexts)


def test_arrays_of_unequal_length_point_to_sequences():
    with pytest.raises(InputError, match=r"pass Sequences\(X\)"):
        ContextureClassifier().fit([np.ones((5, 2)), np.ones((6, 2))], [0, 1])
