"""The map as an empty Bokeh figure, which `page/plot.js` fills, and Bokeh's own script.

The figure holds no text and draws on a plain canvas, so it needs neither WebGL nor a network.
"""

from importlib.resources import files
from typing import Any

from bokeh.embed import json_item
from bokeh.models import ColumnDataSource, PanTool, Plot, Range1d, Scatter, WheelZoomTool

from contextures.report.charts.svg import INK

#: From the bottom to the top: rows that do not match, those that do, and those that are open.
_LAYERS: dict[str, dict[str, Any]] = {
    "dimmed": {"line_color": None},
    "rows": {"line_color": None, "fill_alpha": 0.8},
    "rings": {"line_color": INK, "line_width": 2},
}
# While the map moves, a layer of more points than this shows only every so many.
_SMOOTH_POINTS = 6000
_THINNING = 4


def bokeh_script() -> str:
    return (files("bokeh") / "server/static/js/bokeh.min.js").read_text(encoding="utf-8")


def empty_figure() -> Any:
    """Return the figure's JSON. It has no border, so that the page can tell where a point lies."""
    plot = Plot(
        x_range=Range1d(name="across"),
        y_range=Range1d(name="up"),
        sizing_mode="stretch_both",
        min_border=0,
        outline_line_color=None,
        toolbar_location=None,
        lod_threshold=_SMOOTH_POINTS,
        lod_factor=_THINNING,
    )
    wheel = WheelZoomTool()
    plot.add_tools(PanTool(), wheel)
    plot.toolbar.active_scroll = wheel
    for name, style in _LAYERS.items():
        points = ColumnDataSource({"x": [], "y": [], "colour": [], "size": []}, name=name)
        plot.add_glyph(points, Scatter(x="x", y="y", size="size", fill_color="colour", **style))
    return json_item(plot)
