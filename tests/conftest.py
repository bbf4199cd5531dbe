import json
import math
import os
import shutil
import uuid
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from contextures.cli import main
from contextures.predictors import fine_tuning

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def vector_cache(tmp_path_factory, monkeypatch):
    """Gives each test a cache of its own, so that none reads or fills the user's."""
    folder = tmp_path_factory.getbasetemp() / "caches" / uuid.uuid4().hex
    monkeypatch.setenv("CONTEXTURES_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def vector_cache_of_shared_fixtures(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTEXTURES_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def no_pretrained_model():
    """Keeps `auto` from choosing a model, in subprocesses too, unless a test asks for `auto`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTEXTURES_MODEL", "none")
        yield


@pytest.fixture
def auto(monkeypatch):
    """Gives a test the real default, with the real models, which are downloaded once."""
    monkeypatch.delenv("CONTEXTURES_MODEL")


@pytest.fixture(scope="session", autouse=True)
def least_labels_to_tune():
    """Keeps a fit from fine-tuning unasked. A test of that puts this number back."""
    least = fine_tuning.LEAST_LABELS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fine_tuning, "LEAST_LABELS", math.inf)
        yield least


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    """A tiny model that the core install runs."""
    from tiny_models import known_bert  # only the tests that ask for it import torch

    return known_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = next(filter(None, map(shutil.which, ["chromium", "chromium-browser"])), None)
    if not chromium and not os.environ.get("CI"):
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process, and checks its exit status."""

    def run(*arguments, status=0):
        code = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert code == status, err
        if status == 2:
            assert err.count("Error: ") == 1 and "Traceback" not in err and not out
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if out[:1] == "{" else None)

    return run


@pytest.fixture(scope="session")
def shop():
    """240 orders with every kind of column, of which the first 60 are labelled."""
    rng, n = np.random.default_rng(1), 240
    price, city = rng.gamma(2, 700, n).round(2), rng.choice(["Köln", "Lyon", "Oslo"], n)
    table = pd.DataFrame(
        {
            "order": [f"{i:05}" for i in rng.permutation(n)],
            "price": price,
            "weight": np.where(rng.random(n) < 0.1, np.nan, rng.normal(5, 2, n).round(3)),
            "city": city,
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D"),
            "returned": np.where((price > 1200) ^ (city == "Oslo"), "yes", "no").astype(object),
        }
    )
    table.loc[60:, "returned"] = None
    return table
