"""Networks that learn from labels, preferences or hidden cells, and the standard architectures."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from scipy.special import expit
from sklearn.linear_model import RidgeCV

from contextures import ContextEncoder, ContextureClassifier, InputError, Sequences, load
from contextures.contexts import Future, Labels, Linear, Mask, Noise, Preferences
from contextures.core.labels import read_labels
from contextures.core.sample import Sample
from contextures.diagnostics import cca
from contextures.neural import Neural
from contextures.neural.networks import CPC, MLP, ResNet18, ResNet50
from contextures.neural.objectives import MaskedAutoencoder
from contextures.neural.sequences.frames import Patches
from contextures.runtime.resources import using


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["auto", Neural(MLP(32, 2), steps=150, batch_size=256)])
@pytest.mark.parametrize("sign", [1, -1])
def test_preferences_give_the_reward_with_its_sign(solver, sign, rng):
    X = rng.normal(size=(500, 2))
    reward = sign * (X[:, 0] ** 2 + X[:, 1])
    pairs = rng.integers(400, size=(3000, 2))
    wins = rng.random(3000) < expit(reward[pairs[:, 0]] - reward[pairs[:, 1]])
    pairs = np.where(wins[:, None], pairs, pairs[:, ::-1])
    encoder = ContextEncoder(Preferences(pairs), 1, solver=solver, random_state=0).fit(X[:400])
    assert np.corrcoef(encoder.transform(X[400:])[:, 0], reward[400:])[0, 1] > 0.93


@pytest.mark.parametrize("pairs", [[[0, 1], [2, 9]], [[0, 1, 2]] * 2, [[0.5, 1], [1, 2]], [[0, 1]]])
def test_preferences_must_name_rows(pairs):
    with pytest.raises(InputError, match="pairs of positions from 0 to 4"):
        ContextEncoder(Preferences(pairs), 1).fit(np.eye(5))


def test_cross_entropy_finds_the_classes_contexture(rng):
    y = rng.integers(3, size=300)
    X = 5 * np.eye(3)[y] + rng.normal(size=(300, 3))
    solver = Neural(MLP(16, 1), "cross_entropy", steps=120, batch_size=128)
    Z = ContextEncoder(Labels(), 2, solver=solver, random_state=0).fit_transform(X, y)
    assert cca(Z, np.eye(3)[y][:, :2]) > 0.9


@pytest.mark.slow
def test_a_masked_autoencoder_learns_what_the_cells_share(rng):
    shared = rng.normal(size=(400, 1))
    X = shared + 0.5 * rng.normal(size=(400, 8))
    solver = Neural(MLP(16, 1), MaskedAutoencoder(16), steps=400, batch_size=128)
    assert (
        cca(ContextEncoder(Mask(), 1, solver=solver, random_state=0).fit_transform(X), shared) > 0.9
    )


@pytest.mark.parametrize(
    ("network", "depths", "kind", "widest"),
    [(ResNet18(), [2, 2, 2, 2], "basic", 512), (ResNet50(), [3, 4, 6, 3], "bottleneck", 2048)],
)
def test_the_standard_resnets_have_the_layers_of_another_library(network, depths, kind, widest):
    widths = [widest // 8, widest // 4, widest // 2, widest]
    config = transformers.ResNetConfig(depths=depths, layer_type=kind, hidden_sizes=widths)
    with torch.device("meta"):
        ours, theirs = network.build((3, 224, 224), 64), transformers.ResNetModel(config)
        images = torch.zeros(2, 3, 224, 224)
        assert ours[:-2](images).shape == theirs(images).last_hidden_state.shape
    shapes = [sorted(weight.shape for weight in each.parameters()) for each in (ours, theirs)]
    assert shapes[0] == shapes[1]


@pytest.mark.slow
@pytest.mark.parametrize("domain", ["audio", "images"])
def test_the_papers_preset_trains(domain, rng):
    X = Sequences(rng.normal(size=(6, 1600)), 16_000)
    if domain == "images":
        X = rng.integers(256, size=(4, 4, 4, 3), dtype=np.uint8)
    solver = Neural(CPC(preset="paper"), steps=2, batch_size=4, held_out=0, precision="full")
    encoder = ContextEncoder(Future(2), 2, solver=solver, random_state=0).fit(X)
    losses = [check["loss"] for check in encoder.training_["history"][1:]]
    assert encoder.training_["status"] == "trained" and np.isfinite(losses).all()
    assert len(set(losses)) == 2 and np.isfinite(encoder.transform(X)).all()


def test_the_papers_augmentations_act_only_in_training():
    patches = Patches((32, 32, 3), 8, deep=True, greys=True)
    patches.layers = torch.nn.Flatten()
    ramp = torch.arange(1.0, 33).view(1, 1, 32, 1).expand(200, 32, 32, 3) * torch.tensor([0, 1, 2])
    plain, views = (patches.train(mode)(ramp).view(200, 7, 7, 3, 8, 8) for mode in (False, True))
    assert (plain[:, 0, 0, :, 0] == torch.arange(1.0, 9)).all()  # grey, and otherwise as it was
    assert (views[..., -1] == 0).all() and (views[..., :-1, :-1] > 0).all()  # cut and padded
    steps = views[:, 3, 3, 0, 0, 1] - views[:, 3, 3, 0, 0, 0]
    np.testing.assert_allclose(steps.abs(), 32 / 38, atol=1e-3)  # enlarged by 300/256, rounded
    assert 0.35 < (steps < 0).float().mean() < 0.65  # flipped


@pytest.mark.parametrize("classify", [False, True])
def test_fine_tuning_learns_what_the_probe_cannot_see(classify, rng):
    X = rng.normal(size=(1200, 6))
    y = X[:, 0] * X[:, 1] > 0 if classify else 100 + 5 * X[:, 0] * X[:, 1]
    with using(n_jobs=1):
        solver = Neural(MLP(64, 2), steps=10, batch_size=64)
        solution = solver.solve(Noise(0.05), Sample.of(X[:800], dimension=4))
        before = solution.function(X)
        outputs = solution.fine_tuned(labels := read_labels(y[:800], classify))(X[800:])
    np.testing.assert_array_equal(solution.function(X), before)
    F = solution.function.inner(X)
    probed = RidgeCV().fit(F[:800], labels.targets).predict(F[800:]).reshape(outputs.shape)
    truth = read_labels(y[800:], classify).targets
    assert np.mean((outputs - truth) ** 2) < 0.8 * np.mean((probed - truth) ** 2)


@pytest.mark.slow
@pytest.mark.parametrize("start", ["rows", "series", "text"])
def test_a_fine_tuned_network_is_one_more_learner(start, rng, tmp_path, monkeypatch):
    monkeypatch.setattr("contextures.neural.fine_tuning.MOST_STEPS", 2)
    y = np.arange(20) % 2
    X, settings = {
        "rows": (rng.normal(size=(20, 2)) + 3 * y[:, None], {"contexts": [Noise()]}),
        "series": (Sequences(rng.normal(size=(20, 16, 1)) + 2 * y[:, None, None]), {}),
        "text": (
            pd.DataFrame(
                {"review": [f"an {('awful', 'apt')[c]} film {i}" for i, c in enumerate(y)]}
            ),
            {"contexts": [Linear()], "pretrained": "sentence-transformers/all-MiniLM-L6-v2"},
        ),
    }[start]
    if start != "text":
        settings["solver"] = Neural(MLP(8, 1) if start == "rows" else CPC("gru", 8, 8), steps=3)
    model = ContextureClassifier(fine_tune=True, random_state=0, **settings).fit(X, y)
    (part,) = (each for each in model.mix_ if each["part"].startswith("fine-tuned"))
    assert part["alone"] < 0.5 and part["uses_unlabelled"] == (start != "text")
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_proba(X), model.predict_proba(X))


def test_fine_tuning_needs_a_network(cli, shop, tmp_path):
    shop.to_csv(data := tmp_path / "shop.csv", index=False)
    arguments = ["--target", "returned", "--fine-tune", "--out", tmp_path / "run"]
    assert "--fine-tune needs a network" in cli("fit", data, *arguments, status=2).err


@pytest.mark.parametrize("ids", [np.arange(60)[::-1], [f"item {i}" for i in range(60)]])
def test_a_file_of_preferences_names_rows_by_their_ids(ids, cli, rng, tmp_path):
    table = pd.DataFrame({"id": ids, "worth": rng.normal(size=60), "hue": rng.normal(size=60)})
    table.to_csv(data := tmp_path / "items.csv", index=False)
    drawn = np.sort(rng.integers(60, size=(300, 2)), axis=1)
    pairs = pd.DataFrame(table.sort_values("worth")["id"].to_numpy()[drawn[:, ::-1]])
    spec = f"preferences:pairs={tmp_path / 'pairs.csv'}"
    fit = "fit", data, "--id", "id", "--context", spec, "--out", tmp_path / "run"
    pairs.to_csv(tmp_path / "pairs.csv", index=False, header=False)
    assert "a first line such as" in cli(*fit, status=2).err
    pairs[[1, 0]].to_csv(tmp_path / "pairs.csv", index=False, header=["other", "preferred"])
    cli(*fit)
    assert np.corrcoef(load(tmp_path / "run").transform(table)[:, 0], table["worth"])[0, 1] > 0.9
