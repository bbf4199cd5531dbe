"""Tiny local models of text with random weights, which know the words w0 to w39."""

import threading

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from contextures.pretrained.catalogue import KnownModel
from contextures.pretrained.embedders import TextEmbedder

WORDS = [f"w{number}" for number in range(40)]
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", *WORDS]
WIDTH = 16
SIZES = {
    "vocab_size": len(VOCABULARY),
    "hidden_size": WIDTH,
    "num_hidden_layers": 3,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "max_position_embeddings": 64,
    "initializer_range": 0.2,
}


def word_tokenizer(template="[CLS] $A", **options):
    inner = Tokenizer(models.WordLevel({word: at for at, word in enumerate(VOCABULARY)}, "[UNK]"))
    inner.pre_tokenizer = pre_tokenizers.Whitespace()
    inner.post_processor = processors.TemplateProcessing(template, special_tokens=[("[CLS]", 2)])
    options = {"pad_token": "[PAD]", "unk_token": "[UNK]", "model_max_length": 32, **options}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **options)


def save_bert(folder, seed=0, tokenizer=None, **sizes):
    torch.manual_seed(seed)
    transformers.BertModel(transformers.BertConfig(**SIZES | sizes)).save_pretrained(folder)
    (tokenizer or word_tokenizer()).save_pretrained(folder)
    return str(folder)


def random_texts(rng, count, most_words=8):
    return [" ".join(rng.choice(WORDS, rng.integers(2, most_words + 1))) for _ in range(count)]


def known_bert(folder, seed=0, most_tokens=16):
    """Return a tiny model that the core install runs, as it does those of the hub."""
    inner = word_tokenizer("[CLS] $A [CLS]")
    return KnownModel(save_bert(folder, seed, inner), f"seed {seed}", "text", 1, most_tokens, True)


class Watched:
    """Lists the `texts` that known models embed. They wait whenever `may_run` is cleared."""

    def __init__(self, monkeypatch):
        self.texts = []
        self.may_run = threading.Event()
        self.may_run.set()
        self.before = lambda: None
        entries_by = TextEmbedder.entries_by

        def watched(embedder, network, texts):
            assert self.may_run.wait(60)
            self.before()
            entries = entries_by(embedder, network, texts)
            self.texts += texts
            return entries

        monkeypatch.setattr(TextEmbedder, "entries_by", watched)


def distinct_texts(rng, count):
    """Return texts that `auto` takes for prose, and the topic of each."""
    topics = rng.integers(2, size=count)
    words = (rng.choice(WORDS[20 * topic :][:20], 4) for topic in topics)
    texts = ["we had the {} and the {} but not a {} or any {}".format(*each) for each in words]
    return [f"{text} of {at}" for at, text in enumerate(texts)], ["ab"[at] for at in topics]


def known_dinov2(folder, seed=0):
    torch.manual_seed(seed)
    sizes = {"hidden_size": WIDTH, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.Dinov2Config(
        **sizes, image_size=40, patch_size=4, layerscale_value=0.5, initializer_range=0.2
    )
    transformers.Dinov2Model(config).save_pretrained(folder)
    crop = {"height": 16, "width": 16}
    processor = transformers.BitImageProcessorPil(size={"shortest_edge": 20}, crop_size=crop)
    processor.save_pretrained(folder)
    return KnownModel(str(folder), f"seed {seed}", "images", 1)
