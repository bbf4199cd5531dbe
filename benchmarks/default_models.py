"""The error of a fit on texts and photos, under each choice of pretrained model.

Nothing is fine-tuned, so these are the figures of the core install. To measure an earlier release,
put its source first on the path.
"""

import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
from common import hide, parser, show
from texts import LABELS, text_set

from contextures import ContextureClassifier, DataFile
from contextures.workflows import fit_file, predict_file

OTHER_TEXTS = ["long_bbc", "language_chinese", "language_german"]
TEXT_LABELS, PHOTO_LABELS = 100, 50


def texts_of(data, name):
    if name in LABELS:
        return text_set(data, name)
    frame = pd.read_csv(data / "answers" / f"{name}.csv.gz", keep_default_na=False)
    return frame["text"].to_numpy(object), frame.iloc[:, 1].to_numpy(object)


def error_on_texts(data, name, model, seed):
    texts, y = texts_of(data, name)
    order = np.random.default_rng(seed).permutation(len(y))
    known, rest = np.split(order, [LABELS.get(name, TEXT_LABELS)])
    pretrained = None if model == "none" else model
    fitted = ContextureClassifier(pretrained=pretrained, fine_tune=False, random_state=seed)
    return 1 - fitted.fit(list(texts), hide(y, known)).score(list(texts[rest]), y[rest])


def error_on_photos(data, name, model, seed):
    with tempfile.TemporaryDirectory() as temporary:
        photos, labels, out = (Path(temporary, each) for each in ("photos", "y.csv", "p.csv"))
        with zipfile.ZipFile(data / "answers" / f"photos_{name}.zip") as archive:
            archive.extractall(photos)
        paths = sorted(path.relative_to(photos).as_posix() for path in photos.rglob("*.jpg"))
        truth = pd.Series([path.partition("/")[0] for path in paths], paths, name="kind")
        known = truth.sample(PHOTO_LABELS, random_state=seed)
        known.rename_axis("path").to_csv(labels)
        folder = DataFile(photos, labels=labels, model=None if model == "none" else model)
        predict_file(fit_file(folder, "kind", random_state=seed).model, photos, out)
        predictions = pd.read_csv(out, index_col="path")["prediction"].drop(known.index)
    return float((predictions != truth[predictions.index]).mean())


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--models", nargs="+", default=["auto", "none"])
    arguments.add_argument("--sets", nargs="+", default=[*LABELS, *OTHER_TEXTS, "trashnet"])
    arguments.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2, 3, 4])
    given = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in given.sets:
        error = error_on_photos if name == "trashnet" else error_on_texts
        means = {
            model: np.mean([error(given.data, name, model, seed) for seed in given.seeds])
            for model in given.models
        }
        show(pd.DataFrame(means, pd.Index([name], name="set")))


if __name__ == "__main__":
    main()
