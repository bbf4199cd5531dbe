"""A model's middle layers have learners of their own, and are no features."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from tiny_models import WIDTH, known_bert, random_texts

from contextures import ContextureClassifier, evaluate, load
from contextures.contexts import Linear
from contextures.pretrained.embedders import fastest_embedder


@pytest.mark.slow
def test_they_reach_the_blend_and_the_saved_model(tmp_path, rng):
    embedder = fastest_embedder(replace(known_bert(tmp_path / "bert"), middle_layers=(1,)))
    texts = random_texts(rng, 300)
    _, layers = embedder.split(embedder(texts))
    truth = layers[:, 0] > np.median(layers[:, 0])
    table = pd.DataFrame({"text": texts, "noise": rng.normal(size=300)})
    model = ContextureClassifier([Linear()], pretrained=embedder, fine_tune=False, random_state=0)
    result = evaluate(model, table[:150], truth[:150])
    weights = {each["part"]: each["weight"] for each in result.summary["mix"]}
    assert sum(weight for part, weight in weights.items() if "middle layers" in part) > 0.5
    assert result.summary["columns"][0]["features"] == WIDTH
    assert result.summary["columns"][0]["kind"] == "text"
    assert result.summary["importances"][0]["value"] > 0.5
    result.save(tmp_path / "run")
    assert load(tmp_path / "run").score(table[150:], truth[150:]) > 0.88
