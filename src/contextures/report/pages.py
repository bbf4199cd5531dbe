"""Each report is one HTML file that needs no network and runs no script."""

import shlex
from typing import Any

import jinja2

from contextures.data.kinds import media_of
from contextures.report import audit, plots, questions, size, words
from contextures.runtime.version import VERSION

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("contextures.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.globals.update(audit=audit, plots=plots, questions=questions, size=size, words=words)
_PAGES.globals.update(media_of=media_of, version=VERSION)
_PAGES.filters["shell"] = shlex.quote
_PAGES.filters["count"] = "{:,}".format


def page(command: str, summary: dict[str, Any], **more: Any) -> str:
    return _PAGES.get_template(f"{command}.html").render(summary=summary, **more)
