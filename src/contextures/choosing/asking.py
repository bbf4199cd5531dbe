"""Which aim the user's options ask for."""

from contextures.choosing.aims import Aim
from contextures.choosing.model_aim import ModelAim
from contextures.runtime.checks import check_between
from contextures.runtime.errors import argument


def aim_of(*, check: float) -> Aim:
    """Take the options of `suggest` and `label`, and refuse those that do not go together."""
    check_between(argument("check"), check)
    return ModelAim(check)
