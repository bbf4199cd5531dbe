"""Tiny local models of text with random weights, which know the words w0 to w39."""

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors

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
