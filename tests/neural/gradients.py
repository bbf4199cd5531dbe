"""Writes each objective's gradient on a batch of 16 rows, and a short fit, alone or by torchrun."""

import os
import sys
from dataclasses import replace

import numpy as np
import torch

from contextures import ContextEncoder, Sequences
from contextures.contexts import RBF, Future, Noise, Preferences, Teacher
from contextures.core.sample import Sample
from contextures.data.kinds import as_input
from contextures.neural import Neural
from contextures.neural.networks import CPC, MLP
from contextures.neural.solver import OBJECTIVES

X, found = np.random.default_rng(0).normal(size=(101, 3)), {}
contexts = {
    "target": Teacher(X**2 / (X**2).sum(axis=1, keepdims=True)),
    "kernel": RBF(),
    "compare": Preferences(np.arange(100).reshape(50, 2)),
}
for name, objective in OBJECTIVES.items():
    context = contexts.get(objective.modes[0], Noise())
    torch.manual_seed(0)
    sample = replace(Sample.of(X), dimension=2)
    trainer, _ = Neural(MLP(8, 1), name, batch_size=16)._trainer(context, sample)
    trainer.loss(np.random.default_rng(1)).backward()
    trainer.ranks.sum_gradients(trainer.parameters)
    found[name] = torch.cat([p.grad.flatten() for p in trainer.parameters]).numpy()
series = Sequences(np.random.default_rng(0).normal(size=(40, 10, 2)))
torch.manual_seed(0)
sample = as_input(series).preparation(None).sample(series, 0)
solver = Neural(CPC(width=8, context_width=8), batch_size=16)
trainer, _ = solver._sequence_trainer(Future(3), sample)
trainer.loss(np.random.default_rng(1)).backward()
trainer.ranks.sum_gradients(trainer.parameters)
found["future"] = torch.cat([p.grad.flatten() for p in trainer.parameters]).numpy()
found["trained"] = ContextEncoder(
    RBF(), 2, solver=Neural(MLP(8, 1), steps=30), random_state=0
).fit_transform(X)
if os.environ.get("RANK", "0") == "0":
    np.savez(sys.argv[1], **found)
