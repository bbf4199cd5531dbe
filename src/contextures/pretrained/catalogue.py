"""The models that we know how to run, each at one commit, and where their files come from."""

import json
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from contextures.pretrained.fetching import fetched_folder
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as

CONFIG, WEIGHTS = "config.json", "model.safetensors"
TOKENIZER, PREPROCESSOR = "tokenizer.json", "preprocessor_config.json"
_FILES = {
    "text": (CONFIG, TOKENIZER, WEIGHTS),
    "images": (CONFIG, PREPROCESSOR, WEIGHTS),
    "recordings": (CONFIG, PREPROCESSOR, WEIGHTS),
}
#: Whisper's publisher fills every sound up to 30 seconds, which is ten times the work for a word.
SECONDS_OF_A_PIECE = 3


@saved_as("KnownModel")
@dataclass(frozen=True)
class KnownModel:
    """A BERT that `reads` "text", a DINOv2 for "images" or a Whisper for "recordings".

    It is on the hub or in a folder. `most_tokens` and `normalises` are those of its publisher's
    recipe. `middle_layers` are worth reading beside the last. `carried` has the bytes of its files,
    if a saved model holds them.
    """

    name: str
    revision: str
    reads: str
    megabytes: int
    most_tokens: int | None = None
    normalises: bool = False
    middle_layers: tuple[int, ...] = ()
    carried: dict[str, Array] | None = field(default=None, compare=False, repr=False)

    def fetch(self) -> None:
        """Download what is missing. Raise `Unreachable` if that cannot be done."""
        if self.carried is None:
            self.folder()

    def folder(self) -> Path:
        return fetched_folder(self.name, self.revision, _FILES[self.reads], self.megabytes)

    def text(self, file: str) -> str:
        if self.carried is None:
            return (self.folder() / file).read_text(encoding="utf-8")
        return self.carried[file].tobytes().decode("utf-8")

    def settings(self, file: str = CONFIG) -> dict[str, Any]:
        return json.loads(self.text(file))

    def weights(self) -> dict[str, Array]:
        """Return its arrays, by the names that the library transformers gives them."""
        if self.carried is not None:
            return safetensors.numpy.load(self.carried[WEIGHTS].tobytes())
        try:
            return safetensors.numpy.load_file(self.folder() / WEIGHTS)
        except safetensors.SafetensorError as error:
            raise InputError(
                f"The copy of {self.name} is damaged. Delete {self.folder().parents[1]}, and it "
                "will be downloaded again."
            ) from error

    def carrying(self) -> "KnownModel":
        """Return it with its files, to be saved for a machine without a network."""
        return self if self.carried is not None else _with_files(self)


@lru_cache(maxsize=4)
def _with_files(model: KnownModel) -> KnownModel:
    """A saved model may name a model in many places, which must share one copy of the files."""
    files = {file: np.fromfile(model.folder() / file, np.uint8) for file in _FILES[model.reads]}
    return replace(model, carried=files)


# All four are under the Apache License 2.0. The middle layers lie at a half and five sixths of the
# depth: more of them gained nothing, and each takes as much room in the cache as the output.
ENGLISH = KnownModel(
    "sentence-transformers/all-MiniLM-L6-v2",
    "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "text",
    megabytes=91,
    most_tokens=256,
    normalises=True,
    middle_layers=(3, 5),
)
MULTILINGUAL = KnownModel(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "text",
    megabytes=480,
    most_tokens=128,
    middle_layers=(6, 10),
)
PHOTOS = KnownModel(
    "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "images", megabytes=88
)
RECORDINGS = KnownModel(
    "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af", "recordings", megabytes=151
)
#: Those that we run as published if the user names them. Whisper is then run in torch instead.
KNOWN = {model.name: model for model in (ENGLISH, MULTILINGUAL, PHOTOS)}
