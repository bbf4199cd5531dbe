"""Where the contents of earlier releases' modules are now.

A pickle names each class by its module. So that joblib files keep opening, a module that is gone
is replaced, when it is imported, by one that looks each name up in the modules that took over.
A module that still exists does the same for the names that it lost, through `moved_names`.
"""

import importlib
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_PACKAGE = "contextures"

MOVED: dict[str, tuple[str, ...]] = {
    "contexts.metric": ("learning.gaussian_process",),
    "contexts.trees": ("learning.xgboost_models",),
    "core.errors": ("runtime.errors", "runtime.notices"),
    "core.features": ("operators.features",),
    "core.transitions": ("operators.transitions",),
    "diagnostics.binding": ("diagnostics.context_complexity", "diagnostics.posthoc"),
    "diagnostics.comparison": ("learning.scores",),
    "estimators": (),
    "estimators.blend": ("predictors.links",),
    "estimators.checks": ("encoders.checks",),
    "estimators.concatenation": ("encoders.concatenation",),
    "estimators.encoder": ("encoders.context_encoder",),
    "estimators.folds": ("predictors.splitting",),
    "estimators.kernel_parts": ("learning.warps",),
    "estimators.loading": ("predictors.loading",),
    "estimators.scoring": ("evaluation.ranking",),
    "estimators.specs": ("encoders.specs",),
    "estimators.supervised": ("predictors.estimators",),
    "estimators.tree_parts": ("learning.forest",),
    "io.columns": ("data.columns.base",),
    "io.embedded": ("data.columns.embedded",),
    "io.preparation": ("data.matrix.preparation", "data.table.preparation"),
    "io.sequence_preparation": ("data.sequences.preparation",),
    "io.sequences": ("data.sequences.sequences",),
    "learning.boosting": ("learning.xgboost_models",),
    "learning.small_boosting": ("learning.probabilities",),
    "neural.sequences.auxiliary": ("neural.future.auxiliary",),
    "neural.sequences.feeds": ("neural.future.feeds",),
    "predictors.assurance": ("targets.records",),
    "io": (),
    "prepare": (),
    "prepare.convolutions": ("data.signals.convolutions",),
    "prepare.series_features": ("data.signals.series_features",),
    "solvers.base": ("core.solver",),
}


class MovedModules:
    """A finder and loader of the modules in `MOVED`, for `sys.meta_path`."""

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, inner = name.partition(".")
        if package != _PACKAGE or inner not in MOVED:
            return None
        return ModuleSpec(name, self, is_package=not MOVED[inner])  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Ask for an ordinary module."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = moved_names(module.__name__)


def moved_names(module: str) -> Callable[[str], Any]:
    """Return a `__getattr__` for `module` that finds the names which have left it."""
    homes = MOVED[module.partition(".")[2]]

    def look_up(name: str) -> Any:
        for home in () if name.startswith("__") else homes:
            found = vars(importlib.import_module(f"{_PACKAGE}.{home}")).get(name)
            if found is not None:
                return found
        raise AttributeError(f"module {module!r} has no attribute {name!r}")

    return look_up


def resolve_moved_modules() -> None:
    sys.meta_path.append(MovedModules())
