"""A BERT that turns texts into vectors."""

from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from tokenizers import Tokenizer

from contextures.pretrained.catalogue import TOKENIZER, KnownModel
from contextures.pretrained.graph import INPUT, Graph
from contextures.pretrained.parts import Parts, Weights
from contextures.runtime.resources import blocks, parallel
from contextures.runtime.types import Array

_BATCH_TOKENS = 256  # with more, a layer's states leave the processor's cache
_POSITION_AXIS = np.array([1])


class Tokens:
    """Cuts texts into the pieces that a model reads, each between its marks of start and end."""

    def __init__(self, model: KnownModel) -> None:
        self._tokenizer = Tokenizer.from_str(model.text(TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._start, self._end = self._tokenizer.encode("").ids
        assert model.most_tokens is not None
        self.most_inside = model.most_tokens - 2

    def of(self, texts: Sequence[str]) -> list[list[int]]:
        """Return all the tokens of each text, but for half an emoji, which UTF-8 cannot hold."""
        whole = [text.encode(errors="ignore").decode() for text in texts]
        encodings = self._tokenizer.encode_batch_fast(whole, add_special_tokens=False)
        return [encoding.ids for encoding in encodings]

    def first_piece(self, tokens: list[int]) -> list[int]:
        return [self._start, *tokens[: self.most_inside], self._end]

    def pieces(self, tokens: list[int]) -> list[list[int]]:
        """Cut a text into as few pieces as will do, of nearly equal lengths."""
        n_pieces = max(1, -(-len(tokens) // self.most_inside))
        size = max(1, -(-len(tokens) // n_pieces))
        return [self.first_piece(tokens[at]) for at in blocks(len(tokens), size)]


class TextNetwork:
    """Gives the mean state of each layer. Any `tuned` weights take the place of the model's own."""

    def __init__(self, model: KnownModel, precision: str, tuned: Weights | None = None) -> None:
        config, weights = model.settings(), {**model.weights(), **(tuned or {})}
        self.tokens = Tokens(model)
        # The vocabulary may be most of a model's size, so it stays out of the graph.
        self._of_words = weights["embeddings.word_embeddings.weight"]
        of_first_type = weights["embeddings.token_type_embeddings.weight"][0]
        self._of_positions = weights["embeddings.position_embeddings.weight"] + of_first_type
        graph = Graph(precision)
        self._session = graph.session(_mean_states(Parts(graph, config, weights)), n_dimensions=3)

    def means(self, texts: Sequence[list[list[int]]]) -> Array:
        """Take each text's pieces, and return its mean states: (texts, layers, width)."""
        pieces = [piece for text in texts for piece in text]
        lengths = np.array([len(piece) for piece in pieces])
        batches = list(_of_equal_lengths(lengths))
        found = parallel(self._run, ([pieces[at] for at in batch] for batch in batches))
        of_pieces = np.concatenate(found)[np.argsort(np.concatenate(batches))]
        starts = np.cumsum([0, *map(len, texts[:-1])])
        weights = lengths.astype(np.float32)[:, None, None]
        return np.add.reduceat(of_pieces * weights, starts) / np.add.reduceat(weights, starts)

    def _run(self, pieces: list[list[int]]) -> Array:
        tokens = np.array(pieces)
        embedded = self._of_words[tokens] + self._of_positions[: tokens.shape[1]]
        return self._session.run(None, {INPUT: embedded.astype(np.float32, copy=False)})[0]


@lru_cache(maxsize=2)
def text_network(model: KnownModel, precision: str) -> TextNetwork:
    return TextNetwork(model, precision)


def _of_equal_lengths(lengths: Array) -> Iterator[Array]:
    """Yield batches of places, the longest pieces first. None needs padding."""
    for length in np.unique(lengths)[::-1]:
        places = np.flatnonzero(lengths == length)
        yield from (places[at] for at in blocks(len(places), max(1, _BATCH_TOKENS // length)))


def _mean_states(parts: Parts) -> str:
    graph = parts.graph
    states = parts.normalised(INPUT, "embeddings.LayerNorm")
    means = []
    for number in range(parts.config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        attended = parts.attention(states, f"{layer}.attention.self")
        states = parts.added(states, attended, f"{layer}.attention.output.dense")
        states = parts.normalised(states, f"{layer}.attention.output.LayerNorm")
        hidden = parts.activated(states, f"{layer}.intermediate.dense")
        states = parts.added(states, hidden, f"{layer}.output.dense")
        states = parts.normalised(states, f"{layer}.output.LayerNorm")
        means.append(graph.apply("ReduceMean", states, _POSITION_AXIS))
    return graph.apply("Concat", *means, axis=1)
