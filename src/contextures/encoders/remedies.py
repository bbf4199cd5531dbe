"""A context may know a better setting of its own, but only its encoder can spell the whole SPEC."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from contextures.encoders.context_encoder import ContextEncoder
from contextures.encoders.encoder import Encoder
from contextures.encoders.specs import format_spec
from contextures.runtime.advice import in_lines, rerun
from contextures.runtime.notices import Notice


def with_remedy(notice: Notice, encoder: Encoder) -> Notice:
    """Add to a notice of `encoder` the call that has the better setting, if it knows one."""
    if notice.better is None:
        return notice
    spec = format_spec(_with_parameter(encoder, *notice.better))
    if "<" in spec:  # a part has no SPEC
        return notice
    remedy = rerun("To make that change", contexts=[spec])
    return replace(notice, message=in_lines(notice.message, remedy))


def _with_parameter(context: Any, name: str, value: Any) -> Any:
    """Return a copy of `context` in which each part that has the parameter `name` has `value`."""
    if isinstance(context, ContextEncoder):
        context = context.context or context.sole_context()
    if hasattr(context, "contexts"):
        parts = [_with_parameter(part, name, value) for part in context.contexts]
        return clone(context).set_params(contexts=parts)
    return clone(context).set_params(**{name: value}) if hasattr(context, name) else context
