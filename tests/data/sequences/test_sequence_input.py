"""Spellings of time, sound and pictures that users really pass."""

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureWarning, InputError, Sequences
from contextures.data.files.folders import files_in
from contextures.data.images.reading import array_image
from contextures.data.sequences.preparation import fit_sequence_preparation
from contextures.data.timeline import read_times


@pytest.mark.parametrize(
    "rising",
    [
        ["1999-12", "2000-01", "2000-10"],
        ["2023-Q4", "2024-Q1", "2024-Q2"],
        ["2023-W52", "2024-W01", "2024-W10"],
        ["Dec 2023", "Jan 2024", "Apr 2024"],
        ["9:00", "09:30", "10:00"],
        ["11:59:58 AM", "12:00:01 PM", "1:00:00 PM"],
        ["9", "10", "100"],
        pd.period_range("2023-11", periods=3, freq="M"),
    ],
)
def test_times_keep_their_order(rising):
    assert list(read_times(pd.Series(rising)[[2, 0, 1]]).argsort()) == [1, 2, 0]


def test_doubtful_times_are_named():
    with pytest.warns(ContextureWarning, match="midnight"):
        read_times(pd.Series(["23:58:00", "23:59:00", "00:00:00"]))
    with pytest.raises(InputError, match=r"row 1 .* 'soon'"):
        read_times(pd.Series(["2024-01", "soon"]))


def test_sound_as_pcm_with_channels_first(rng):
    pcm = rng.integers(-9000, 9000, (4, 1, 800), np.int16)
    clean = Sequences(list(pcm[:, 0] / 32768), 8000)
    prepare = fit_sequence_preparation(clean, None)
    found = prepare(Sequences(list(pcm), 8000, names=np.array(list("abcd"))))
    np.testing.assert_array_equal(found.items, prepare(clean).items)


def test_a_series_far_from_zero_keeps_its_changes(rng):
    X = Sequences(rng.normal(size=(5, 40, 2)) + 1.7e9)
    items = fit_sequence_preparation(X, None)(X).items
    np.testing.assert_allclose(np.diff(items, axis=1), np.diff(X.data, axis=1), atol=1e-4)
    with pytest.raises(InputError, match="constant"):
        fit_sequence_preparation(Sequences(np.zeros((5, 40, 2))), None)


def test_the_saved_origin_is_the_rounded_mean_and_no_step(rng):
    levels = np.array([2000, 2100, 2200, 2300, 2410])[:, None, None] * [1000, 0]
    series = levels + rng.normal(scale=3, size=(5, 40, 2))
    for order in (series, series[::-1]):
        origin = fit_sequence_preparation(Sequences(order), None).origin
        assert origin.tolist() == [2_202_000, 0]


def test_sentences_with_groups_and_gaps():
    X = Sequences([None, "one two", "two three", "three one"], group=np.array([0, 0, 1, 1]))
    assert [len(item) for item in fit_sequence_preparation(X, None)(X).items] == [2, 2]


def test_arrays_of_one_picture(rng):
    picture = rng.integers(256, size=(8, 9, 3))
    for spelling in (picture, picture / 255, picture.astype(float), picture.transpose(2, 0, 1)):
        np.testing.assert_array_equal(array_image(spelling), picture)
    with pytest.raises(InputError, match="normalise"):
        array_image(picture / 128 - 1)


def test_linked_folders_are_read_once(tmp_path):
    for name in ("in/a/1.png", "in/.hidden/2.png", "elsewhere/3.png"):
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).touch()
    (tmp_path / "in/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "in/a/circle").symlink_to(tmp_path / "in")
    assert [file.name for file in files_in(tmp_path / "in")] == ["1.png", "3.png"]
