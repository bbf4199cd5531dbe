"""A blank text has nothing to teach, and nothing to predict from."""

import pandas as pd
import pytest
from tiny_models import known_bert, random_texts

from contextures import ContextureClassifier, ContextureWarning, suggest
from contextures.contexts import Linear
from contextures.pretrained.embedders import fastest_embedder


@pytest.fixture
def survey(rng):
    comments = pd.Series(random_texts(rng, 120)).mask(lambda texts: texts.index % 6 == 0, "")
    return pd.DataFrame({"comment": comments, "age": 10 * rng.normal(size=120)})


def test_none_is_chosen_for_what_it_teaches(survey):
    picks = suggest(survey, n=60, check=0, columns={"comment": "text"})
    assert len(picks) == 60 and (picks["row"] % 6 > 0).all()


@pytest.mark.slow
def test_a_prediction_counts_them(survey, tmp_path):
    embedder = fastest_embedder(known_bert(tmp_path))
    model = ContextureClassifier([Linear()], pretrained=embedder).fit(survey, survey["age"] > 0)
    with pytest.warns(ContextureWarning, match="Rows with a blank 'comment': 2 in all"):
        model.predict(survey[:12])
