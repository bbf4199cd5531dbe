"""The embedder of any model that the core install does not run itself."""

from dataclasses import dataclass
from typing import Any

from contextures.data.columns.embedded import Embedder
from contextures.runtime.errors import InputError
from contextures.runtime.types import Array
from contextures.store.registry import saved_as


@saved_as("Embedder")
@dataclass(frozen=True, eq=False)
class TorchEmbedder(Embedder):
    """A `Pretrained` encoder of text or of `files`, with a digest of the weights that it had.

    `version` is the hub's commit or a digest of a folder's content, if that is known. `reading`
    names how much of the model's recipe is followed: "whole", "modules" or "pooling".
    """

    encoder: Any
    files: bool
    fingerprint: str
    version: str | None
    reading: str

    @property
    def name(self) -> str:
        return str(self.encoder.model)

    def reads(self) -> str:
        return self._held().opened(self.files).reads

    def carrying(self) -> Embedder:
        raise cannot_carry(self.name)

    def __call__(self, inputs: list[Any]) -> Array:
        return self.checked_encoder().transform(inputs)

    def checked_encoder(self) -> Any:
        """Return the encoder as it was in the fit, or refuse a model that has changed since."""
        encoder = self._held()
        opened = encoder.opened(self.files)
        if opened.fingerprint != self.fingerprint:
            changed = "weights"
        elif self.version not in (None, opened.version):
            changed = "settings, vocabulary or weights"
        else:
            return encoder
        raise InputError(
            f"{encoder.model} has other {changed} than when this model was fitted. Restore them, "
            "or fit again."
        )

    def _held(self) -> Any:
        return self.encoder.held_to(self.version, self.reading)


def cannot_carry(name: str) -> InputError:
    return InputError(
        f"A run can carry only the models that auto chooses, and not {name}. Copy that "
        "model to the other machine: its own folder, or its folder in Hugging Face's cache."
    )
