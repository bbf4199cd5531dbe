"""Do larger pretrained models align more? `compare` on sentences, across families of models."""

import itertools
import sys
from pathlib import Path

import pandas as pd

from contextures.diagnostics import compare
from contextures.neural import Pretrained

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from common import parser, show, text_table

#: The smaller and the larger model of each family.
FAMILIES = {
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", "sentence-transformers/all-MiniLM-L12-v2"),
    "BERT": ("distilbert/distilbert-base-uncased", "google-bert/bert-base-uncased"),
    "GPT-2": ("distilbert/distilgpt2", "openai-community/gpt2"),
    "Flan-T5": ("google/flan-t5-small", "google/flan-t5-base"),
}

if __name__ == "__main__":
    data = parser(__doc__).parse_args().data
    texts = text_table(data, "sst2_train")["text"].drop_duplicates().sample(1000, random_state=0)
    vectors = {
        family: [Pretrained(name, pooling="mean").transform(texts) for name in names]
        for family, names in FAMILIES.items()
    }
    rows = {}
    for first, second in itertools.combinations(FAMILIES, 2):
        smaller, larger = map(compare, vectors[first], vectors[second])
        rows[f"{first}, {second}"] = {
            f"{measure}, {size}": getattr(found, measure)
            for measure in ("mutual_knn", "cka")
            for size, found in (("smaller", smaller), ("larger", larger))
        }
    show(pd.DataFrame(rows).T.rename_axis("families"), 2)
