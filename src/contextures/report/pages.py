"""Each report is one HTML file that needs no network and runs no script."""

from typing import Any

import jinja2
from markupsafe import Markup

from contextures.data.kinds import media_of
from contextures.report import audit, guesses, plots, questions, shares, size, words
from contextures.report.filled import filled_answer
from contextures.report.fine_tuning import fine_tuning_text
from contextures.report.overview import overview
from contextures.report.share_plots import share_chart
from contextures.runtime import advice
from contextures.runtime.version import VERSION


def _with_lines_to_copy(text: str) -> Markup:
    """Return a message as HTML, in which each command is a block that one click selects."""
    return Markup(" ").join(
        Markup('<code class="command">{}</code>').format(passage) if is_to_copy else passage
        for passage, is_to_copy in advice.passages(text)
    )


_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("contextures.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_PAGES.globals.update(audit=audit, plots=plots, questions=questions, size=size, words=words)
_PAGES.globals.update(media_of=media_of, overview=overview, version=VERSION)
_PAGES.globals.update(filled_answer=filled_answer, fine_tuning_text=fine_tuning_text)
_PAGES.globals.update(guesses=guesses)
_PAGES.globals.update(also=advice.also, next_step=advice.next_step, rerun=advice.rerun)
_PAGES.globals.update(shares=shares, share_chart=share_chart)
_PAGES.filters["advice"] = _with_lines_to_copy
_PAGES.filters["count"] = "{:,}".format


def page(command: str, summary: dict[str, Any], **more: Any) -> str:
    return _PAGES.get_template(f"{command}.html").render(summary=summary, **more)
