"""What CPC does for groups that it has not heard: it keeps an early copy of its network."""

import numpy as np
import pytest

from contextures import ContextEncoder, ContextureWarning, InputError, Sequences, load
from contextures.contexts import Future
from contextures.neural import Neural
from contextures.neural.future.feeds import FutureFeed
from contextures.neural.future.holding_out import hold_out
from contextures.neural.networks import CPC


def encoder_of(dimension=4, features="auto", **settings):
    solver = Neural(CPC(width=4, context_width=4, features=features), **{"steps": 6} | settings)
    return ContextEncoder(Future(2), dimension, solver=solver, random_state=0)


def warbles(rng, count=32):
    seconds = np.arange(800) / 4000
    hertz = rng.uniform(200, 1500, (count, 1)) + rng.uniform(-900, 900, (count, 1)) * seconds
    return Sequences(np.sin(2 * np.pi * hertz * seconds) + rng.normal(0, 0.1, hertz.shape), 4000)


@pytest.mark.parametrize(
    ("sizes", "share", "n_groups"),
    [
        ([25] * 4, 0.1, 1),
        ([4] * 25, 0.1, 3),
        ([70, 10, 10, 10], 0.2, 2),
        ([33] * 3, 0.1, 0),
        ([97, 1, 1, 1], 0.1, 0),
        ([25] * 4, 0, 0),
    ],
)
def test_whole_groups_are_held_out_where_enough_remain(sizes, share, n_groups, rng):
    groups = rng.permutation(np.repeat(10 * np.arange(len(sizes)), sizes))
    held = hold_out(len(groups), groups, share, rng)
    assert held.pieces.sum() == round(share * len(groups))
    assert held.n_groups == len(set(groups[held.in_groups])) == n_groups
    assert not set(groups[held.in_groups]) & set(groups[~held.in_groups])


def tunes(rng, shared):
    """Four groups that each repeat a random tune: the same one, or one of their own."""
    groups = np.arange(200) % 4
    notes = rng.normal(size=(4, 12, 4))
    beats = (rng.integers(12, size=(200, 1)) + np.arange(6)) % 12
    X = notes[0, beats] if shared else notes[groups[:, None], beats]
    return Sequences(X + rng.normal(0, 0.01, X.shape), group=groups)


def test_the_early_copy_stops_where_training_stops_helping_on_a_new_group(rng, monkeypatch):
    n_trained_on = []
    loss = FutureFeed.loss

    def noting_the_groups(feed, *arguments):
        n_trained_on.append(len(set(feed.pieces.item[feed.rows] % 4)))
        return loss(feed, *arguments)

    monkeypatch.setattr(FutureFeed, "loss", noting_the_groups)
    encoder = encoder_of(features="both", steps=300, learning_rate=0.01)
    record = encoder.fit(tunes(rng, shared=False)).training_
    assert record["held_out_groups"] == 1
    judged = {
        each["step"]: each["new_groups"] for each in record["history"] if "new_groups" in each
    }
    assert judged[record["early_copy_step"]] == max(judged.values())
    back = max(judged)
    assert n_trained_on == [3] * back + [4] * (300 - back)

    carried_over = encoder.fit(tunes(rng, shared=True)).training_
    assert record["early_copy_step"] < 100 < carried_over["early_copy_step"]


def test_no_group_is_held_out_without_an_early_copy(rng):
    assert encoder_of().fit(tunes(rng, shared=True)).training_["held_out_groups"] == 0


def test_a_checkpoint_holds_the_early_copy(rng, tmp_path):
    X = tunes(rng, shared=True)
    encoder = encoder_of(features="both", steps=30, checkpoint=tmp_path, resume=True)
    Z = encoder.fit(X).transform(X)
    assert encoder.training_["early_copy_step"] > 0
    np.testing.assert_array_equal(encoder.fit(X).transform(X), Z)


def test_a_checkpoint_is_not_resumed_with_other_groups(rng, tmp_path):
    X = tunes(rng, shared=True)
    encoder = encoder_of(features="both", checkpoint=tmp_path, resume=True)
    encoder.fit(Sequences(X.data, group=X.group % 2))
    with pytest.warns(ContextureWarning, match="trained from the start"):
        encoder.fit(X)


def test_a_network_that_keeps_its_first_weights_is_not_its_own_early_copy(rng):
    X = warbles(rng)
    encoder = encoder_of(learning_rate=1e30)
    with pytest.warns(ContextureWarning, match="diverged"):
        encoder.fit(X)
    assert np.linalg.matrix_rank(encoder.transform(X), tol=1e-4) == 4


def test_sound_without_groups_draws_on_the_untrained_network_too(rng, tmp_path):
    X = warbles(rng)
    both = encoder_of(6).fit(X)
    Z = both.transform(X)
    np.testing.assert_allclose(Z.std(axis=0), 1)
    trained = encoder_of(3, "trained").fit(X).transform(X)
    untrained = encoder_of(3, "trained", steps=1, learning_rate=1e-12).fit(X).transform(X)
    agreement = np.abs(np.c_[trained, untrained].T @ Z) / len(Z)
    np.testing.assert_allclose(agreement.max(axis=1), 1, atol=1e-4)
    assert sorted(agreement.argmax(axis=1)) == list(range(6))
    assert (np.diff(both.spectrum_.singular_values) <= 0).all()
    assert encoder_of(1).fit(X).transform(X).shape == (32, 1)
    frames = both.transform_frames(X[:3])
    np.testing.assert_allclose([clip.mean(axis=0) for clip in frames], Z[:3], atol=1e-8)
    both.save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").transform(X), Z, atol=1e-6)


@pytest.mark.parametrize(
    ("network", "domain", "keeps"),
    [
        (CPC(), "series", False),
        (CPC(preset="paper"), "audio", False),
        (CPC(features="both"), "series", True),
    ],
)
def test_other_networks_keep_an_early_copy_only_when_asked(network, domain, keeps):
    assert network.keeps_early_copy(domain) == keeps


def test_unknown_features_are_refused(rng):
    with pytest.raises(InputError, match="features"):
        encoder_of(features="all").fit(warbles(rng, 8))
