"""The targets of contrastive predictive coding, with linear probes."""

import io
import tarfile
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from common import linear_probe, parser, show, text_table
from sklearn.feature_extraction.text import TfidfVectorizer

from contextures import ContextEncoder, Sequences
from contextures.contexts import Future
from contextures.data.signals.summaries import audio_summary, loud_course, mfcc, series_summary
from contextures.neural import Neural
from contextures.neural.networks import CPC

#: Coordinates, steps ahead, and log N − L of the optimal critic at N = 64.
CHAINS = [(1, 1, 0.804), (4, 1, 2.847), (4, 4, 1.082), (8, 1, 3.955)]


def spoken_digits(data):
    """The recordings, and a table of each one's digit, speaker and official split."""
    with tarfile.open(data / "audio" / "fsdd.tar.gz") as archive:
        files = {m.name: archive.extractfile(m).read() for m in archive if m.name.endswith(".wav")}
    names = sorted(files)
    waves = [soundfile.read(io.BytesIO(files[name]), dtype="float32")[0] for name in names]
    parts = [name.rpartition("/")[2].removesuffix(".wav").split("_") for name in names]
    about = pd.DataFrame(parts, columns=["digit", "speaker", "take"])
    return Sequences(waves, 8000), about.assign(test=about["take"].astype(int) < 5)


def encoders(X, steps, dimension=256, network=None):
    """One step at a negligible rate leaves the weights untrained, under the same post-hoc step."""
    solvers = {
        "untrained": Neural(network, steps=1, learning_rate=1e-12),
        "CPC": Neural(network, steps=steps),
    }
    for name, solver in solvers.items():
        encoder = ContextEncoder(Future(), dimension, solver=solver, random_state=0)
        yield name, encoder.fit(X)


def cost(encoder):
    return {key: encoder.training_[key] for key in ("steps", "seconds")}


def few_labels(Z, y, known, test, each, by="", draws=10):
    """Mean accuracy on `test`, from `each` labels for every class and value of `by` in `known`."""
    y, scores = np.asarray(y), []
    cell = np.char.add(y.astype(str), np.asarray(by, str))
    for draw in range(draws):
        order = np.random.default_rng(draw).permutation(np.flatnonzero(known))
        chosen = np.concatenate([order[cell[order] == one][:each] for one in np.unique(cell)])
        scored = test & ~np.isin(np.arange(len(y)), chosen)
        scores.append(linear_probe(Z[chosen], y[chosen], Z[scored], y[scored]))
    return float(np.mean(scores))


def frame_probe(frames, y, test):
    """Fitted on every third training frame, and scored on every test frame."""
    counts = [len(clip) for clip in frames]
    F = np.vstack(frames)
    y = np.repeat(y.to_numpy(), counts)
    test = np.repeat(test.to_numpy(), counts)
    return linear_probe(F[~test][::3], y[~test][::3], F[test], y[test], strengths=(0.1,))


def digit_scores(frames, Z, about):
    digit, test = about["digit"].to_numpy(), about["test"].to_numpy()
    return {
        "digit, per frame": frame_probe(frames, about["digit"], about["test"]),
        "per clip": linear_probe(Z[~test], digit[~test], Z[test], digit[test]),
        "120 labels": few_labels(Z, digit, ~test, test, 2, about["speaker"]),
        "speaker, per frame": frame_probe(frames, about["speaker"], about["test"]),
    }


def mfcc_summaries(X):
    return np.array([audio_summary(wave, 8000) for wave in X.data])


def sound_encoders(X, steps, dimension, cache):
    """The untrained network, the trained one alone, and the default, which adds an early copy."""
    alone = CPC(features="trained")
    solvers = {
        "untrained": Neural(alone, steps=1, learning_rate=1e-12),
        "trained": Neural(alone, steps=steps, checkpoint=cache, resume=True),
        "default": Neural(steps=steps, checkpoint=cache, resume=True),
    }
    for name, solver in solvers.items():
        encoder = ContextEncoder(Future(), dimension, solver=solver, random_state=0)
        yield name, encoder.fit(X)


def pooled(frames, spectra):
    """Each clip's frames as their mean, and around six moments that share its loudness evenly."""
    with_loudness = (np.c_[s[:, 0], f] for s, f in zip(spectra, frames, strict=True))
    moments = [loud_course(clip).reshape(-1, clip.shape[1])[:, 1:] for clip in with_loudness]
    return {
        "mean": np.array([clip.mean(axis=0) for clip in frames]),
        "moments": np.reshape(moments, (len(frames), -1)),
    }


def digit_errors(X, about, known, test, encoders):
    """The error in % under each pooling, from two labels for each digit and speaker."""
    spectra = [mfcc(wave, 8000) for wave in X.data]

    def errors(frames):
        return {
            pooling: 100 * (1 - few_labels(Z, about["digit"], known, test, 2, about["speaker"]))
            for pooling, Z in pooled(frames, spectra).items()
        }

    yield "MFCCs", errors(spectra)
    for name, encoder in encoders:
        yield name, errors(encoder.transform_frames(X)) | cost(encoder)


def heard_speakers(data, steps, dimension, cache):
    """The official split, with the speakers as groups."""
    X, about = spoken_digits(data)
    test = about["test"].to_numpy()
    train = replace(X, group=about["speaker"])[~test]
    found = sound_encoders(train, steps, dimension, cache / "heard")
    yield from digit_errors(X, about, ~test, test, found)


def new_speakers(data, steps, dimension, cache, grouped=True):
    """It learns from the first four speakers, and the labels and the test are of the other two."""
    X, about = spoken_digits(data)
    new = about["speaker"].isin(sorted(about["speaker"].unique())[4:]).to_numpy()
    train = replace(X, group=about["speaker"] if grouped else None)[~new]
    found = sound_encoders(train, steps, dimension, cache / f"new-{grouped}")
    every = np.ones(new.sum(), bool)
    yield from digit_errors(X[new], about[new], every, every, found)


def new_speakers_without_groups(data, steps, dimension, cache):
    return new_speakers(data, steps, dimension, cache, grouped=False)


def activities(data, steps):
    archive = np.load(data / "sequences" / "har.npz")
    X, y, test = archive["windows"], archive["labels"], archive["is_test"]
    summaries = np.array([series_summary(window) for window in X])
    yield "summary statistics", {"10 labels a class": few_labels(summaries, y, ~test, test, 10)}
    for dimension in ("auto", 128):
        for name, encoder in encoders(X[~test], steps, dimension):
            found = {"10 labels a class": few_labels(encoder.transform(X), y, ~test, test, 10)}
            yield f"{name}, d = {dimension}", found | {"d": encoder.n_components_} | cost(encoder)


def text(data, steps):
    tasks = {
        name: [text_table(data, f"{name}_{part}") for part in ("train", "test")]
        for name in ("trec", "sst2")
    }

    def scores(embed):
        return {
            name: linear_probe(embed(a["text"]), a["label"], embed(b["text"]), b["label"])
            for name, (a, b) in tasks.items()
        }

    every = pd.concat([train["text"] for train, _ in tasks.values()])
    yield "TF-IDF", scores(TfidfVectorizer(sublinear_tf=True).fit(every).transform)
    prose = text_table(data, "prose")
    prose["part"] = prose["book"] + prose["chapter"].astype(str)
    X = Sequences(prose, group="part", text="text")
    for words in ("random", "neighbors"):
        for name, encoder in encoders(X, steps, network=CPC(words=words)):
            yield f"{name}, words={words}", scores(encoder.transform) | cost(encoder)


def patches(data, steps, n=10_000):
    """It learns from all 60,000 training images, and the probes get the first 10,000 labels."""
    archive = np.load(data / "images" / "mnist.npz")
    X, y = archive["images"], archive["labels"]

    def score(embed):
        return {"accuracy": linear_probe(embed(X[:n]), y[:n], embed(X[60_000:]), y[60_000:])}

    yield "pixels", score(lambda images: images.reshape(len(images), -1))
    for name, encoder in encoders(X[:60_000], steps):
        yield name, score(encoder.transform) | cost(encoder)


def chain(data, steps):
    """The held-out sequences choose nothing here, since patience is off."""
    for d, k, best in CHAINS:
        X = np.random.default_rng(0).normal(size=(20_000, k + 1, d))
        for t in range(k):
            X[:, t + 1] = 0.9 * X[:, t] + np.sqrt(1 - 0.9**2) * X[:, t + 1]
        context = Future(k, exclude_own=True, candidates=64)
        solver = Neural(
            CPC(width=64, context_width=64), steps=steps or 1500, batch_size=256, patience=None
        )
        record = ContextEncoder(context, d, solver=solver, random_state=0).fit(X).training_
        yield f"d = {d}, k = {k}", {"bound": record["steps_ahead"][-1]["bound"], "optimal": best}


def noise(data, steps):
    """The reported bound where nothing can be predicted, under each domain's defaults."""
    rng = np.random.default_rng(0)
    words = rng.integers(500, size=(4000, 6)).astype(str)
    sentences = pd.DataFrame({"text": ["w" + " w".join(sentence) for sentence in words]})
    long = pd.DataFrame(rng.normal(size=(20_000, 4))).add_prefix("x").assign(t=range(20_000))
    inputs = {
        "series": rng.normal(size=(4000, 16, 8)),
        "short series": rng.normal(size=(4000, 6, 8)),
        "series in groups": Sequences(rng.normal(size=(4000, 6, 8)), group=np.arange(4000) % 8),
        "a long table": Sequences(long, time="t"),
        "text": Sequences(sentences, text="text"),
        "audio": Sequences(rng.normal(size=(600, 4000)), 8000),
        "images": rng.integers(256, size=(2000, 28, 28, 3), dtype=np.uint8),
    }
    for name, X in inputs.items():
        encoder = ContextEncoder(Future(), 8, solver=Neural(steps=steps or 1000), random_state=0)
        bounds = [step["bound"] for step in encoder.fit(X).training_["steps_ahead"]]
        yield name, {"1 step": bounds[0], "2": bounds[1], "most beyond": max(bounds[2:])}


def main():
    of_sound = heard_speakers, new_speakers, new_speakers_without_groups
    works = {work.__name__: work for work in (chain, noise, *of_sound, activities, text, patches)}
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=works, default=works)
    arguments.add_argument("--steps", type=int, help="of training, in place of the default")
    arguments.add_argument("--dimension", type=int, default=64, help="of the encoders of sound")
    arguments.add_argument("--cache", help="a folder in which to keep the networks of sound")
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as folder:
        for name in given.only:
            work = works[name]
            more = (given.dimension, Path(given.cache or folder)) if work in of_sound else ()
            show(pd.DataFrame(dict(work(given.data, given.steps, *more))).T.rename_axis(name), 4)


if __name__ == "__main__":
    main()
