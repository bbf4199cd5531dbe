"""The encoder of sentences, and its word vectors."""

import numpy as np
import scipy.sparse as sp
import torch
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from torch import Tensor, nn
from torch.nn import functional

from contextures.neural.sequences.frames import Frames
from contextures.runtime.types import Array

_MOST_SENTENCES = 100_000  # from which word vectors are counted, which bounds the cost
_NEIGHBOURS = 3  # the words on each side of a word that count as around it


class Sentences(Frames):
    """Vectors of word parts, a convolution over three words, and the mean over the sentence.

    With `bag`, the mean of the words themselves is part of the code. With `counted`, their vectors
    come from their neighbours in the text and stay fixed: a sentence's future says too little
    about each word to learn them from, short of a very large corpus.
    """

    def __init__(self, buckets: int, vector: int, width: int, bag: bool, counted: bool) -> None:
        super().__init__()
        self.width = width
        self.bag = bag
        self.counted = counted
        self.parts = nn.Embedding(buckets, vector)
        self.layer = nn.Linear(3 * vector, width - bag * vector)
        nn.init.normal_(self.parts.weight, std=vector**-0.5)

    def prime(self, items: list[Array]) -> None:
        if self.counted:
            table = self.parts.weight.requires_grad_(False)
            step = 1 + sum(map(len, items)) // _MOST_SENTENCES
            found = word_vectors(np.concatenate([item[::step] for item in items]), *table.shape)
            # A little of the random start tells apart unseen parts, and those of equal neighbours.
            table.mul_(0.3).add_(torch.from_numpy(found).to(table))

    def forward(self, documents: Tensor) -> Tensor:
        parts = documents.flatten(0, 1).long()
        sentence, place = (parts[..., 0] > 0).nonzero().T
        words = self.parts(parts[sentence, place] % self.parts.num_embeddings).sum(dim=1)
        words = _normed(words)
        inner = (place > 0)[:, None]
        windows = torch.cat([words.roll(1, 0) * inner, words, (words * inner).roll(-1, 0)], dim=1)
        convolved = self.layer(windows).relu()
        states = [words, convolved] if self.bag else [convolved]
        sums = (s.new_zeros(len(parts), s.shape[1]).index_add(0, sentence, s) for s in states)
        return torch.cat([*map(_normed, sums)], dim=1).view(*documents.shape[:2], 1, -1)


def _normed(rows: Tensor) -> Tensor:
    return functional.layer_norm(rows, rows.shape[1:])


def word_vectors(sentences: Array, buckets: int, width: int) -> Array:
    """For each word part, a unit vector from the SVD of its positive pointwise mutual information
    with the words around it; zeros for a part that does not occur."""
    words = sentences[sentences[..., 0] > 0].astype(np.int32)
    shape = (buckets, buckets)
    counts = sp.csr_array(shape, dtype=np.float32)
    for gap in range(1, _NEIGHBOURS + 1):
        for own, other in ((words[gap:], words[:-gap]), (words[:-gap], words[gap:])):
            pairs = own.ravel(), other[:, 0].repeat(words.shape[1])
            counts = counts + sp.csr_array((np.ones(own.size, np.float32), pairs), shape)
    rows, columns = (np.flatnonzero(counts.sum(axis=axis)) for axis in (1, 0))
    C = sp.coo_array(counts[rows][:, columns])
    C.data = np.log(C.data * C.sum() / (C.sum(axis=1)[C.row] * C.sum(axis=0)[C.col])).clip(0)
    U, values, _ = randomized_svd(C.tocsr(), min(width, *C.shape), n_iter=3, random_state=0)
    vectors = np.zeros((buckets, width), np.float32)
    vectors[rows, : len(values)] = normalize(U * np.sqrt(values))
    return vectors
