"""Real sets of embeddings with their targets, computed once and kept in a cache folder."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from common import parser, standardised, table, text_table

from contextures import ContextEncoder
from contextures.contexts import Kernel
from contextures.neural import Pretrained

MINILM, PYTHIA = "sentence-transformers/all-MiniLM-L6-v2", "EleutherAI/pythia-70m"


def cached_parser(description):
    arguments = parser(description)
    arguments.add_argument("--cache", type=Path, default=Path(".cache"), help="for embeddings")
    return arguments


def embedded(cache, name, encoder, inputs):
    """In bfloat16, which is three times as fast where the processor has it."""
    if not (path := cache / f"{name}.npy").exists():
        cache.mkdir(exist_ok=True)
        with torch.autocast("cpu", torch.bfloat16):
            np.save(path, encoder.transform(inputs))
    return np.load(path)


def sentences(data, task, n=4000):
    return text_table(data, f"{task}_train").sample(n, random_state=0)


def embedding_sets(data, cache):
    """Each set's name, rows and target, and whether that is a class."""
    for task in ("sst2", "trec"):
        rows = sentences(data, task)
        for name, model in (("MiniLM", MINILM), ("Pythia", PYTHIA)):
            Z = embedded(cache, f"{name}-{task}", Pretrained(model), rows["text"])
            yield f"{name}, {task}", Z, pd.factorize(rows["label"])[0], True
            if task == "sst2" and name == "MiniLM":
                yield (
                    f"{name}, sentence length",
                    Z,
                    np.log(rows["text"].str.len()).to_numpy(),
                    False,
                )
    archive, dino = np.load(data / "images" / "cifar10.npz"), Pretrained("facebook/dinov2-small")
    Z = embedded(cache, "DINOv2-cifar10", dino, archive["images"][:2000])
    yield "DINOv2, CIFAR-10", Z, archive["labels"][:2000], True
    for name in ("kin8nm", "california_housing"):
        frame, y = table(data, name, 4000)
        encoder = ContextEncoder(Kernel("rbf"), 200, random_state=0)
        Z = encoder.fit_transform(standardised(frame, 4)) * encoder.spectrum_.singular_values
        yield f"Kernel PCA, {name}", Z, (y - y.mean()) / y.std(), False
