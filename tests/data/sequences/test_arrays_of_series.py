"""An array of three dimensions, when no context reads it in order."""

import json

import numpy as np
import pandas as pd
import pytest

from contextures.data.kinds import as_input
from contextures.data.sequences.samples import baseline_features, series_features


@pytest.mark.parametrize(
    ("shape", "dtype", "are_series"),
    [((64, 16), "f4", True), ((28, 28), "f4", False), ((64, 16), "u1", False)],
)
def test_every_part_takes_it_for_the_same(shape, dtype, are_series, rng):
    data = as_input(rng.integers(0, 255, (10, *shape)).astype(dtype))
    preparation = data.preparation(None)
    sample = data.sample(preparation, 0)
    assert (series_features(sample) is not None) == are_series
    assert (baseline_features(sample) is not None) == are_series
    assert ("crop" not in data.network_use().spec) == are_series
    assert ("series of 64 steps" in preparation.decisions()[0]["note"]) == are_series


@pytest.mark.slow
def test_the_linear_baseline_hears_a_pitch_whatever_its_phase(cli, tmp_path, rng):
    is_high = rng.random(80) < 0.5
    angles = np.where(is_high, 1.2, 0.3)[:, None] * np.arange(48) + rng.uniform(0, 7, (80, 1))
    waves = np.sin(angles)[..., None] + rng.normal(0, 0.1, (80, 48, 2))
    np.savez(data := tmp_path / "d.npz", X=waves[:40], y=is_high[:40])
    np.save(new := tmp_path / "new.npy", waves[40:])
    run = tmp_path / "run"
    cli("fit", data, "--target", "y", "--context", "linear", "--keep", "linear", "--out", run)
    assert json.loads((run / "summary.json").read_text())["usual_features"] == "summary statistics"
    cli("predict", run, new, "-o", tmp_path / "p.csv")
    assert (pd.read_csv(tmp_path / "p.csv")["prediction"] == is_high[40:]).mean() > 0.95
