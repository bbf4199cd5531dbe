"""SetFit's errors and processor seconds on one thread, which `fine_tuning.py` compares with.

It needs `pip install setfit`, best in an environment of its own. It adds to `setfit.csv` the runs
that the file lacks, so delete that to measure on another machine.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from common import parser
from texts import MINILM, few_labels

SETS, DRAWS = ("trec", "sst2", "stackoverflow"), (0, 1, 2)
ITERATIONS = 10
FIGURES = Path(__file__).with_name("setfit.csv")


def run(data, name, draw):
    """The time is that of training and predicting, without the imports and loading the model."""
    import torch
    from datasets import Dataset
    from setfit import SetFitModel, Trainer, TrainingArguments

    torch.set_num_threads(1)
    texts, truth, n_labels = few_labels(data, name, draw)
    classes, codes = np.unique(truth[:n_labels], return_inverse=True)
    labelled = Dataset.from_dict({"text": list(texts[:n_labels]), "label": codes.tolist()})
    model = SetFitModel.from_pretrained(MINILM)
    start = time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        arguments = TrainingArguments(
            folder, num_iterations=ITERATIONS, seed=draw, save_strategy="no", report_to="none"
        )
        Trainer(model, arguments, train_dataset=labelled).train()
    predicted = classes[np.asarray(model.predict(list(texts[n_labels:])))]
    seconds = time.process_time() - start
    error = np.mean(predicted != truth[n_labels:])
    return {"set": name, "draw": draw, "error": round(error, 4), "seconds": round(seconds, 1)}


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--sets", nargs="+", default=SETS)
    given = arguments.parse_args()
    runs = pd.read_csv(FIGURES).to_dict("records") if FIGURES.exists() else []
    done = {(each["set"], each["draw"]) for each in runs}
    for draw in DRAWS:
        for name in given.sets:
            if (name, draw) not in done:
                runs.append(run(given.data, name, draw))
                pd.DataFrame(runs).to_csv(FIGURES, index=False)


if __name__ == "__main__":
    main()
