"""Fine-tuning a known model of text: the training, the rule, the test's honesty and the report."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from sklearn.metrics import brier_score_loss
from tiny_models import WORDS

from contextures import ContextureClassifier, ContextureRegressor, evaluate, load
from contextures.contexts import Linear
from contextures.core.texts import WithWords
from contextures.neural.pretrained import label_contexture
from contextures.neural.pretrained.label_contexture import Bert
from contextures.predictors import fine_tuning
from contextures.pretrained.embedders import fastest_embedder
from contextures.pretrained.runtime import FLOAT
from contextures.pretrained.texts import Tokens
from contextures.pretrained.tuned import TunedVectors
from contextures.runtime.errors import install_command

N_LABELS = 100


@pytest.fixture(autouse=True)
def tuning_unasked(monkeypatch, least_labels_to_tune):
    """A tiny model's weights are random, and must move far further than a pretrained model's."""
    monkeypatch.setattr(fine_tuning, "LEAST_LABELS", least_labels_to_tune)
    monkeypatch.setattr(label_contexture, "_RATE", 0.02)


@pytest.fixture
def trainings(monkeypatch):
    """Lists the set of pieces that each training has seen."""
    seen, tuned = [], Bert.tuned

    def recording(self, pieces, *others):
        seen.append({tuple(piece) for piece in pieces})
        return tuned(self, pieces, *others)

    monkeypatch.setattr(Bert, "tuned", recording)
    return seen


def texts_and_classes(count):
    """The second of four words decides the class. The n-grams would give the first away."""
    rng = np.random.default_rng(0)
    words = rng.permutation(np.argwhere(np.ones((4, 4, 8, 8))))[:count]
    texts = [" ".join(WORDS[at] for at in row) for row in words]
    return texts, words[:, 1] % 2


def estimator(bert, kind=ContextureClassifier, **settings):
    settings = {"n_jobs": 1, "random_state": 3} | settings
    return kind([Linear()], pretrained=fastest_embedder(bert), **settings)


def tuned_part(mix):
    return next((each for each in mix if each["part"].startswith("fine-tuned")), None)


def pieces_of(bert, texts):
    tokens = Tokens(bert)
    return [tokens.first_piece(each) for each in tokens.of(texts)]


def test_steps_are_those_of_transformers_and_the_saved_network_repeats_them(bert, monkeypatch):
    monkeypatch.setattr(label_contexture, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(label_contexture, "_rates", lambda n_steps: [0.002] * n_steps)
    texts = ["w1 w2 w3", "w4", "w5 w6 w7 w8 w9 w1", "w2 w2"]
    same = np.array([0, 0, 1, 1]) == np.array([[0], [0], [1], [1]])
    pieces, ours = pieces_of(bert, texts), Bert(bert)
    layers = ours.tuned(pieces, [np.arange(4)] * 3, lambda batch: 1.0 * same)

    network = transformers.AutoModel.from_pretrained(bert.name).eval()
    optimiser = torch.optim.Adam(network.encoder.parameters(), lr=0.002)

    def vectors():
        means = [network(torch.tensor([each])).last_hidden_state.mean(dim=1) for each in pieces]
        return torch.nn.functional.normalize(torch.cat(means))

    before = vectors().detach().numpy()
    for _ in range(3):
        optimiser.zero_grad()
        ((vectors() @ vectors().T - torch.tensor(same).float()) ** 2).mean().backward()
        optimiser.step()
    after = vectors().detach().numpy()
    assert abs(after - before).max() > 0.05
    np.testing.assert_allclose(ours.vectors(layers, pieces), after, atol=1e-4)
    saved = TunedVectors.of(bert, FLOAT, ours.changes(layers))
    rows = WithWords(np.zeros((5, 0)), None, np.array([*texts, texts[0]], object))
    np.testing.assert_allclose(saved(rows), after[[0, 1, 2, 3, 0]], atol=2e-3)


@pytest.mark.slow
def test_it_is_tried_unasked_and_predicts_without_torch(bert, trainings, tmp_path, caplog):
    texts, truth = texts_and_classes(400)
    result = evaluate(estimator(bert), texts[:N_LABELS], truth[:N_LABELS])
    assert "on the labels will take about" in caplog.text
    assert result.summary["fine_tuning"]["status"] == "kept"
    # One for the model, five for the folds, ten for their pairs, and up to ten for the curve.
    assert 16 < len(trainings) == len(set(map(frozenset, trainings))) <= 26
    frozen = estimator(bert, fine_tune=False).fit(texts[:N_LABELS], truth[:N_LABELS])
    assert tuned_part(frozen.mix_) is None
    ours, of_frozen = (
        brier_score_loss(truth[N_LABELS:], model.predict_proba(texts[N_LABELS:])[:, 1])
        for model in (result.model, frozen)
    )
    assert ours < 0.6 * of_frozen and of_frozen > 0.01

    result.save(tmp_path / "run")
    assert "That paid, so it has" in (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    program = f"""
import sys, numpy, contextures
numpy.save(sys.argv[2], contextures.load(sys.argv[1]).predict_proba({texts[-9:]!r}))
assert "torch" not in sys.modules
"""
    line = [sys.executable, "-c", program, tmp_path / "run", tmp_path / "found.npy"]
    subprocess.run(line, check=True)
    alone = estimator(bert, n_jobs=2).fit(texts[:N_LABELS], truth[:N_LABELS])
    for model in (result.model, alone):
        found = np.load(tmp_path / "found.npy")
        np.testing.assert_allclose(found, model.predict_proba(texts[-9:]), atol=1e-6)


@pytest.mark.slow
def test_no_fold_of_the_test_has_seen_its_own_labels(bert, monkeypatch):
    """With the folds held fixed, changing the labels of one changes none of its predictions."""
    texts, truth = texts_and_classes(60)
    monkeypatch.setattr("contextures.learning.folds._strata", lambda labels: 0 * labels)
    first_folds = []
    monkeypatch.setattr(
        "contextures.evaluation.examination.learning_curve",
        lambda held, metric: first_folds.append((held.plan.rounds[0][0][1], held.of_kept)),
    )
    evaluate(estimator(bert), texts, truth)
    fold = first_folds[0][0]
    evaluate(estimator(bert), texts, np.where(np.isin(np.arange(60), fold), 1 - truth, truth))
    (_, before), (_, after) = first_folds
    np.testing.assert_allclose(after[fold], before[fold])
    assert abs(after - before).max() > 0.1


@pytest.mark.slow
def test_it_is_not_kept_where_it_does_not_pay(bert, tmp_path, rng):
    """Each class has a word of its own, but the network reads all unknown words alike."""
    texts, _ = texts_and_classes(60)
    truth = rng.integers(0, 2, 60)
    marked = [f"{text} {('apple', 'plum')[each]}" for text, each in zip(texts, truth, strict=True)]
    model = estimator(bert).fit(marked, truth)
    assert tuned_part(model.mix_)["weight"] == 0
    model.save(tmp_path / "model")
    assert "TunedVectors" not in (tmp_path / "model" / "model.json").read_text()
    assert load(tmp_path / "model").score(marked, truth) == 1


@pytest.mark.slow
def test_numbers_are_tuned_on_request(bert):
    texts, _ = texts_and_classes(N_LABELS)
    amounts = np.array([500.0 + 100 * WORDS.index(text.split()[0]) for text in texts])
    assert tuned_part(estimator(bert, ContextureRegressor).fit(texts, amounts).mix_) is None
    mix = estimator(bert, ContextureRegressor, fine_tune=True).fit(texts, amounts).mix_
    (of_frozen,) = (each for each in mix if each["part"] == "contexture of linear")
    assert tuned_part(mix)["alone"] < 0.5 * of_frozen["alone"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("status", "n_labels", "changes", "advice"),
    [
        ("too few labels", 49, {}, None),
        ("no torch", 50, {"find_spec": lambda name: None}, install_command("neural")),
        ("too long", 50, {"_MOST_SECONDS": 0}, "fine_tune=True"),
        ("time limit", 50, {"training_seconds": lambda *counts: 10}, None),
    ],
)
def test_the_report_says_why_it_was_not_tried(
    bert, trainings, monkeypatch, status, n_labels, changes, advice
):
    for name, value in changes.items():
        monkeypatch.setattr(fine_tuning, name, value)
    limit = 300 if status == "time limit" else None
    summary = evaluate(estimator(bert), *texts_and_classes(n_labels), time_limit=limit).summary
    assert (summary["fine_tuning"]["status"], trainings) == (status, [])
    offers = [step for step in summary["overview"]["next"] if step.startswith("Fine-tuning")]
    assert [advice in offer for offer in offers] == [True] * bool(advice)
