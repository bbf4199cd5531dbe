"""Each report is one HTML file that needs no network and runs no script."""

from typing import Any

import jinja2

from contextures import __version__
from contextures.estimators.jobs import Picture
from contextures.report import plots, words

_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("contextures.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.globals.update(plots=plots, words=words, version=__version__)
_PAGES.filters["count"] = "{:,}".format


def fit_page(summary: dict[str, Any], picture: Picture) -> str:
    return _PAGES.get_template("fit.html").render(summary=summary, picture=picture)


def score_page(summary: dict[str, Any]) -> str:
    return _PAGES.get_template("score.html").render(summary=summary)


def compare_page(summary: dict[str, Any]) -> str:
    return _PAGES.get_template("compare.html").render(summary=summary)
