"""A column is embedded alike from a file and from Python, and long work keeps its vectors."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tiny_models import random_texts, save_bert

from contextures import ContextureClassifier, DataFile
from contextures.contexts import Linear
from contextures.neural.pretrained import batches
from contextures.workflows.applying import embed_file, predict_file
from contextures.workflows.fit import fit_file


@pytest.fixture
def notes(rng, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    save_bert("model")
    frame = pd.DataFrame({"note": random_texts(rng, 30, 20), "y": ["a", "b"] * 15})
    frame.to_csv("notes.csv", index=False)
    return frame


@pytest.fixture
def texts_run(monkeypatch):
    """The texts that have gone through a model."""
    texts, text_batches = [], batches.text_batches

    def recorded(given, *settings):
        texts.extend(given)
        return text_batches(given, *settings)

    monkeypatch.setattr(batches, "text_batches", recorded)
    return texts


@pytest.mark.slow
def test_a_file_and_a_table_in_memory_give_one_model(notes):
    X = notes[["note"]]
    data = DataFile("notes.csv", model="model")
    of_file = fit_file(data, "y", contexts=["linear"], raw=False).model
    in_memory = ContextureClassifier([Linear()], raw=False, pretrained="model", random_state=0)
    in_memory.fit(X, notes["y"])
    np.testing.assert_array_equal(of_file.predict_proba(X), in_memory.predict_proba(X))


@pytest.mark.slow
@pytest.mark.parametrize("resume", [True, False])
def test_embedding_goes_on_from_the_checkpoint_of_a_fit(notes, texts_run, tmp_path, resume):
    data = DataFile("notes.csv", model="model", text="note")
    fit_file(data, contexts=["linear"], checkpoints="z.csv.checkpoint")
    texts_run.clear()
    embed_file(data, "z.csv", resume=resume)
    assert sorted(texts_run) == ([] if resume else sorted(set(notes["note"])))
    assert not (tmp_path / "z.csv.checkpoint").exists()


@pytest.mark.slow
def test_a_folder_of_documents_is_embedded_as_a_column_of_them(notes):
    for at, (note, topic) in enumerate(zip(notes["note"], sorted(notes["y"]), strict=True)):
        Path("letters", topic).mkdir(parents=True, exist_ok=True)
        Path("letters", topic, f"{at:02}.txt").write_text(note)
    embed_file(DataFile("letters", model="model"), "of_folder.npy")
    embed_file(DataFile("notes.csv", model="model"), "of_column.npy")
    np.testing.assert_allclose(np.load("of_folder.npy"), np.load("of_column.npy"), atol=1e-6)
    fit = fit_file(DataFile("letters", model="model"), "folder", contexts=["linear"], raw=False)
    predict_file(fit.model, "letters", "p.csv")
    assert pd.read_csv("p.csv")["prediction"].tolist() == list(fit.model.predict(notes["note"]))
