"""How a sentence-transformers model says that its tokens become one vector."""

from dataclasses import dataclass, field

from contextures.neural.pretrained.location import Location

# The poolings that are computed here, by the names that recipes give them.
_POOLINGS = {
    "cls": ("cls", "pooling_mode_cls_token"),
    "max": ("max", "pooling_mode_max_tokens"),
    "last": ("lasttoken", "pooling_mode_lasttoken"),
    "mean": ("mean", "pooling_mode_mean_tokens"),
}
_PLAIN_STEPS = {"Transformer", "Pooling", "Normalize"}


@dataclass(frozen=True)
class Recipe:
    """A recipe that `is_plain` is one pooling and perhaps a normalisation, which are done here.

    Any other is left to sentence-transformers, which takes seconds to import.
    """

    pooling: str | None = None
    normalises: bool = False
    max_length: int | None = None
    prompt: str = ""
    is_plain: bool = True
    folders: list[str] = field(default_factory=list)


def read_recipe(location: Location, as_format_1: bool) -> Recipe:
    """Models of format 1 were fitted on the plain part of every recipe, and so keep getting it."""
    modules = location.read_json("modules.json")
    steps = {step["type"].rpartition(".")[2]: step["path"] for step in modules}
    if not steps or (as_format_1 and "Pooling" not in steps):
        return Recipe()
    stored = location.read_json(f"{steps['Pooling']}/config.json") if "Pooling" in steps else {}
    # A recipe either names its modes, or has one switch for each.
    switched_on = [key for key, value in stored.items() if "mode" in key and value is True]
    modes = stored.get("pooling_mode") or switched_on
    pooling = next((name for name in _POOLINGS if name in str(modes)), None)
    tokens = location.read_json("sentence_bert_config.json")
    usual = pooling, "Normalize" in steps, tokens.get("max_seq_length")
    if as_format_1:
        return Recipe(*usual)
    whole = location.read_json("config_sentence_transformers.json")
    prompt = (whole.get("prompts") or {}).get(whole.get("default_prompt_name")) or ""
    modes = [modes] if isinstance(modes, str) else modes
    pools_plainly = len(modes) == 1 and modes[0] in _POOLINGS.get(pooling or "", ())
    is_plain = (
        pools_plainly
        and set(steps) <= _PLAIN_STEPS
        and stored.get("include_prompt", True)
        and not (tokens.get("do_lower_case") or whole.get("truncate_dim"))
    )
    return Recipe(*usual, prompt, is_plain, [step["path"] for step in modules if step["path"]])
