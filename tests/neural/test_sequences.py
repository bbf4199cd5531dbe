"""Contrastive predictive coding: causality, shortcuts, streaming and the commands."""

import numpy as np
import pandas as pd
import pytest
import soundfile
import torch

from contextures import ContextEncoder, InputError, Sequences, load
from contextures.contexts import Future
from contextures.data.sequences.audio import read_wave
from contextures.data.sequences.preparation import fit_sequence_preparation
from contextures.data.timeline import kept_apart
from contextures.neural import CPCLoss, Neural
from contextures.neural.networks import CPC
from contextures.neural.sequences import module
from contextures.neural.sequences.causal import CAUSAL
from contextures.neural.sequences.sentences import word_vectors

SMALL = ["--network", "cpc:width=8,context_width=8", "--steps", "6"]


def learner(context=None, steps=6, dimension=4, objective=None, width=16, **network):
    solver = Neural(CPC(width=width, context_width=width, **network), objective, steps=steps)
    return ContextEncoder(context or Future(4), dimension, solver=solver, random_state=0)


def chain(rng, shape, rho=0.9):
    X = rng.normal(size=shape)
    for t in range(1, shape[1]):
        X[:, t] = rho * X[:, t - 1] + np.sqrt(1 - rho**2) * X[:, t]
    return X


def tone(hertz, rate, seconds, rng):
    t = np.arange(int(rate * seconds)) / rate
    return 0.3 * np.sin(2 * np.pi * hertz * t) + 0.01 * rng.normal(size=len(t))


@pytest.mark.slow
def test_the_bound_on_a_gaussian_chain_nears_the_information_from_below(rng):
    encoder = learner(Future(2, exclude_own=True, candidates=64), 200, 1)
    encoder.set_params(solver__batch_size=128).fit(chain(rng, (6000, 3, 1)))
    for ahead in encoder.training_["steps_ahead"]:
        information = -np.log(1 - 0.81 ** ahead["step"]) / 2
        assert information - 0.2 < ahead["bound"] < information + 0.05
        assert ahead["chance"] == pytest.approx(1 / 64)


@pytest.mark.slow
@pytest.mark.parametrize("objective", ["spectral_contrastive", "neural_svd", "svme"])
def test_spectral_objectives_find_the_slow_coordinate(objective, rng):
    X = np.concatenate([chain(rng, (600, 6, 1)), rng.normal(size=(600, 6, 2))], axis=2)
    encoder = learner(Future(1), 120, 1, objective).fit(X)
    found = np.concatenate(encoder.transform_frames(X[:100]))[:, 0]
    assert abs(np.corrcoef(found, X[:100, :, 0].ravel())[0, 1]) > 0.85
    assert encoder.spectrum_.singular_values[0] == pytest.approx(0.9, abs=0.06)


@pytest.mark.slow
def test_white_noise_is_at_chance_beyond_the_receptive_field(rng):
    encoder = learner(Future(5), 60).fit(Sequences(list(rng.normal(size=(80, 2400))), 8000))
    for ahead in encoder.training_["steps_ahead"][2:]:
        assert ahead["accuracy"] < ahead["chance"] + 0.01 and ahead["bound"] < 0.05


@pytest.mark.parametrize("causal", CAUSAL)
@pytest.mark.parametrize(
    ("layout", "preset", "shape", "cut"),
    [
        (("audio", (1,), 8000, 1), "small", (2, 1600, 1), 800),
        (("audio", (1,), 16000, 1), "paper", (2, 3200, 1), 1600),
        (("series", (3,), None, 2), "small", (2, 40, 3), 20),
        (("images", (32, 32, 1), None, 1), "small", (2, 32, 32, 1), 20),
    ],
)
def test_the_present_ignores_the_future_in_training_mode_too(causal, layout, preset, shape, cut):
    net = (
        CPC(causal, 8, 8, preset=preset)
        .module(module.Layout(*layout, may_drop_colour=False))
        .train()
    )
    before = torch.randn(shape)
    after = torch.cat([before[:, :cut], 5 * torch.randn(shape)[:, cut:]], dim=1)
    found = []
    for inputs in (before, after):
        torch.manual_seed(0)
        found.append(net(inputs).detach())
    frames = 4 if layout[0] == "images" else 10
    torch.testing.assert_close(found[0][:, :frames], found[1][:, :frames])
    assert not torch.allclose(found[0][:, frames], found[1][:, frames])


@pytest.mark.slow
def test_gain_is_flagged_as_a_shortcut_and_own_negatives_remove_it(rng):
    X = rng.normal(size=(200, 24, 8)) * np.exp(rng.uniform(-2, 2, (200, 1, 1)))
    with pytest.warns(UserWarning, match="shortcut.*negatives=sequence"):
        assert learner(Future(4, "batch"), 120).fit(X).training_["shortcut"]
    own = learner(Future(4), 120).fit(X).training_
    assert not own["shortcut"] and max(step["bound"] for step in own["steps_ahead"]) < 0.05


def test_overlapping_windows_of_a_walk_are_tested_across_a_gap(rng):
    walk = rng.normal(size=(2000, 2)).cumsum(axis=0)
    X = Sequences(np.stack([walk[start : start + 40] for start in range(0, 1960, 8)]))
    _, line = kept_apart(fit_sequence_preparation(X, None)(X), np.arange(len(X)), None)
    for train, test in line.folds():
        assert 8 * np.abs(train[:, None] - test).min() >= 40


@pytest.mark.slow
@pytest.mark.parametrize("causal", CAUSAL)
def test_chunks_equal_the_whole_and_a_short_sequence_is_named(causal, rng, monkeypatch):
    X = Sequences([*chain(rng, (12, 40, 2)), np.ones((5, 2))], names=[*"abcdefghijkl", "tiny"])
    with pytest.warns(UserWarning, match="too short.*'tiny'"):
        encoder = learner(Future(6), causal=causal, width=8).fit(X)
    # Attention over a whole sequence takes the square of its length.
    long, found = [rng.normal(size=(1111 if causal == "transformer" else 5111, 2))], []
    for frames in (300, 30_000):
        monkeypatch.setattr(module, "CHUNK_FRAMES", frames)
        found.append(encoder.transform_frames(long)[0])
    np.testing.assert_allclose(*found, atol=1e-8)
    np.testing.assert_allclose(encoder.transform(X[[3]]), encoder.transform(X)[[3]], atol=1e-8)


@pytest.mark.slow
def test_sound_streams_through_the_reader_and_the_network(rng, tmp_path, monkeypatch):
    from scipy.signal import resample_poly

    wave = rng.normal(0, 0.1, 3000 * 130).astype(np.float32)
    soundfile.write(tmp_path / "long.wav", wave, 3000, "FLOAT")
    read = read_wave(tmp_path / "long.wav", 2000)
    np.testing.assert_allclose(read, resample_poly(wave, 2, 3), atol=1e-6)
    encoder = learner().fit(Sequences(np.split(read[:20_000], 20), 2000))
    chunked = encoder.transform_frames([read[:30_000]])[0]
    monkeypatch.setattr(module, "CHUNK_FRAMES", 10_000)
    np.testing.assert_allclose(chunked, encoder.transform_frames([read[:30_000]])[0], atol=1e-8)


@pytest.mark.slow
def test_a_folder_of_mixed_recordings_keeps_its_ids(cli, rng, tmp_path):
    (folder := tmp_path / "sounds").mkdir()
    names = [f"{i:02}.{'flac' if i % 3 else 'wav'}" for i in range(32)]
    for i, name in enumerate(names):
        wave = tone(300 + 900 * (i % 2), rate := (8000, 22_050)[i % 5 == 0], 0.2 + i / 200, rng)
        soundfile.write(folder / name, np.column_stack([wave] * (1 + i % 2)), rate)
    (folder / "05-broken.wav").write_bytes(b"RIFF and nothing more")
    soundfile.write(folder / "07-short.wav", np.zeros(5), 8000)
    labels = {"path": names, "pitch": ["low", "high"] * 16, "room": np.arange(32) // 8}
    pd.DataFrame(labels)[:-2].to_csv(tmp_path / "labels.csv", index=False)
    about = ["--labels", tmp_path / "labels.csv", "--target", "pitch", "--group", "room"]
    run, out = tmp_path / "run", tmp_path / "out.csv"
    done = cli("fit", folder, "--context", "future", *about, *SMALL, "--out", run, "--json")
    assert "05-broken.wav" in done.err and "07-short.wav" in done.err
    assert {"network", "untrained", "supervised", "linear"} <= set(
        done.json["evaluation"]["scores"]
    )
    assert done.json["usual_features"] == "MFCCs" and done.json["group_shortcut"]["groups"] >= 4
    cli("predict", run, folder, "-o", out)
    assert pd.read_csv(out)[["path", "prediction"]].to_numpy().T.tolist() == [
        names,
        labels["pitch"],
    ]
    cli("transform", run, folder, "-o", out)
    clips = pd.read_csv(out, index_col="path")
    cli("transform", run, folder, "-o", out, "--frames")
    frames = pd.read_csv(out).drop(columns="frame").groupby("path").mean()
    np.testing.assert_allclose(frames, clips, atol=1e-6)
    cli("transform", run, folder, "-o", tmp_path / "out.npy")
    assert np.isnan(np.load(tmp_path / "out.npy")[:, 0]).nonzero()[0].tolist() == [5, 8]
    ranked = cli("score", folder, *SMALL, "--json").json
    assert {c["context"] for c in ranked["contexts"]} == {f"future:steps={2**i}" for i in range(5)}


@pytest.mark.slow
def test_a_long_table_is_ordered_by_time_and_no_past_crosses_groups(cli, rng, tmp_path):
    values = chain(rng, (6, 50, 2)).reshape(300, 2)
    table = pd.DataFrame(values, columns=["a", "b"])
    table = table.assign(unit=np.arange(300) // 50, t=np.arange(300) % 50, y=values[:, 0] > 0)
    data, run, out = tmp_path / "long.csv", tmp_path / "run", tmp_path / "z.npy"
    table.to_csv(data, index=False)
    about = ["--time", "t", "--group", "unit", "--target", "y"]
    cli("fit", data, "--context", "future:steps=3", *about, *SMALL, "--out", run)
    cli("transform", run, data, "-o", out)
    Z, order = np.load(out), rng.permutation(np.arange(100, 130))
    table.iloc[order].to_csv(data, index=False)
    cli("transform", run, data, "-o", out)
    np.testing.assert_allclose(np.load(out), Z[order], atol=1e-6)
    table.assign(t=0).to_csv(data, index=False)
    assert "repeat a value of 't'" in cli("transform", run, data, "-o", out, status=2).err


def test_sentences_embed_alone_and_unseen_words_count(rng, tmp_path):
    words = np.array(["the", "cat", "sat", "dog", "ran", "walking", "home", "slowly"])
    sentences = [" ".join(rng.choice(words, 5)) for _ in range(120)]
    learner(Future(2), width=24).fit(sentences).save(tmp_path / "model")
    encoder = load(tmp_path / "model")
    Z = encoder.transform([sentences[7], "the zebra", "the quokka", ""])
    np.testing.assert_allclose(Z[0], encoder.transform(sentences)[7], atol=1e-8)
    assert np.isfinite(Z).all() and np.abs(Z[1] - Z[2]).max() > 1e-3


@pytest.mark.slow
def test_images_are_read_as_rows_of_patches(rng):
    images = rng.integers(0, 255, (40, 16, 16), np.uint8)
    encoder = learner(Future(), width=8).fit(images)
    assert [len(rows) for rows in encoder.transform_frames(images[:2])] == [7, 7]
    assert len(encoder.training_["steps_ahead"]) == 5
    paper = CPC(preset="paper").module(module.Layout("images", (32, 32, 3), None, 1, False))
    assert paper(torch.zeros(1, 32, 32, 3)).shape == (1, 7, 7, 256 + 1024)


def test_the_auxiliary_loss_is_infonce_within_episodes():
    torch.manual_seed(0)
    loss, contexts, codes = CPCLoss(3, 2, steps=2), torch.randn(4, 2, 3), torch.randn(4, 2, 2)
    starts = torch.tensor([[1, 1], [0, 0], [1, 0], [0, 0]])
    pairs = [(0, 0, 1), (2, 0, 1), (0, 1, 1), (1, 1, 1), (2, 1, 1), (0, 1, 2), (1, 1, 2)]
    terms = [
        -(codes.flatten(0, 1) @ loss.predictors[k - 1](contexts[t, e])).log_softmax(0)[
            2 * (t + k) + e
        ]
        for t, e, k in pairs
    ]
    torch.testing.assert_close(loss(contexts, codes, starts), torch.stack(terms).mean())


@pytest.mark.parametrize(
    ("context", "X", "message"),
    [
        (Future(negatives="group"), np.arange(81).reshape(9, 9, 1), "needs groups"),
        (Future(0), np.arange(81).reshape(9, 9, 1), "steps must be"),
        (Future(), np.arange(18).reshape(9, 1, 2), "no future"),
        (Future(), [np.ones((9, 2)), np.ones((9, 3))], "3 channels"),
    ],
)
def test_faults_are_named(context, X, message):
    with pytest.raises(InputError, match=message):
        learner(context).fit(X)


def test_words_with_the_same_neighbours_get_the_same_vector(rng):
    # Words 1 and 2 stand among 3 and 4; words 5 and 6 among 7 and 8.
    topic = 4 * rng.integers(2, size=(2000, 1))
    sentences = topic + np.column_stack([rng.integers(1, 3, 2000), *np.tile([[3], [4]], (2, 2000))])
    vectors = word_vectors(np.roll(sentences, 2, axis=1)[..., None], 12, 3)
    assert vectors[1] @ vectors[2] > 0.95 and vectors[1] @ vectors[5] < 0.3
    assert not vectors[9:].any()


@pytest.mark.slow
@pytest.mark.parametrize("negatives", ["auto", "batch"])
def test_remembering_the_past_is_no_information_about_the_future(negatives, rng):
    X = rng.normal(size=(3000, 16, 8))
    solver = Neural(CPC(width=16, context_width=32), steps=250, batch_size=4, learning_rate=0.01)
    record = ContextEncoder(Future(4, negatives), 2, solver=solver, random_state=0).fit(X).training_
    assert max(check["held_out"] for check in record["history"]) < 0.01


@pytest.mark.slow
def test_overlapping_patches_of_noise_carry_no_information(rng):
    X = rng.integers(256, size=(400, 16, 16), dtype=np.uint8)
    solver = Neural(CPC(None, 16, 16), steps=150, batch_size=16)
    record = ContextEncoder(Future(2), 2, solver=solver, random_state=0).fit(X).training_
    assert max(step["bound"] for step in record["steps_ahead"]) < 0.01
