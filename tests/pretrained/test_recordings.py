"""The model of recordings: its graph against the library transformers, and `auto` on sound."""

import json
import sys
from pathlib import Path

import huggingface_hub
import numpy as np
import pandas as pd
import pytest
import soundfile
import torch
import transformers
from page_use import call, wait_until
from transformers.models.whisper.modeling_whisper import WhisperEncoder

from contextures import (
    ContextEncoder,
    ContextureClassifier,
    ContextureWarning,
    DataFile,
    Sequences,
    explore,
    load,
    suggest,
)
from contextures.contexts import Future, Linear
from contextures.data.kinds import as_input
from contextures.data.sequences.showing import Sound
from contextures.encoders import large_piles
from contextures.encoders.auto_model import recording_embedder
from contextures.encoders.pretrained import input_with_embedders
from contextures.labelling import LabellingPage
from contextures.neural import Neural
from contextures.pretrained.catalogue import RECORDINGS, SECONDS_OF_A_PIECE
from contextures.pretrained.recordings import RecordingNetwork, recording_network

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("auto")]

RATE = 16_000
PIECE = SECONDS_OF_A_PIECE * RATE
STATES_A_SECOND = 50
QUICK = ["--context", "linear"]


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sweep(rises=True, rate=RATE, seconds=0.4, hertz=500):
    """A tone that glides between `hertz` and three times that."""
    pitch = np.linspace(hertz, 3 * hertz, round(seconds * rate))[:: 1 if rises else -1]
    return (0.3 * np.sin(2 * np.pi * pitch.cumsum() / rate)).astype(np.float32)


def sweeps(count, rate=8000):
    rng, rises = np.random.default_rng(0), np.arange(count) % 2
    waves = [sweep(each, rate, hertz=rng.uniform(450, 550)) for each in rises]
    return [wave + rng.normal(0, 0.01, len(wave)) for wave in waves], rises


@pytest.fixture
def sounds():
    for at, (wave, rises) in enumerate(zip(*sweeps(20), strict=True)):
        folder = Path("sounds", "up" if rises else "down")
        folder.mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / f"{at:02}.wav", wave, 8000)
    return "sounds"


@pytest.fixture
def embedded(monkeypatch):
    """Lists the sounds that go through the network."""
    waves, vector = [], RecordingNetwork.vector

    def watched(network, wave):
        waves.append(wave)
        return vector(network, wave)

    monkeypatch.setattr(RecordingNetwork, "vector", watched)
    return waves


def go_offline(monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(Path("empty").absolute()))
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    recording_network.cache_clear()


def librarys_states(wave):
    """Run the library's own encoder, with as few positions as a piece has."""
    n_states = SECONDS_OF_A_PIECE * STATES_A_SECOND
    settings = RECORDINGS.settings() | {"max_source_positions": n_states}
    config = transformers.WhisperConfig(**settings)
    encoder, weights = WhisperEncoder(config).eval(), RECORDINGS.weights()
    state = {name: torch.tensor(weights[f"model.encoder.{name}"]) for name in encoder.state_dict()}
    state["embed_positions.weight"] = state["embed_positions.weight"][:n_states]
    encoder.load_state_dict(state)
    extractor = transformers.WhisperFeatureExtractor(chunk_length=SECONDS_OF_A_PIECE)
    spectrum = extractor(wave, sampling_rate=RATE, return_tensors="pt")["input_features"]
    with torch.no_grad():
        return encoder(spectrum).last_hidden_state[0].numpy()


def test_the_graph_gives_the_librarys_states_and_int8_is_close(rng):
    wave = sweep(seconds=1) + rng.normal(0, 0.01, RATE).astype(np.float32)
    expected = librarys_states(wave)[:STATES_A_SECOND]
    found = RecordingNetwork(RECORDINGS, "float32").states(wave)
    np.testing.assert_allclose(found, expected, atol=2e-3)
    (rounded,), mean = recording_embedder()([Sound(wave, RATE)]), expected.mean(axis=0)
    assert rounded @ mean / np.linalg.norm(mean) > 0.99


def test_a_long_recording_is_the_mean_of_its_pieces():
    network = recording_network(RECORDINGS, recording_embedder().precision)
    halves = [sweep(seconds=2), sweep(seconds=2, hertz=200)]
    expected = np.mean([network.vector(half) for half in halves], axis=0)
    np.testing.assert_allclose(network.vector(np.concatenate(halves)), expected, atol=1e-5)


def test_any_sound_has_a_vector_that_owes_nothing_to_its_companions(monkeypatch):
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", "0")
    waves = [sweep(), np.zeros(800), np.ones(1), 1e6 * sweep(), np.resize(sweep(), PIECE + 1)]
    items = [Sound(wave, RATE) for wave in waves]
    together = recording_embedder()(items)
    np.testing.assert_allclose(np.linalg.norm(together, axis=1), 1, atol=1e-5)
    np.testing.assert_array_equal(together, [recording_embedder()([each])[0] for each in items])


def test_the_cache_tells_rates_apart():
    slow, fast = (recording_embedder()([Sound(sweep(), rate)]) for rate in (8000, RATE))
    assert not np.allclose(slow, fast, atol=1e-2)


def test_embed_reads_any_rate_and_stereo_and_skips_a_broken_file(cli):
    Path("mixed").mkdir()
    soundfile.write("mixed/a.wav", sweep(), RATE)
    soundfile.write("mixed/b.flac", np.column_stack([sweep(rate=44_100)] * 2), 44_100)
    soundfile.write("mixed/c.wav", sweep(rises=False), RATE)
    Path("mixed/d.wav").write_bytes(b"no sound")
    assert "d.wav" in cli("embed", "mixed", "-o", "z.csv").err
    own, resampled, other = pd.read_csv("z.csv", index_col="path").to_numpy()
    assert len(own) == 384
    assert np.linalg.norm(own - resampled) < np.linalg.norm(own - other) / 2


class WithoutTorch:
    """Makes its import fail. A None among the loaded modules would too, but SciPy trips on that."""

    def find_spec(self, name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name=name)


def test_a_fit_needs_no_torch_and_a_carried_model_no_network(cli, sounds, monkeypatch):
    monkeypatch.delitem(sys.modules, "torch", raising=False)
    monkeypatch.setattr(sys, "meta_path", [WithoutTorch(), *sys.meta_path])
    monkeypatch.setitem(sys.modules, "contextures.neural", None)
    printed = cli("fit", sounds, "--target", "folder", "--carry-model", "--out", "run").out
    assert f"through the pretrained model {RECORDINGS.name}" in " ".join(printed.split())
    assert json.loads(Path("run/model.json").read_text())["extras"] == []
    go_offline(monkeypatch)
    cli("predict", "run", f"{sounds}/up", "-o", "p.csv")
    assert set(pd.read_csv("p.csv")["prediction"]) == {"up"}
    stereo = [np.column_stack([sweep(rises, 44_100)] * 2) for rises in (False, True)]
    noisy = [each + np.random.default_rng(0).normal(0, 0.03, each.shape) for each in stereo]
    assert load("run").predict(Sequences(noisy, 44_100)).tolist() == ["down", "up"]


def test_the_labels_prefer_mfccs_where_the_vectors_tell_nothing(monkeypatch, rng):
    monkeypatch.setattr(RecordingNetwork, "vector", lambda *_: rng.normal(size=384).astype("f4"))
    waves, rises = sweeps(60)
    X = Sequences(waves, 8000)
    model = ContextureClassifier(random_state=0).fit(X[:20], rises[:20])
    assert model.preparation_.decisions()[0]["model"] == RECORDINGS.name
    assert model.score(X[20:], rises[20:]) == 1


def test_each_recording_is_embedded_once_for_all_commands(cli, sounds, embedded):
    cli("suggest", sounds, "--check", 1, "-n", 4, "-o", "random.csv")
    assert not embedded
    assert RECORDINGS.name in cli("suggest", sounds, "-n", 4, "-o", "sheet.csv").out
    Path("known.csv").write_text("path,way\nup/01.wav,up\n")
    search = ["--labels", "known.csv", "--target", "way", "--find", "up", "-n", 4]
    assert RECORDINGS.name in cli("suggest", sounds, *search, "-o", "search.csv").out
    assert pd.read_csv("search.csv")["path"].str.startswith("up/").all()
    cli("explore", sounds, "--groups", 2, "--since", sounds, "--out", "seen")
    rows = pd.read_csv("seen/rows.csv")
    assert rows.groupby(rows["path"].str[:2])["group"].nunique().tolist() == [1, 1]
    cli("fit", sounds, "--dim", 2, "--out", "run")
    cli("transform", "run", sounds, "-o", "z.npy")
    assert len(embedded) == len(np.load("z.npy")) == 20


def test_python_chooses_and_explores_by_the_vectors(embedded):
    X = Sequences(sweeps(10)[0], 8000)
    basis = suggest(X, n=2, check=0).attrs["rests_on"]
    assert basis == [{"column": None, "model": RECORDINGS.name}]
    embedded.clear()
    explore(Sequences(sweeps(10)[0], 4000))
    assert len(embedded) == 10


def test_the_page_chooses_by_the_vectors(sounds):
    with LabellingPage(DataFile(sounds, labels="answers.csv"), "way") as page:
        wait_until(lambda: RECORDINGS.name in json.dumps(call(page.address)))


def test_a_fit_leaves_out_recordings_that_it_has_no_time_for(cli, sounds, embedded, monkeypatch):
    monkeypatch.setattr(large_piles, "_PIECES_OF_SOUND_A_SECOND", 0.001)
    monkeypatch.setattr(large_piles, "_FEWEST_ROWS", 12)
    paths = sorted(path.relative_to(sounds).as_posix() for path in Path(sounds).rglob("*.wav"))
    labels = pd.DataFrame({"path": paths[5:15], "way": ["down"] * 5 + ["up"] * 5})
    labels.to_csv("labels.csv", index=False)
    flags = ["--labels", "labels.csv", "--target", "way", *QUICK, "--out", "run", "--json"]
    summary = cli("fit", sounds, *flags).json
    assert (summary["rows"], summary["rows_used"], len(embedded)) == (20, 12, 12)
    held_out = pd.read_csv("run/held-out.csv")
    assert held_out[["path", "label"]].to_numpy().tolist() == labels.to_numpy().tolist()


def test_offline_recordings_go_on_as_without_a_model_and_say_so(monkeypatch):
    go_offline(monkeypatch)
    X = Sequences(sweeps(10)[0], 8000)
    with pytest.warns(ContextureWarning, match="got no pretrained model"):
        offline = ContextEncoder(Linear(), 2).fit(X)
    without = ContextEncoder(Linear(), 2, pretrained=None).fit(X)
    np.testing.assert_array_equal(offline.transform(X), without.transform(X))
    with pytest.warns(ContextureWarning, match="got no pretrained model"):
        picks = suggest(X, n=2, check=0)
    assert picks.equals(suggest(X, n=2, check=0, pretrained=None))


def test_auto_steps_aside_for_a_network_and_for_series():
    def gets_model(X, contexts=None, solver="auto"):
        data = as_input(X)
        return input_with_embedders(data, "auto", contexts, solver) is not data

    waves, _ = sweeps(4)
    assert gets_model(Sequences(waves, 8000))
    assert not gets_model(Sequences(waves, 8000), [Future()])
    assert not gets_model(Sequences(waves, 8000), solver=Neural())
    assert not gets_model(Sequences(waves))
