"""The chart of shares: a bar for each, with its interval and its figures."""

from contextures.report.charts.axis import Axis
from contextures.report.charts.chart import Chart
from contextures.report.charts.pens import Box, Dots, Line
from contextures.report.charts.svg import INK
from contextures.report.plots import BLUE, WIDE, short
from contextures.report.shares import SharePanel, are_shares, with_ends
from contextures.report.words import Summary

_LINE_HEIGHT = 17  # in points
_HALF_BAR = 0.35  # in lines
_MOST_CHARACTERS = 22
_BAR, _INTERVAL, _VALUE = Box("#c5d8ee"), Line(INK, width=1.2), Dots(BLUE, 5.0)


def share_chart(summary: Summary, panel: SharePanel) -> str:
    has_bars = are_shares(summary)  # a mean's scale need not start at 0
    lines: list[tuple[str, Summary | None]] = []
    for title, block in panel.blocks.items():
        lines += [(title, None)] * bool(title and has_bars) + block
    shares = {place: share for place, (_, share) in enumerate(lines) if share}
    ends = [share[key] for share in shares.values() for key in ("low", "value", "high")]
    title = f"{'share' if has_bars else 'mean'} of {'the segment' if panel.by else 'all rows'}"
    names = [short(name, _MOST_CHARACTERS) for name, _ in lines]
    figures = [with_ends(summary, share) if share else "" for _, share in lines]
    chart = Chart(
        WIDE,
        _LINE_HEIGHT * len(lines),
        Axis.over(ends, title, start=0 if has_bars else None, in_percent=has_bars),
        Axis.of_names(names, downwards=True),
        right=Axis.of_names(figures, downwards=True),
        bold=set(range(len(lines))) - set(shares),
    )
    for place, share in shares.items():
        if has_bars:
            chart.draw(_BAR, [0, share["value"]], [place - _HALF_BAR, place + _HALF_BAR])
        chart.draw(_INTERVAL, [share["low"], share["high"]], [place, place])
        chart.draw(_VALUE, share["value"], place)
    return chart.url()
