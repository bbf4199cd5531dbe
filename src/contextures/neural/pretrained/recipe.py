"""How a sentence-transformers model says that its inputs become vectors."""

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Any

from contextures.neural.pretrained.location import MODULES, Location
from contextures.neural.pretrained.plain import POOLINGS, has_plain_files

_USUAL_STEPS = {"Transformer", "Pooling", "Normalize"}


class Reading(StrEnum):
    """How much of a recipe is followed. A saved model keeps the reading that it was fitted with."""

    #: Only the pooling, the normalisation and the length.
    POOLING = auto()
    #: Also prompts and further modules, but no other setting of the transformer or its tokenizer.
    MODULES = auto()
    #: All of it, so that the vectors are those of sentence-transformers.
    WHOLE = auto()


@dataclass(frozen=True)
class Recipe:
    """A recipe that `is_plain` is one pooling and perhaps a normalisation, which are done here.

    Any other is left to sentence-transformers, which takes seconds to import. `folders` are those
    of its modules, within the model's own.
    """

    pooling: str | None = None
    normalises: bool = False
    max_length: int | None = None
    prompt: str = ""
    is_plain: bool = True
    folders: list[str] = field(default_factory=list)


def read_whole_recipe(location: Location, reads_files: bool) -> Recipe | None:
    """Return the recipe, or None if the model has none."""
    # Models of images and sound seldom have one, so a copy of one starts without the network.
    modules = location.read_rare_json(MODULES) if reads_files else location.read_json(MODULES)
    if not modules:
        return None
    recipe = _read_steps(location, modules)
    folders = recipe.folders + _folders_of_routes(location, modules)
    return replace(recipe, is_plain=has_plain_files(location, modules), folders=folders)


def read_part_of_recipe(location: Location, reading: Reading) -> Recipe:
    """Return what an earlier `reading` follows of the recipe of a model of text."""
    modules = location.read_json(MODULES)
    if not modules:
        return Recipe()
    if reading == Reading.MODULES:
        return _read_steps(location, modules)
    return _read_pooling(location, modules) if "Pooling" in _paths(modules) else Recipe()


def _paths(modules: list[dict[str, Any]]) -> dict[str, str]:
    """Return each module's folder, by the name of its class."""
    return {module["type"].rpartition(".")[2]: module["path"] for module in modules}


def _pooling_settings(location: Location, modules: list[dict[str, Any]]) -> dict[str, Any]:
    paths = _paths(modules)
    return location.read_json(f"{paths['Pooling']}/config.json") if "Pooling" in paths else {}


def _modes(settings: dict[str, Any]) -> list[str]:
    """A pooling's `settings` either name its modes, or have one switch for each."""
    switched_on = [key for key, value in settings.items() if "mode" in key and value is True]
    modes = settings.get("pooling_mode") or switched_on
    return [modes] if isinstance(modes, str) else modes


def _read_pooling(location: Location, modules: list[dict[str, Any]]) -> Recipe:
    modes = _modes(_pooling_settings(location, modules))
    pooling = next((name for name in POOLINGS if name in str(modes)), None)
    max_length = location.read_json("sentence_bert_config.json").get("max_seq_length")
    return Recipe(pooling, "Normalize" in _paths(modules), max_length)


def _read_steps(location: Location, modules: list[dict[str, Any]]) -> Recipe:
    """Read the recipe as `Reading.MODULES` does."""
    recipe = _read_pooling(location, modules)
    pooling = _pooling_settings(location, modules)
    tokens = location.read_json("sentence_bert_config.json")
    whole = location.read_json("config_sentence_transformers.json")
    modes = _modes(pooling)
    pools_plainly = len(modes) == 1 and modes[0] in POOLINGS.get(recipe.pooling or "", ())
    is_plain = (
        pools_plainly
        and set(_paths(modules)) <= _USUAL_STEPS
        and pooling.get("include_prompt", True)
        and not (tokens.get("do_lower_case") or whole.get("truncate_dim"))
    )
    prompt = (whole.get("prompts") or {}).get(whole.get("default_prompt_name")) or ""
    folders = [module["path"] for module in modules if module["path"]]
    return replace(recipe, prompt=prompt, is_plain=is_plain, folders=folders)


def _folders_of_routes(location: Location, modules: list[dict[str, Any]]) -> list[str]:
    """A router in the model's own folder lists the folders of its modules in a file of its own."""
    if not {"Router", "Asym"} & set(_paths(modules)):
        return []
    router = location.read_rare_json("router_config.json") or location.read_rare_json("config.json")
    return list(router.get("types", ()))
