"""Which aim the user's options ask for."""

import numpy as np

from contextures.choosing.aims import Aim
from contextures.choosing.count_goal import CountAim
from contextures.choosing.find_goal import FindAim
from contextures.choosing.model_aim import ModelAim
from contextures.data.cells.cells import cell_text
from contextures.runtime.checks import check_between, check_choice, check_share
from contextures.runtime.errors import InputError, argument

GOALS = ("model", "count")


def aim_of(
    *,
    check: float,
    goal: str = "model",
    find: object = None,
    recall: float | None = None,
    like: str | None = None,
) -> Aim:
    """Take the options of `suggest` and `label`, and refuse those that do not go together."""
    check_between(argument("check"), check)
    counts = check_choice(argument("goal"), goal, GOALS) == "count"
    if counts and find is not None:
        raise InputError(
            f"{argument('find')} reads the likeliest rows first, so they cannot count. Leave out "
            f"that or {argument('goal')}."
        )
    if find is not None:
        return _search_for(find, recall, like)
    check_needs_find(recall=recall, like=like)
    return CountAim() if counts else ModelAim(check)


def check_needs_find(**options: object) -> None:
    """Refuse the options of a search, where there is none."""
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{argument(name)} needs {argument('find')}, to name a class.")


def _search_for(find: object, recall: float | None, like: str | None) -> FindAim:
    name = cell_text(find).strip() if np.isscalar(find) else ""
    if not name:
        raise InputError(f"{argument('find')} must name one class, not {find!r}.")
    if like is not None and not (isinstance(like, str) and like.strip()):
        raise InputError(f"{argument('like')} must be a few words, not {like!r}.")
    if recall is None:
        return FindAim(name, like=like)
    return FindAim(name, check_share(argument("recall"), recall), like)
