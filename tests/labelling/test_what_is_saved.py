"""In Chromium: what the page saves is what was meant."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_part_of_a_class_is_saved_as_typed_and_a_completion_must_be_chosen(open_desk):
    desk = open_desk(["irrelevant", "female", "category", "card_arrival"])
    desk.tab.keyboard.type("relevant")
    desk.shows("#choices .marked", "Add “relevant”")
    desk.answer("\n", "male\n", "cat\n", "Card arrival\n")
    for text, key in (("irr", "Tab"), ("fem", "ArrowDown")):
        desk.tab.keyboard.type(text)
        desk.tab.keyboard.press(key)
        desk.answer("\n")
    desk.tab.keyboard.type("card arr")
    desk.shows("#choices .marked", "Add “card arr”")
    desk.tab.click("#choices >> text=card_arrival")
    desk.shows("#total", "11 labels")
    meant = ["relevant", "male", "cat", "card_arrival", "irrelevant", "female", "card_arrival"]
    assert desk.saved() == meant


def test_a_number_is_shown_as_understood_and_an_odd_one_is_refused(open_desk):
    desk = open_desk()
    desk.answer("12,500\n")
    desk.tab.keyboard.type("2,500")
    expect(desk.tab.locator("#note")).to_have_text("Saves 2500")
    desk.answer("\n", "15%\n", "5%\n")
    for odd, cause in (("1.2k", "is no number"), ("1,2000", "a point marks decimals")):
        desk.tab.keyboard.type(f"{odd}\n")
        desk.shows("#message", cause)
        expect(desk.tab.locator("#typed")).to_have_value(odd)
        desk.tab.keyboard.press("Escape")
    first = desk.lines()["row"][0]
    expect(desk.correct(first, "1.2k")).to_contain_text("is no number")
    assert desk.read_by_fit() == ([12500, 2500, 0.15, 0.05], False)


def test_a_word_joins_numbers_only_when_it_is_chosen(open_desk):
    desk = open_desk()
    desk.answer("1\n", "2\n")
    desk.tab.keyboard.type("many\n")
    desk.shows("#message", "is no number")
    desk.tab.keyboard.press("ArrowDown")
    desk.answer("\n")
    assert desk.read_by_fit() == (["1", "2", "many"], True)


def test_a_decimal_comma_holds_for_answers_and_corrections(open_desk):
    desk = open_desk(decimal=",", task="regression", size=["1,5", "2,5", "S", "XL"] * 20)
    desk.tab.keyboard.type("2,375")
    desk.shows("#note", "Saves 2.375")
    desk.answer("\n", "1.200\n", "4\n", "4\n")
    rows = desk.lines()["row"]
    expect(desk.correct(rows[0], None).locator(".save")).to_have_text("Saved")
    expect(desk.correct(rows[2], "7,125").locator(".save")).to_have_text("Saved")
    assert desk.read_by_fit() == ([2.375, 1200, 7.125, 4], False)
    desk.restart()
    desk.answer("0,5\n")
    assert desk.read_by_fit() == ([2.375, 1200, 7.125, 4, 0.5], False)


def test_keys_never_move(open_desk):
    desk = open_desk()
    desk.answer("cat\n", "dog\n", "owl\n")
    keys = {"1": "cat", "2": "dog", "3": "owl"}
    first = desk.lines()["row"][0]
    expect(desk.correct(first, "owl").locator(".save")).to_have_text("Saved")  # the last cat
    desk.tab.click("#show-labelling")
    desk.answer("2")
    assert desk.keys() == keys
    desk.tab.click("#typed")
    desk.answer("3d\n")
    desk.tab.keyboard.press("ArrowLeft")
    desk.shows("#total", "4 labels")
    desk.restart()
    assert desk.keys() == keys | {"4": "3d"}
    desk.answer("1", "3")
    assert desk.saved() == ["owl", "dog", "owl", "dog", "cat", "owl"]


def test_a_digit_is_a_key_unless_it_starts_a_word(open_desk):
    desk = open_desk(["login", "billing"])
    desk.tab.click("#typed")
    desk.tab.keyboard.type("1")
    desk.shows("#choices .marked", "login")
    desk.answer("\n")
    desk.tab.click("#typed")
    desk.answer("1st line\n")
    for done, text in enumerate(["2fa\n", "2 step\n", "21x\n"], 5):
        desk.tab.keyboard.type(text)
        desk.shows("#note", f"Saved “{text.strip()}”")
        desk.shows("#total", f"{done} labels")
    desk.answer("2")
    assert desk.saved() == ["login", "1st line", "2fa", "2 step", "21x", "billing"]


def test_digits_are_their_own_keys_and_longer_numbers_can_still_be_typed(open_desk):
    desk = open_desk(task="classification")
    desk.answer("7\n", "1\n", "7", "1")
    desk.tab.keyboard.type("17\n")
    desk.shows("#note", "Saved “17”")
    desk.tab.keyboard.type("1")
    desk.shows("#choices .marked", "1")
    desk.answer("\n", "7", "007\n", "2.10\n", "2.1\n")
    meant = ["7", "1", "7", "1", "17", "1", "7", "007", "2.10", "2.1"]
    assert desk.read_by_fit() == (meant, True)


def test_keys_that_are_typed_during_a_save_wait_their_turn(open_desk):
    desk = open_desk(["irrelevant", "relevant"])
    desk.hold_saves()
    desk.tab.keyboard.type("spam\nirrelevant\n3relevant\nhan")
    for key in ("Backspace", "m", "Enter", "ArrowRight", "s", "p", "Tab", "Enter", "e", "g"):
        desk.tab.keyboard.press(key)
    desk.release()
    desk.shows("#total", "8 labels")
    expect(desk.tab.locator("#typed")).to_have_value("eg")
    assert desk.saved() == ["spam", "irrelevant", "spam", "relevant", "ham", "", "spam"]


@pytest.mark.parametrize("trouble", ["failure", "conflict"])
def test_waiting_keys_are_not_used_after_a_save_goes_wrong(open_desk, trouble):
    desk = open_desk(["cat", "dog"])
    desk.hold_saves()
    desk.tab.keyboard.type("owl\n12")
    route = desk.first_held()
    if trouble == "failure":
        route.fulfill(status=500, json={"error": "Nothing was saved."})
    else:
        desk.tab.request.post(f"{desk.page.address}answer", data={"row": desk.row(), "label": "ox"})
    desk.release()
    desk.shows("#message", "not used: 12")
    desk.tab.keyboard.type("2")
    desk.shows("#message", "not used: 122")
    expect(desk.tab.locator("#typed")).to_have_value("owl" if trouble == "failure" else "")
    desk.tab.keyboard.press("Escape")
    desk.answer("1")
    assert desk.saved() == (["cat"] if trouble == "failure" else ["ox", "cat"])


@pytest.mark.parametrize("has_arrived", [False, True])
def test_a_reload_during_a_save_loses_and_doubles_nothing(open_desk, has_arrived):
    desk = open_desk(["cat", "dog"])
    # The browser starts to intercept a moment later, so this comes well before the undo.
    desk.tab.route("**/undo", lambda route: desk.held.append(route), times=1)
    desk.answer("cat\n", "cat\n")
    desk.tab.keyboard.press("ArrowLeft")
    desk.tab.keyboard.type("owl\n2do")
    route = desk.first_held()
    if has_arrived:
        route.fetch()
    desk.tab.reload()
    desk.shows("#total", "5 labels")
    expect(desk.tab.locator("#typed")).to_have_value("do")
    desk.answer("g\n")
    assert desk.saved() == ["cat", "owl", "dog", "dog"]


def test_no_click_or_key_is_used_twice(open_desk):
    desk = open_desk(["cat", "dog"])
    keyboard = desk.tab.keyboard
    for button, key in (("#choices >> text=dog", "Space"), ("#skip", "Enter")):
        row = desk.row()
        desk.tab.click(button)
        desk.leaves(row)
        keyboard.press(key)
    row = desk.row()
    desk.tab.click("#choices >> text=cat")
    desk.leaves(row)
    desk.tab.mouse.down(click_count=2)  # the second half of a double click
    desk.tab.mouse.up(click_count=2)
    for key in ("2", "ArrowRight"):
        row = desk.row()
        keyboard.down(key)
        desk.leaves(row)
        keyboard.down(key)  # a key that is down already repeats
        keyboard.up(key)
    desk.tab.click("#typed")
    method = desk.tab.context.new_cdp_session(desk.tab)
    method.send("Input.imeSetComposition", {"text": "ねこ", "selectionStart": 2, "selectionEnd": 2})
    method.send("Input.dispatchKeyEvent", {"type": "rawKeyDown", "key": "Enter"})
    method.send("Input.insertText", {"text": "猫"})
    desk.answer("\n")
    assert desk.saved() == ["dog", "", "cat", "dog", "", "猫"]


def test_genotypes_stay_apart_for_the_page_and_for_fit(open_desk):
    desk = open_desk(["AA"] * 30)
    desk.answer("aa\n", "Aa\n", "AA\n", "AA\n")
    expect(desk.correct(desk.lines()["row"][3], "Aa").locator(".save")).to_have_text("Saved")
    assert desk.read_by_fit() == (["aa", "Aa", "AA", "Aa"], True)


def test_a_change_of_case_respells_the_class_and_keeps_its_key(open_desk):
    desk = open_desk()
    desk.answer("paris\n", "rome\n", "PARIS\n")
    card = desk.correct(desk.lines()["row"][0], "Paris")
    expect(card.locator(".save")).to_have_text("Saved")
    expect(card).to_contain_text("in 2 answers")
    desk.tab.click("#show-labelling")
    desk.answer("1")
    assert desk.keys() == {"1": "Paris", "2": "rome"}
    assert desk.saved() == desk.read_by_fit()[0] == ["Paris", "rome", "Paris", "Paris"]
