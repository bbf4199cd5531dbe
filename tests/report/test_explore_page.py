"""The page of `explore`, in Chromium."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from piles import write_photos, write_recordings
from playwright.sync_api import expect
from scipy.spatial.distance import cdist
from tiny_models import known_dinov2

from contextures import explore
from contextures.data.columns.base import Conventions
from contextures.encoders import auto_model
from contextures.report.exploration import packing
from contextures.report.exploration.colourings import by_column
from contextures.workflows import exploration, explore_file, suggest_file

TOPICS = {
    "bank": "card payment account transfer refund cash fee balance loan deposit credit bill",
    "sky": "rain cloud storm wind sunny frost thunder snow fog breeze hail drizzle",
    "food": "bread soup cheese onion garlic butter pepper salad roast pasta lemon crème",
}
N_EACH = 60
HOSTILE = '</script><img src="x" onerror="window.ran=1"><!-- <script> $$x$$ {{ 1 }}'


@pytest.fixture(scope="module")
def comments():
    rng, topics = np.random.default_rng(0), np.repeat(list(TOPICS), N_EACH)
    texts = [" ".join(rng.choice(TOPICS[topic].split(), 7)) for topic in topics]
    table = pd.DataFrame({"comment": texts, "topic": topics, HOSTILE: "no"})
    table["stars"] = rng.uniform(0, 5, len(table)).round(2)
    table.loc[5, ["comment", HOSTILE]] = HOSTILE
    table.loc[70, "comment"] = table.loc[61, "comment"]
    return table


@pytest.fixture(scope="module")
def explored_comments(comments):
    return explore(comments, 3, text="comment")


@pytest.fixture(scope="module")
def page_of_comments(explored_comments):
    return explored_comments.page()


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page from a file. Afterwards, it must have made no request and met no error."""
    tab, faults = browser.new_page(viewport={"width": 1200, "height": 800}), []
    tab.on("pageerror", faults.append)
    tab.on("console", lambda said: said.type == "error" and faults.append(said.text))
    tab.on("request", lambda sent: sent.url.startswith(("data:", "file:")) or faults.append(sent))

    def open_page(page, inside=None):
        (tmp_path / "page.html").write_text(page, encoding="utf-8")
        tab.goto((tmp_path / "page.html").as_uri())
        (tab.frame_locator(inside) if inside else tab).locator("body[data-ready]").wait_for()
        return tab

    yield open_page
    tab.close()
    assert not faults


def listed(tab, where="#panel"):
    rows = tab.locator(f"{where} .row")
    return rows.evaluate_all("rows => rows.map(row => Number(row.dataset.row))")


def drawn(tab, layer):
    return tab.evaluate("name => Bokeh.documents[0].get_model_by_name(name).data", layer)


def view(tab):
    ends = "name => (range => [range.start, range.end])(Bokeh.documents[0].get_model_by_name(name))"
    return np.array([tab.evaluate(ends, name) for name in ("across", "up")])


def test_a_search_finds_the_rows_with_all_its_words(opened, page_of_comments, comments):
    tab = opened(page_of_comments)
    expect(tab.locator("header").first).to_contain_text("holds all 180 of your rows")
    tab.keyboard.type("/CREME soup")
    texts = comments["comment"]
    truth = texts.index[texts.str.contains("crème") & texts.str.contains("soup")].tolist()
    expect(tab.locator("#count")).to_have_text(f"{len(truth)} rows")
    assert listed(tab) == truth and len(drawn(tab, "rows")["x"]) == len(truth)
    tab.keyboard.press("Escape")
    assert len(drawn(tab, "rows")["x"]) == len(comments)
    assert 61 in listed(tab, "#copies") and 70 in listed(tab, "#copies")


def test_groups_go_coarser_and_finer_and_columns_colour(opened, page_of_comments, comments):
    tab = opened(page_of_comments)
    cards = tab.locator("#group-cards .card")
    expect(cards).to_have_count(3)
    for card in range(3):
        (topic,) = set(
            comments["topic"][listed(tab, f"#group-cards .cards > :nth-child({card + 1})")]
        )
        assert re.split(r"\W", cards.nth(card).locator("h3").inner_text())[0] in TOPICS[topic]
    tab.locator("#map").get_by_text("Finer").click()
    assert len(set(drawn(tab, "rows")["colour"])) == cards.count() > 3
    tab.select_option("#colouring", "topic")
    assert len(set(zip(drawn(tab, "rows")["colour"], comments["topic"], strict=True))) == 3
    tab.locator("#panel .entry", has_text="sky").click()
    assert set(comments["topic"][listed(tab)]) == {"sky"}


def test_the_users_text_stays_text(opened, page_of_comments):
    tab = opened(page_of_comments)
    tab.select_option("#colouring", HOSTILE)
    tab.fill("#search", "onerror")
    tab.locator('#panel .row[data-row="5"]').click()
    expect(tab.locator("#panel .whole-text")).to_have_text(HOSTILE)
    assert not tab.locator("img").count() and tab.evaluate("window.ran") is None


def test_the_keyboard_alone_works_in_a_narrow_window(opened, page_of_comments):
    tab = opened(page_of_comments)
    tab.set_viewport_size({"width": 360, "height": 700})
    for _ in range(12):
        if tab.evaluate("document.activeElement.id") != "plot":
            tab.keyboard.press("Tab")
    before = view(tab)
    tab.keyboard.press("+")
    tab.keyboard.press("ArrowRight")
    assert np.ptp(view(tab)[0]) < np.ptp(before[0]) and view(tab)[0].mean() > before[0].mean()
    tab.keyboard.press("Enter")
    expect(tab.locator("#panel .whole-text")).to_be_visible()
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    tab.keyboard.press("Escape")
    expect(tab.locator("#panel h3")).to_have_text("Groups")


def test_a_notebook_shows_the_page_in_a_frame_of_its_own(opened, explored_comments):
    tab = opened(explored_comments._repr_html_(), inside="iframe")
    assert tab.get_attribute("iframe", "sandbox") == "allow-scripts"
    frame = tab.frame_locator("iframe")
    frame.locator("nav a", has_text="3 groups").click()
    expect(frame.locator("#group-cards .card").first).to_be_in_viewport()


def test_a_click_on_the_map_shows_that_row_and_its_nearest(opened, rng):
    X = rng.normal(size=(90, 4)) + 9 * np.eye(4)[np.arange(90) % 3]
    tab = opened(explore(pd.DataFrame(X, columns=list("abcd")), scale=False).page())
    points, box, ends = drawn(tab, "rows"), tab.locator("#plot").bounding_box(), view(tab)
    shares = (np.column_stack([points["x"], points["y"]]) - ends[:, 0]) / np.ptp(ends, axis=1)
    row = np.sort(cdist(shares, shares))[:, 1].argmax()  # the one with the most room around it
    right, up = shares[row]
    tab.mouse.click(box["x"] + right * box["width"], box["y"] + (1 - up) * box["height"])
    expect(tab.locator("#panel h3")).to_have_text(f"Row {row}")
    assert list(map(float, tab.locator("#panel dd").all_inner_texts())) == pytest.approx(X[row])
    assert listed(tab) == cdist(X[[row]], X)[0].argsort()[1:9].tolist()
    tab.mouse.wheel(0, -300)
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    assert np.ptp(view(tab)[0]) < np.ptp(ends[0])


def test_what_is_new_is_said_first_and_marked(opened, rng):
    kinds = np.arange(300) % 3
    X, old = rng.normal(size=(2, 300, 4)) + 12 * np.eye(4)[[kinds, kinds % 2]]
    found = explore(X, 3, since=old)
    tab = opened(found.page())
    expect(tab.locator(".alert")).to_contain_text("next to none")
    assert set(kinds[listed(tab, "#new")]) == {2}
    tab.locator("#panel .entry", has=tab.locator(".badge", has_text="new")).click()
    assert set(kinds[listed(tab)]) == {2}
    tab.get_by_text("Show them").click()
    expect(tab.locator("#panel h3")).to_have_text("Of a new kind")
    expect(tab.locator("#count")).to_have_text(f"{found.summary['since']['new_rows']} rows")
    assert (kinds[listed(tab)] == 2).mean() > 0.9


def test_photos_make_contact_sheets(opened, tmp_path):
    write_photos(tmp_path / "photos", 25)
    tab = opened(explore_file(tmp_path / "photos", n_groups=2).page())
    for sheet in tab.locator("#group-cards .sheet").all():
        sheet.scroll_into_view_if_needed()
        names = sheet.locator("img").evaluate_all("all => all.map(image => image.alt)")
        assert len(names) == 12 and len({name.split("/")[0] for name in names}) == 1
        expect(sheet.locator("img").first).to_have_js_property("naturalWidth", 16)
    tab.select_option("#colouring", "folder")
    expect(tab.locator("#panel .entry")).to_have_count(2)


def test_recordings_play(opened, tmp_path):
    write_recordings(tmp_path / "sounds", 12)
    tab = opened(explore_file(tmp_path / "sounds", n_groups=2).page())
    tab.locator("#group-cards .play").first.click()
    tab.locator("#group-cards .row").first.click()
    expect(tab.locator("#panel audio")).to_have_js_property("readyState", 4)
    assert tab.locator("#panel audio").evaluate("sound => sound.duration") > 0.2


def test_noise_is_not_passed_off_as_groups(opened, rng):
    tab = opened(explore(rng.normal(size=(400, 5))).page())
    expect(tab.locator(".alert")).to_contain_text("no clearer groups than noise")
    tab.locator("#map").get_by_text("Finer").click()
    expect(tab.locator("#panel h3")).to_contain_text("Arbitrary cuts")


def test_a_full_page_keeps_the_rows_that_it_lists_and_says_so(rng, monkeypatch):
    monkeypatch.setattr(packing, "MOST_ROWS", 150)
    X = rng.normal(size=(900, 4)) + 9 * np.eye(4)[np.arange(900) % 3]
    X[800], X[850] = X[700], 40
    page = explore(X).page()
    content = json.loads(re.search(r'id="content">(.*?)</script>', page)[1])
    rows = np.array([row["row"] for row in content["rows"]])
    assert "holds 150 of your 900 rows" in page and len(rows) == 150
    assert rows[content["oddest"][0]["place"]] == 850
    assert rows[content["copies"][0]["members"]].tolist() == [700, 800]
    assert sum(group["size"] for group in content["levels"][content["chosenLevel"]]) == 900
    first = content["rows"][0]
    assert first["alike"][0] == cdist(X[rows[:1]], X[rows])[0].argsort()[1]


def test_long_texts_are_cut_before_rows_are_left_out(comments, monkeypatch):
    found = explore(comments.assign(note="many wörds, " * 900), text="comment")
    sizes = {}
    for most_bytes in (4e5, 5e4):
        monkeypatch.setattr(exploration, "_BYTES_OF_ROWS", most_bytes)
        page = found.page()
        content = re.search(r'id="content">(.*?)</script>', page)[1]
        sizes[most_bytes] = len(json.loads(content)["rows"])
        assert len(content.encode()) < most_bytes + 3e4 and "Long texts are cut" in page
    assert sizes[4e5] == len(comments) > sizes[5e4]


@given(st.lists(st.one_of(st.none(), st.floats(-1e6, 1e6).map(lambda x: round(x, 2))), min_size=1))
def test_the_colours_of_amounts_keep_their_order(amounts):
    cells = ["" if amount is None else f"{amount:.2f}" for amount in amounts]
    colouring = by_column("amount", cells, Conventions())
    pairs = zip(amounts, colouring.bins, strict=True)
    bins = [each for _, each in sorted(pair for pair in pairs if pair[0] is not None)]
    assert bins == sorted(bins) and all(each < colouring.n_coloured for each in bins)
    assert (colouring.bins >= colouring.n_coloured).sum() == amounts.count(None)


@given(st.text(st.characters()))
def test_any_text_survives_inside_a_script(text):
    written = packing.as_script_data(text + "</script>")
    assert "<" not in written and json.loads(written.encode()).endswith("</script>")
    assert json.loads(written) == json.loads(json.dumps(text)) + "</script>"


def test_rows_have_a_sheets_numbers_beside_an_unreadable_photo(auto, opened, tmp_path, monkeypatch):
    monkeypatch.setattr(auto_model, "PHOTOS", known_dinov2(tmp_path / "model"))
    photos = tmp_path / "photos"
    write_photos(photos, 15, side=40)  # large enough for the model
    (photos / "blue" / "0.png").write_bytes(b"broken")
    shutil.copy(photos / "red" / "8.png", photos / "red" / "9.png")
    shutil.copytree(photos / "red", tmp_path / "old" / "a")
    shutil.copytree(photos / "red", tmp_path / "old" / "b")
    path_of = sorted(file.relative_to(photos).as_posix() for file in photos.glob("*/*"))
    sheet = suggest_file(photos, tmp_path / "sheet.csv", n=10, check=1)
    assert [path_of[row] for row in sheet["row"]] == list(sheet["path"])

    found = explore_file(photos, n_groups=2, since=tmp_path / "old")
    rows = found.rows.set_index("row")
    assert rows["path"].to_dict() == {row: path for row, path in enumerate(path_of) if row}
    assert rows["duplicate_of"][29] == 28
    for group, typical in zip(found.groups["group"], found.groups["typical_rows"], strict=True):
        assert set(rows["group"][list(map(int, typical.split()))]) == {group}
    assert found.summary["oddest"][0]["row"] == rows["oddness"].idxmax()
    assert found.summary["since"]["newest"][0] == rows["novelty"].idxmax()

    tab = opened(found.page())
    named = "all => all.map(row => [Number(row.dataset.row), row.title])"
    assert all(path_of[row] == path for row, path in tab.locator(".row").evaluate_all(named))
    tab.fill("#search", "red/9")
    expect(tab.locator("#count")).to_have_text("1 row")
    tab.locator("#panel .row").click()
    expect(tab.locator("#panel h3")).to_have_text("red/9.png")
    expect(tab.locator("#panel")).to_contain_text(
        "Row 29, counting from 0.A copy or near-copy of red/8.png."
    )
