"""The chart of shares: a bar for each, with its interval and its figures."""

from typing import Any

from contextures.report.plots import BLUE, WIDE, figure, short
from contextures.report.shares import Panel, are_shares, with_ends
from contextures.report.words import Summary

_LINE_HEIGHT, _AXIS_HEIGHT = 0.24, 0.55  # in inches
_MOST_CHARACTERS = 22
_BAR_COLOUR, _INK = "#c5d8ee", "#1c2330"


@figure(WIDE, 1)
def share_chart(axes: Any, summary: Summary, panel: Panel) -> None:
    lines: list[tuple[str, Summary | None]] = []
    for title, block in panel.blocks.items():
        lines += [(title, None)] * bool(title and are_shares(summary)) + block
    for place, (_, share) in enumerate(lines):
        if share is None:
            continue
        if are_shares(summary):  # a mean's scale need not start at 0
            axes.barh(place, share["value"], height=0.7, color=_BAR_COLOUR)
        if share["low"] is not None:
            axes.hlines(place, share["low"], share["high"], color=_INK, linewidth=1.2)
        axes.plot(share["value"], place, "o", color=BLUE, markersize=5, clip_on=False)
    places = range(len(lines))
    axes.set_yticks(places, [short(name, _MOST_CHARACTERS) for name, _ in lines])
    for label, (_, share) in zip(axes.get_yticklabels(), lines, strict=True):
        label.set_fontweight("normal" if share else "bold")
    figures = axes.secondary_yaxis("right")
    figures.set_yticks(places, [with_ends(summary, share) if share else "" for _, share in lines])
    figures.spines["right"].set_visible(False)
    for each in (axes, figures):
        each.tick_params(axis="y", length=0, labelsize=9)
    axes.set_ylim(len(lines) - 0.4, -0.6)
    axes.locator_params(axis="x", nbins=4)
    if are_shares(summary):
        axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}%")
    of_what = "the segment" if panel.by else "all rows"
    axes.set_xlabel(f"{'share' if are_shares(summary) else 'mean'} of {of_what}")
    axes.figure.set_figheight(_AXIS_HEIGHT + _LINE_HEIGHT * len(lines))
