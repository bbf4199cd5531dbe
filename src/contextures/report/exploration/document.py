"""One HTML file with all that the page needs: its words, styles, scripts and rows."""

import base64
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from contextures.exploring.findings import Findings
from contextures.report.exploration import words
from contextures.report.exploration.content import PageContent
from contextures.report.exploration.figure import bokeh_script, empty_figure
from contextures.report.exploration.packing import as_script_data
from contextures.report.pages import page

_PAGE_FILES = files("contextures.report.exploration") / "page"


def document(findings: Findings, summary: dict[str, Any], next_step: str, most_bytes: float) -> str:
    """Return the page, with as many rows as fit in `most_bytes`."""
    content = PageContent.of(findings, most_bytes)
    return page(
        "explore",
        summary,
        say=words,
        content=content,
        step=next_step,
        styles=Markup((_PAGE_FILES / "page.css").read_text(encoding="utf-8")),
        content_json=Markup(as_script_data(content.as_json())),
        figure_json=Markup(as_script_data(empty_figure())),
        import_map=Markup(as_script_data({"imports": _modules()})),
        bokeh=_as_address(bokeh_script()),
    )


def _modules() -> dict[str, str]:
    """Return an address for each module. Such an address has no folder, so imports lose theirs."""
    scripts = sorted((file for file in _PAGE_FILES.iterdir() if file.name.endswith(".js")), key=str)
    return {
        file.name: _as_address(file.read_text(encoding="utf-8").replace(' from "./', ' from "'))
        for file in scripts
    }


def _as_address(script: str) -> str:
    return f"data:text/javascript;charset=utf-8;base64,{base64.b64encode(script.encode()).decode()}"
