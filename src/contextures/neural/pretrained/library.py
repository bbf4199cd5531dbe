"""A model that sentence-transformers runs, because its recipe is not plain."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from contextures.neural.pretrained import batches
from contextures.neural.pretrained.location import Location
from contextures.neural.tensors import current_device, moved
from contextures.runtime.errors import import_extra
from contextures.runtime.resources import blocks
from contextures.runtime.types import Array
from contextures.store.vector_cache import Entry

# What a model reads, by the library's name for that.
_READS = {"text": "text", "image": "images", "audio": "recordings"}
_MEDIA = ("image", "audio", "video")
_TEXTS_AT_ONCE = 256  # that go to the library between two writes to the cache
_COMPANION = "a"  # a batch in which no text has a token cannot be run


@dataclass(frozen=True)
class Library:
    """The `model`, a SentenceTransformer."""

    model: Any

    @classmethod
    def open(cls, location: Location) -> "Library":
        library = import_extra("sentence_transformers", "pretrained")
        model = library.SentenceTransformer(location.name, device="cpu", **location.terms())
        return cls(model.float().eval().requires_grad_(False))

    def reads(self, given_files: bool) -> str:
        """Return the kind of input, of which a model such as CLIP has two."""
        offered = [kind for modality, kind in _READS.items() if self.model.supports(modality)]
        if not offered:
            raise ValueError(f"it reads {self.model.modalities}, and not text, images or sound")
        return next((kind for kind in offered if (kind != "text") == given_files), offered[0])

    def transformer(self) -> Any:
        """Return the first module if it holds a model of transformers, and else None."""
        first = self.model[0]
        return first if hasattr(first, "auto_model") else None

    def processor(self, reads: str) -> Any:
        """Return the tokenizer, image processor or feature extractor."""
        if reads == "text":
            return getattr(self.model, "tokenizer", None)
        whole = next(part.processor for part in self.model.modules() if hasattr(part, "auto_model"))
        part = "image_processor" if reads == "images" else "feature_extractor"
        return getattr(whole, part, whole)

    def most_tokens(self) -> float:
        """Return the length at which the recipe cuts a text."""
        settings = getattr(self.model[0], "processing_kwargs", {})
        stated = [settings.get(part, {}).get("max_length") for part in ("common", "text")]
        return next(filter(None, [*stated, self.model.max_seq_length]), np.inf)

    def run_texts(
        self, texts: list[str], prefix: str | None, limit: int | None
    ) -> Iterator[dict[int, Entry]]:
        """Yield the vectors by the texts' numbers. With no `limit`, the recipe sets the length."""
        for at in blocks(len(texts), _TEXTS_AT_ONCE):
            inputs = self._as_texts(texts[at])
            vectors = self._vectors_of_texts(texts[at], prefix, limit)
            are_cut = self._are_cut(inputs, prefix, limit)
            yield {
                at.start + row: Entry(vector.copy(), bool(are_cut[row]))
                for row, vector in enumerate(vectors)
            }

    def run_images(self, items: list[Any]) -> Iterator[dict[int, Entry]]:
        """Yield the vectors of the images that can be read."""
        for at in blocks(len(items), batches.BATCH_IMAGES):
            images = enumerate(map(batches.coloured_image, items[at]), at.start)
            found = {row: image for row, image in images if image is not None}
            vectors = self._encode(list(found.values()))
            yield {row: Entry(each.copy(), False) for row, each in zip(found, vectors, strict=True)}

    def run_recordings(self, items: list[Any]) -> Iterator[dict[int, Entry]]:
        """Yield the vectors of the recordings that can be read, one at a time."""
        extractor = self.processor("recordings")
        for row, wave, is_cut in batches.heard_waves(items, extractor):
            (vector,) = self._encode([{"array": wave, "sampling_rate": extractor.sampling_rate}])
            yield {row: Entry(vector, is_cut)}

    def tuned_vectors(
        self,
        network: Any,
        weights: dict[str, Tensor],
        texts: list[str],
        prefix: str | None,
        limit: int | None,
    ) -> Tensor:
        """Return one batch's vectors with gradients, with some `weights` of its `network`."""
        device = current_device()
        path = next(name for name, module in self.model.named_modules() if module is network)
        replaced = {f"{path}.{name}": weight for name, weight in weights.items()}
        features = self._tokens(self._as_texts([*texts, _COMPANION]), prefix, limit)
        features = {
            name: value.to(device) if isinstance(value, Tensor) else value
            for name, value in features.items()
        }
        output = torch.func.functional_call(moved(self.model, device), replaced, (features,))
        return output["sentence_embedding"][: len(texts), : self.model.truncate_dim]

    def _vectors_of_texts(self, texts: list[str], prefix: str | None, limit: int | None) -> Array:
        """Blank texts go apart from the rest, each time with a companion."""
        vectors: dict[int, Array] = {}
        worded = [row for row, text in enumerate(texts) if text.strip()]
        inputs = self._as_texts([texts[row] for row in worded])
        vectors.update(zip(worded, self._encode(inputs, prefix, limit), strict=True))
        for row in set(range(len(texts))) - set(worded):
            vectors[row] = self._encode(self._as_texts([texts[row], _COMPANION]), prefix, limit)[0]
        return np.stack([vectors[row] for row in range(len(texts))])

    def _encode(
        self, inputs: list[Any], prefix: str | None = None, limit: int | None = None
    ) -> Array:
        device = current_device()
        return moved(self.model, device).encode(
            inputs, prompt=prefix, device=str(device), show_progress_bar=False, **_cut_at(limit)
        )

    def _as_texts(self, texts: list[str]) -> list[Any]:
        """A model of several media would open a bare text that looks like a path or an address."""
        if any(map(self.model.supports, _MEDIA)):
            return [{"text": text} for text in texts]
        return texts

    def _tokens(self, inputs: list[Any], prefix: str | None, limit: int | None) -> dict[str, Any]:
        prompt = (
            self.model.prompts.get(self.model.default_prompt_name) if prefix is None else prefix
        )
        return self.model.preprocess(inputs, prompt=prompt, **_cut_at(limit))

    def _are_cut(self, inputs: list[Any], prefix: str | None, limit: int | None) -> Array:
        """Allowing one token more than the longest text has reveals which were cut."""
        mask = self._tokens(inputs, prefix, limit).get("attention_mask")
        if mask is None:  # static embeddings read a whole text
            return np.zeros(len(inputs), bool)
        longer = self._tokens(inputs, prefix, mask.shape[1] + 1)["attention_mask"]
        return (longer.sum(dim=1) > mask.sum(dim=1)).numpy()


def _cut_at(limit: int | None) -> dict[str, Any]:
    """Return the arguments that set the most tokens for one call, and leave the model as it is."""
    if limit is None:
        return {}
    return {"processing_kwargs": {"text": {"max_length": limit}}}
