"""The recipes that give the same vectors here as in sentence-transformers.

Every file, module, key and value must be listed here. Whatever is not goes to that library.
"""

from typing import Any

from contextures.neural.pretrained.location import Location

#: The poolings that are computed here: the name that recipes give each, and its older switch.
POOLINGS = {
    "cls": ("cls", "pooling_mode_cls_token"),
    "max": ("max", "pooling_mode_max_tokens"),
    "last": ("lasttoken", "pooling_mode_lasttoken"),
    "mean": ("mean", "pooling_mode_mean_tokens"),
}

# Each module under its earlier name, and under its present one.
_STEPS = {
    "sentence_transformers.models.Transformer": "transformer",
    "sentence_transformers.base.modules.transformer.Transformer": "transformer",
    "sentence_transformers.models.Pooling": "pooling",
    "sentence_transformers.sentence_transformer.modules.pooling.Pooling": "pooling",
    "sentence_transformers.models.Normalize": "normalize",
    "sentence_transformers.base.modules.normalize.Normalize": "normalize",
}
_ORDERS_OF_STEPS = (["transformer", "pooling"], ["transformer", "pooling", "normalize"])
# Encoders that the library loads with `AutoModel`, and that read only tokens and their mask.
_ARCHITECTURES = {"bert", "distilbert", "modernbert", "mpnet", "roberta", "xlm-roberta"}
# With one of these, the library loads an adapter, or a processor in place of the tokenizer.
_FOREIGN_FILES = ("adapter_config.json", "preprocessor_config.json", "processor_config.json")
_TOKENIZER_OUTPUTS = {"input_ids", "attention_mask", "token_type_ids"}

#: For each key that a file may have, its allowed values. None allows any.
Allowed = dict[str, list[Any] | None]

_MODULE: Allowed = {"idx": None, "name": None, "path": None, "type": list(_STEPS), "kwargs": [[]]}
_MODEL: Allowed = {
    "__version__": None,
    "default_prompt_name": None,
    "model_type": ["SentenceTransformer"],
    "prompts": None,
    "similarity_fn_name": None,
    "truncate_dim": [None],
}
_TRANSFORMER: Allowed = {
    "do_lower_case": [False],
    "max_seq_length": None,
    "modality_config": [{"text": {"method": "forward", "method_output_name": "last_hidden_state"}}],
    "module_output_name": ["token_embeddings"],
    "transformer_task": ["feature-extraction"],
}
_POOLING: Allowed = {
    "embedding_dimension": None,
    "word_embedding_dimension": None,
    "include_prompt": [True],
    "pooling_mode": [name for name, _ in POOLINGS.values()],
    "pooling_mode_mean_sqrt_len_tokens": [False],
    "pooling_mode_weightedmean_tokens": [False],
    **{switch: [True, False] for _, switch in POOLINGS.values()},
}
_NORMALIZE: Allowed = {
    "module_input_name": ["sentence_embedding"],
    "module_output_name": ["sentence_embedding"],
}


def has_plain_files(location: Location, modules: list[dict[str, Any]]) -> bool:
    """Say whether the model's files hold nothing but what is done here."""
    if not all(_is_allowed(module, _MODULE) for module in modules):
        return False
    if [_STEPS[module["type"]] for module in modules] not in _ORDERS_OF_STEPS:
        return False
    transformer, pooling, *normalizers = modules
    if transformer["path"] or not _is_plain_transformer(location):
        return False
    for normalizer in normalizers:
        settings = location.read_rare_json(f"{normalizer['path']}/config.json".lstrip("/"))
        if not _is_allowed(settings, _NORMALIZE):
            return False
    if not _is_allowed(location.read_json("config_sentence_transformers.json"), _MODEL):
        return False
    return _is_plain_pooling(location.read_json(f"{pooling['path']}/config.json"))


def is_plain_tokenizer(tokenizer: Any) -> bool:
    """Say whether it does what `text_batches` takes for granted.

    That pads on the right, gives the model no types of tokens, and needs a token in every text.
    """
    word, blank = tokenizer("word"), tokenizer("")
    return (
        tokenizer.padding_side == "right"
        and "attention_mask" in word
        and set(word) <= _TOKENIZER_OUTPUTS
        and not any(word.get("token_type_ids", ()))
        and len(blank["input_ids"]) > 0
    )


def _is_plain_transformer(location: Location) -> bool:
    # Without this file, the library looks for the settings under older names.
    settings = location.read_json("sentence_bert_config.json")
    if not settings or not _is_allowed(settings, _TRANSFORMER):
        return False
    if location.read_rare_json("config.json").get("model_type") not in _ARCHITECTURES:
        return False
    if "processor_class" in location.read_rare_json("tokenizer_config.json"):
        return False
    return not any(location.read_rare_json(file) for file in _FOREIGN_FILES)


def _is_plain_pooling(settings: dict[str, Any]) -> bool:
    n_switched_on = sum(bool(settings.get(switch)) for _, switch in POOLINGS.values())
    has_one_mode = "pooling_mode" in settings or n_switched_on == 1
    return has_one_mode and _is_allowed(settings, _POOLING)


def _is_allowed(settings: dict[str, Any], allowed: Allowed) -> bool:
    for key, value in settings.items():
        values = allowed.get(key, [])
        if values is not None and value not in values:
            return False
    return True
