"""Threads that share a network get the answers of one thread, and leave torch as it was."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
import transformers
from tiny_models import WIDTH, random_texts, save_bert

from contextures import ContextEncoder, ContextureClassifier, contexts
from contextures.core.texts import WithWords
from contextures.encoders.pretrained import open_embedder
from contextures.neural import Neural, Pretrained
from contextures.neural.pretrained.fine_tuning import TunedText


@pytest.mark.slow
def test_tuned_weights_and_lengths_never_reach_another_thread(tmp_path, rng, monkeypatch):
    folder = save_bert(tmp_path / "bert")
    replaced = {"encoder.layer.2.output.LayerNorm.bias": np.ones(WIDTH, np.float32)}
    tuned = TunedText(open_embedder(folder, given_files=False), replaced)
    runs = [
        lambda text: tuned(WithWords(np.zeros((1, 1)), None, np.array([text], object))),
        lambda text: Pretrained(folder, n_jobs=2).transform([text]),
        lambda text: Pretrained(folder, max_length=3, n_jobs=1).transform([text]),
    ]
    requests = [(run, text) for text in random_texts(rng, 40) for run in runs]

    def serve(request):
        run, text = request
        return run(text)

    with monkeypatch.context() as patch:
        patch.setenv("CONTEXTURES_CACHE_SIZE", "0")
        alone = list(map(serve, requests))
    settings = torch.get_num_threads(), transformers.logging.get_verbosity()
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_allclose(list(pool.map(serve, requests)), alone, atol=1e-5)
    np.testing.assert_allclose(list(map(serve, requests)), alone, atol=1e-5)  # from the cache
    assert (torch.get_num_threads(), transformers.logging.get_verbosity()) == settings


def test_loading_networks_does_not_disturb_a_seeded_fit_in_another_thread(rng):
    X = rng.normal(size=(100, 4))

    def fit():
        return ContextEncoder(contexts.RBF(), 2, solver=Neural(steps=20), random_state=0).fit(X)

    first = fit()
    truth = first.transform(X)
    pickled = pickle.dumps(first)
    with ThreadPoolExecutor(1) as pool:
        second = pool.submit(fit)
        while not second.done():
            np.testing.assert_allclose(pickle.loads(pickled).transform(X), truth, atol=1e-6)
    np.testing.assert_allclose(second.result().transform(X), truth, atol=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("in_inference_mode", [False, True])
def test_fine_tuning_after_a_move_that_copies_the_weights(
    tmp_path, rng, monkeypatch, in_inference_mode
):
    """A move to a GPU copies each weight, and here a move to the CPU does so too."""

    def copying_move(network, device):
        if not hasattr(network, "was_moved"):
            network.was_moved = True
            network._apply(lambda weight: weight.to(device, copy=True))
        return network

    folder = save_bert(tmp_path / "bert")
    monkeypatch.setattr(transformers.BertModel, "to", copying_move)
    texts = random_texts(rng, 30)
    with torch.inference_mode(in_inference_mode):
        Pretrained(folder).transform(texts)
    model = ContextureClassifier(pretrained=folder, fine_tune=True, random_state=0)
    model.fit(texts, [0, 1] * 15)
    assert any("fine-tuned" in part["part"] for part in model.mix_)
