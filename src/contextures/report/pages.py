"""Each report is one HTML file that needs no network and runs no script."""

from typing import Any

import jinja2

from contextures import __version__
from contextures.report import audit, plots, size, words

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("contextures.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.globals.update(audit=audit, plots=plots, size=size, words=words, version=__version__)
_PAGES.filters["count"] = "{:,}".format


def page(command: str, summary: dict[str, Any], **more: Any) -> str:
    return _PAGES.get_template(f"{command}.html").render(summary=summary, **more)
