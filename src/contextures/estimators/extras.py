"""What needs torch, imported only when it is asked for."""

from types import ModuleType
from typing import Any

from contextures.core.context import Context
from contextures.runtime.errors import import_extra

IMAGE_SPECS = ("blur", "colour", "crop", "flip", "greyscale", "patch_mask")


def neural(module: str = "") -> ModuleType:
    return import_extra(f"contextures.neural.{module}".rstrip("."), "neural")


def image_contexts() -> dict[str, Any]:
    classes = [getattr(neural(), name) for name in neural().__all__]
    return {cls.spec_name: cls for cls in classes if issubclass(cls, Context)}


def is_neural(solver: Any) -> bool:
    return solver == "neural" or getattr(solver, "trains", False)
