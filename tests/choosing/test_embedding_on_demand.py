"""`suggest` embeds what it needs, and long work goes on where it was stopped."""

import numpy as np
import pandas as pd
import pytest
from tiny_models import Watched, distinct_texts

from contextures import suggest
from contextures.choosing import draw
from contextures.choosing.draw import Draw
from contextures.encoders import auto_model
from contextures.pretrained import embedders
from contextures.pretrained.catalogue import KnownModel


@pytest.fixture
def model(auto, bert, monkeypatch):
    monkeypatch.setattr(auto_model, "ENGLISH", bert)
    return Watched(monkeypatch)


def test_each_draw_keeps_most_rows_of_the_last_and_many_draws_see_more():
    rng, answered, seen = np.random.default_rng(0), np.zeros(0, np.int64), set()
    for batch in range(15):
        drawn = Draw.of(100_000, answered, seed=0)
        offered = drawn.rows[drawn.order]
        assert set(drawn.rows) == {*offered, *answered} and len(set(offered)) == 4000
        assert not set(offered) & set(answered)
        assert not batch or len(set(offered) - seen) <= 220
        seen |= set(offered)
        answered = np.union1d(answered, rng.choice(offered, 20, replace=False))
    assert len(seen) > 6500


@pytest.mark.slow
def test_only_the_pool_and_the_labelled_rows_are_embedded(model, bert, rng, monkeypatch):
    monkeypatch.setattr(draw, "_DRAWN_ROWS", 100)
    texts, truth = distinct_texts(rng, 2000)
    picks = suggest(pd.DataFrame({"text": texts}), [*truth[:30], *[None] * 1970])
    assert len(model.texts) == 130
    assert {texts[row] for row in [*range(30), *picks["row"]]} <= set(model.texts)
    assert picks.attrs["rests_on"] == [{"column": "text", "model": bert.name}]


def test_random_rows_need_no_model_and_are_no_copies(model, rng, monkeypatch):
    monkeypatch.setattr(KnownModel, "fetch", lambda _: pytest.fail("It was downloaded."))
    texts = np.repeat(distinct_texts(rng, 100)[0], 2)
    ratings = [*range(10), *range(10), *[None] * 180]  # a fit would ask the vectors about these
    picks = suggest(pd.DataFrame({"text": texts}), ratings, n=30, check=1)
    assert not model.texts and picks.attrs["rests_on"] == []
    assert len(set(texts[picks["row"]]) - set(texts[:20])) == 30


def test_the_command_names_the_columns_that_it_chooses_by(shop, cli, tmp_path):
    shop.to_csv(tmp_path / "shop.csv", index=False)
    line = "suggest", tmp_path / "shop.csv", "--target", "returned", "-o", tmp_path / "a.csv"
    said = cli(*line, "--id", "order").out
    assert "rests on 'price', 'weight', 'city', 'day', without a pretrained model." in said


@pytest.mark.slow
@pytest.mark.parametrize("cache", ["0", "20kB"])
def test_each_command_goes_on_without_the_cache(model, cache, cli, rng, tmp_path, monkeypatch):
    monkeypatch.setenv("CONTEXTURES_CACHE_SIZE", cache)
    monkeypatch.setattr(embedders, "_CHARACTERS_AT_ONCE", 200)
    monkeypatch.chdir(tmp_path)
    texts, truth = distinct_texts(rng, 400)
    pd.DataFrame({"text": texts, "y": [*truth[:12], *[""] * 388]}).to_csv("t.csv", index=False)

    def stop_half_way():
        if len(model.texts) > 200:
            raise KeyboardInterrupt

    for line in (
        ["embed", "t.csv", "-o", "z.npy"],
        ["suggest", "t.csv", "--target", "y", "-o", "sheet.csv"],
        ["fit", "t.csv", "--target", "y", "--context", "linear", "-o", "run"],
        ["predict", "run", "t.csv", "-o", "p.csv"],
    ):
        monkeypatch.setenv("CONTEXTURES_CACHE", f"cache of {line[0]}")
        model.texts.clear()
        model.before = stop_half_way
        cli(*line, status=130)
        model.before = lambda: None
        cli(*line)
        assert sorted(model.texts) == sorted(texts), line[0]
        assert not list(tmp_path.glob("*.checkpoint"))
