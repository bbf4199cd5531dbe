import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
import truth
from clocks import slow_stage
from scipy.special import softmax

from contextures import Concatenation, ContextEncoder, ContextureWarning, InputError, load
from contextures.contexts import (
    RBF,
    SCARF,
    ConvexCombination,
    Convolution,
    Labels,
    Linear,
    Mask,
    Neighbors,
    Noise,
    Paired,
    Preferences,
    Teacher,
)
from contextures.diagnostics import cca
from contextures.neural import Neural
from contextures.neural.networks import MLP
from contextures.neural.objectives import VICReg
from contextures.neural.solver import OBJECTIVES

X = np.random.default_rng(0).uniform(-1, 1, (400, 3)) * [3, 2, 1]


def net(context, d=3, objective=None, network=None, **settings):
    settings = {"steps": 200, "batch_size": 400} | settings
    solver = Neural(network or MLP(32, 1, 1.0), objective, **settings)
    return ContextEncoder(context, d, solver=solver, random_state=0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "context",
    [
        Neighbors(40),
        RBF(0.5),
        Convolution([RBF(1.0), Neighbors(30)]),
        ConvexCombination([RBF(0.5), Linear()], [3, 1]),
    ],
    ids=lambda context: type(context).__name__,
)
def test_a_network_learns_the_exact_contexture(context):
    exact, found = ContextEncoder(context, 3).fit(X), net(context).fit(X)
    agreement = cca(found.transform(X), exact.transform(X))
    assert agreement > 0.95 and found.training_["alignment"] == pytest.approx(agreement, abs=0.01)
    gaps = exact.spectrum_.singular_values - found.spectrum_.singular_values
    assert gaps.min() > -1e-4 and gaps.max() < 0.03
    assert "better context" in found.training_["next_step"]


def context_for(objective):
    if objective.name == "cross_entropy":
        return Teacher(softmax(2 * X[:, :3] ** 2, axis=1))
    if objective.name == "bradley_terry":
        return Preferences(np.argsort(-np.abs(X[:, 0])).reshape(2, -1).T)
    return {"target": Teacher(X[:, :2] ** 2), "reconstruct": Noise(0.5)}.get(
        objective.modes[0], RBF(0.5)
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", OBJECTIVES)
def test_every_objective_trains(name):
    record = net(context_for(OBJECTIVES[name]), 2, name, network=MLP(32, 1, 4.0)).fit(X).training_
    assert (
        record["status"] == "trained" and record["held_out_trace"] > record["untrained_trace"] + 0.1
    )


def test_small_batches_of_a_kernel_lead_to_the_same_answer():
    assert net(Neighbors(40), batch_size=100, steps=400).fit(X).training_["alignment"] > 0.93


@pytest.mark.slow
def test_pairs_and_augmentations_give_their_known_spectra(rng):
    x = rng.normal(size=(3000, 1))
    for context in (Noise(1.0), Paired(x + rng.normal(size=x.shape))):
        encoder = net(context, 1, network=MLP(32, 1, 0.5)).fit(x)
        assert encoder.spectrum_.singular_values[0] ** 2 == pytest.approx(0.5, abs=0.06)
        assert cca(encoder.transform(x), x) > 0.9


def test_minimax_weights_are_learned_along_the_way():
    mix = ConvexCombination([RBF(1.0), Teacher(X[:, 1:] * [1, 1.5])], "minimax")
    exact = ContextEncoder(mix, 2).fit(X).mix_weights_
    np.testing.assert_allclose(net(mix, 2, steps=1500).fit(X).mix_weights_, exact, atol=0.1)


def test_augmentations_mix_with_labels_and_concatenate():
    y = np.where(np.arange(400) < 200, X[:, 2] > 0, np.nan)
    both = Concatenation(
        [ConvexCombination([SCARF(0.4), Labels()]), Mask()], 2, solver=net(None).solver
    )
    Z = both.set_params(random_state=0).fit_transform(X, y)
    assert Z.shape == (400, 4) and truth.overlap(Z[200:, :2], np.sign(X[200:, 2:])) > 0.8


def test_an_objective_that_does_not_suit_the_context_is_refused():
    with pytest.raises(InputError, match="needs an augmentation"):
        net(RBF(), objective="mae").fit(X)


def test_rows_embed_alike_alone_together_and_after_loading(tmp_path):
    own = torch.nn.Sequential(
        torch.nn.Linear(3, 16), torch.nn.Dropout(0.1), torch.nn.Tanh(), torch.nn.Linear(16, 5)
    )
    before, state = own[0].weight.clone(), torch.get_rng_state()
    for network, code in ((None, {}), (own, {"network": own})):
        encoder = net(RBF(0.5), network=network, steps=30)
        Z = encoder.fit_transform(np.column_stack([X[:, :2], np.ones(400)]))
        encoder.save(tmp_path / "model")
        loaded, rows = load(tmp_path / "model", **code), np.column_stack([X[:, :2], np.ones(400)])
        for some in (slice(7, 8), slice(None, None, -3)):
            np.testing.assert_allclose(loaded.transform(rows[some]), Z[some], atol=1e-5)
    assert torch.equal(own[0].weight, before) and torch.equal(torch.get_rng_state(), state)
    with pytest.raises(InputError, match="network="):
        load(tmp_path / "model")


@pytest.mark.parametrize(
    ("settings", "status"),
    [({"learning_rate": 1e9}, "diverged"), ({"objective": VICReg(variance=0)}, "collapsed")],
)
def test_failures_are_explained_and_leave_good_weights(settings, status):
    with pytest.warns(ContextureWarning, match=f"Training {status} at step .* last good"):
        encoder = net(Noise(), **settings).fit(X)
    assert encoder.training_["status"] == status and encoder.training_["steps"] < 200
    np.testing.assert_allclose(encoder.transform(X).std(axis=0), 1, atol=1e-4)


@pytest.mark.slow
def test_memorising_is_stopped_by_the_held_out_spectrum(rng):
    rows = rng.normal(size=(200, 30))
    record = (
        net(SCARF(0.3), 16, network=MLP(128, 2), steps=100_000, batch_size=128, patience=4)
        .fit(rows)
        .training_
    )
    assert record["stopped_by"] == "held-out spectrum" and record["steps"] < 5000
    assert record["history"][-1]["trained"] > record["held_out_trace"] > record["untrained_trace"]


def test_a_time_limit_ends_an_endless_run():
    with slow_stage("Training", 20):
        record = net(RBF(), steps=None, patience=None, time_limit=50).fit(X).training_
    assert record["stopped_by"] == "time limit"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("context", "objective", "dies_after"), [(Noise(), None, 1), (RBF(), "vicreg", 5)]
)
def test_a_resumed_run_repeats_an_unbroken_one(context, objective, dies_after, tmp_path):
    def train(most_rounds=None, **saving):
        """Each round seems to take a minute, so that each is saved."""
        rounds = []

        def count():
            rounds.append(1)
            if len(rounds) == most_rounds:
                raise KeyboardInterrupt

        with slow_stage("Training", 60, count):
            return net(context, 2, objective, **saving).fit_transform(X), len(rounds)

    expected, n_rounds = train()
    with pytest.raises(KeyboardInterrupt):
        train(dies_after, checkpoint=str(tmp_path))
    found, n_further = train(checkpoint=str(tmp_path), resume=True)
    assert n_further == n_rounds - dies_after > 0
    np.testing.assert_array_equal(found, expected)


@pytest.mark.slow
def test_two_ranks_get_the_gradients_of_one_for_every_objective(tmp_path):
    script = Path(__file__).with_name("gradients.py")
    launch = [
        "-m",
        "torch.distributed.run",
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    for name, launcher in (("one", []), ("two", launch)):
        subprocess.run(
            [sys.executable, *launcher, script, tmp_path / name], check=True, timeout=200
        )
    one, two = np.load(tmp_path / "one.npz"), np.load(tmp_path / "two.npz")
    assert set(one) == {*OBJECTIVES, "future", "trained"}
    for name in one:
        size = np.abs(one[name]).max()
        assert (
            size > 0
            and np.abs(two[name] - one[name]).max() < (1e-2 if name == "trained" else 1e-4) * size
        ), name
