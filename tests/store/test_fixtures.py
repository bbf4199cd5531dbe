"""Models that a release saved, or that joblib pickled, still give the answers that they gave then.

tests/saved_models.py writes the fixtures.
"""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from saved_models import FIXTURES, answers, open_fixture, recorded_rows
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted
from torch import nn

from contextures.store.classes import SAVED_CLASSES, SAVED_NAMES

FOLDERS = sorted(FIXTURES.glob("*v[0-9]*/*"))
# Networks and float32 searches round differently on other processors.
TOLERANCE = {"atol": 1e-3, "rtol": 1e-4}

# It imports nothing of ours but `load`, so each class must be found as it would be for a user.
FRESH_PROCESS = """
import sys, joblib
from pathlib import Path
for folder in map(Path, sys.argv[1:]):
    if (folder / "model.joblib").exists():
        joblib.load(folder / "model.joblib")
    else:
        from contextures import load
        load(folder, kernel=print, function=print)
"""


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")
@pytest.mark.parametrize("folder", FOLDERS, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_model_gives_its_recorded_answers_also_after_being_stored_again(folder, tmp_path):
    model = open_fixture(folder)
    twins = [pickle.loads(pickle.dumps(model))]
    if not isinstance(model, Pipeline):
        model.save(tmp_path / "again")
        twins.append(open_fixture(tmp_path / "again"))
    for file in ("expected.json", "unseen.json"):
        record = json.loads((folder / file).read_text())
        found = answers(model, recorded_rows(record))
        assert set(found) == set(record) - {"rows", "dtype", "rate"}
        for method in found:
            np.testing.assert_allclose(found[method], record[method], **TOLERANCE)
        for twin in twins:
            assert answers(twin, recorded_rows(record)) == found

    unfitted = clone(model)
    assert repr(unfitted) == repr(model)
    with pytest.raises(NotFittedError):
        check_is_fitted(unfitted)


@pytest.mark.slow
@pytest.mark.parametrize("pattern", ["v[0-9]*/*", "joblib-*/*"])
def test_every_model_opens_in_a_fresh_process(pattern):
    def needs_torch(folder):
        manifest = folder / "model.json"
        if manifest.exists():
            return bool(json.loads(manifest.read_text())["extras"])
        return folder.name in ("convolved-series", "images", "sound")

    # Those without torch go first, so that no import for a network can hide a missing class.
    folders = sorted(FIXTURES.glob(pattern), key=needs_torch)
    subprocess.run([sys.executable, "-c", FRESH_PROCESS, *map(str, folders)], check=True)


def test_every_name_that_a_released_pickle_can_hold_is_found():
    for line in Path(FIXTURES / "pickled-names.txt").read_text().splitlines():
        module, _, name = line.rpartition(".")
        found = pickle.loads(f"c{module}\n{name}\n.".encode())
        # The layers of a cached network are thrown away, so torch's base class may stand for them.
        assert SAVED_NAMES.get(found, found.__name__) == name or found is nn.Module


def test_every_class_of_the_format_is_in_a_fixture():
    saved = "".join(file.read_text() for file in FIXTURES.glob("v*/*/model.json"))
    only_pickled = {"Result"}
    assert not [name for name in set(SAVED_CLASSES) - only_pickled if f'["{name}", {{' not in saved]
