import base64
import re
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextures.report import plots
from contextures.report.charts.axis import Axis
from contextures.report.charts.chart import Chart
from contextures.report.charts.pens import Line
from contextures.report.picture import Picture

SVG = "{http://www.w3.org/2000/svg}"


def parsed(url):
    return ElementTree.fromstring(base64.b64decode(url.partition(",")[2]))


def places_of_texts(picture):
    return {
        each.text: [float(at) for at in re.findall(r"[\d.]+", each.get("transform"))[:2]]
        for each in picture.iter(f"{SVG}text")
    }


def corners(picture, colour):
    line = next(each for each in picture.iter(f"{SVG}polyline") if each.get("stroke") == colour)
    return np.array([point.split(",") for point in line.get("points").split()], float)


def test_a_point_lies_at_the_ticks_that_name_its_values():
    x, y = Axis.doubling([3, 100], "size"), Axis.over([0.1, 0.9], "share", in_percent=True)
    chart = Chart(300, 200, x, y)
    chart.draw(Line("red"), [4, 8, 16, 64], [0.2, None, 0.6, 0.8])
    picture = parsed(chart.url())
    at = places_of_texts(picture)
    named = [
        [at[size][0], at[share][1]] for size, share in [("4", "20%"), ("16", "60%"), ("64", "80%")]
    ]
    np.testing.assert_allclose(corners(picture, "red"), named, atol=0.11)
    assert at["16"][0] == pytest.approx((at["4"][0] + at["64"][0]) / 2, abs=0.11)
    assert at["4"][0] < at["64"][0] and at["80%"][1] < at["20%"][1]


@given(st.floats(-9, 9), st.integers(-30, 30), st.integers(-20, 2))
def test_ticks_name_their_own_places_at_any_scale(leading, exponent, relative_width):
    low = round(leading, 3) * 10.0**exponent
    high = low + 10.0 ** (exponent + relative_width)
    axis = Axis.over([low, high, np.inf, np.nan], "")
    assert axis.start < low <= high < axis.end and 2 <= len(axis.ticks) <= 8
    named = [float(name.replace("−", "-").replace(",", "")) for name in axis.ticks.values()]
    np.testing.assert_allclose(named, list(axis.ticks), rtol=0, atol=1e-2 * (axis.end - axis.start))


def test_any_name_stays_text():
    name = '<script a="&">\0$x$ 東京'
    chart = Chart(300, 200, Axis.over([], name), Axis.of_names([name]))
    chart.explain(Line("red"), name)
    texts = [each.text for each in parsed(chart.url()).iter(f"{SVG}text")]
    assert texts.count(name.replace("\0", " ")) == 3


def test_the_picture_of_rows_does_not_tell_their_order(rng):
    rows = rng.normal(size=(50, 2))
    assert plots.embedding(Picture(rows)) == plots.embedding(Picture(rows[::-1]))


@pytest.mark.parametrize("shape", [(1, 1), (5, 0), (5, 3)])
def test_rows_that_are_all_alike_can_be_drawn(shape):
    picture = parsed(plots.embedding(Picture(np.zeros(shape))))
    (dots,) = picture.iter(f"{SVG}path")
    assert re.fullmatch(r"M[\d.]+ [\d.]+h0", dots.get("d"))
