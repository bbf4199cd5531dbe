"""Classes that are given beforehand, described, renamed, merged and deleted."""

import pandas as pd
import pytest
from page_use import call
from playwright.sync_api import expect

from contextures import InputError
from contextures.labelling.classes import ClassFile, ClassList
from contextures.labelling.given_classes import read_classes
from contextures.labelling.known import KnownLabels

DESCRIBED = {"billing": "Bills, and refunds", "größe": "", "=other": "The rest"}


def given(classes):
    return read_classes(classes, "utf-8", KnownLabels([], "y", "classification"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "billing\tBills, and refunds\n\ngröße\n=other\tThe rest"),
        (
            "a.csv",
            '\ufeffClass,Description\r\nbilling,"Bills, and refunds"\r\n'
            "größe,\r\n'=other,The rest\r\n",
        ),
        ("a.csv", "billing;Bills, and refunds\ngröße ;\n=other;The rest\n;\n"),
        ("a.csv", "class\tnote\nbilling\tBills, and\xa0refunds\ngröße\t\n=other\tThe rest\n"),
        (
            "a.csv",
            "sep=;\nOur codebook\n\nDescription;Label;Checked\nBills, and refunds;billing;yes\n"
            ";größe;no\nThe rest;=other;no\n",
        ),
    ],
)
def test_a_file_has_a_class_on_each_line(name, content, tmp_path):
    (tmp_path / name).write_bytes(content.encode())
    assert list(given(str(tmp_path / name)).items()) == list(DESCRIBED.items())


def test_a_class_called_label_is_no_header(tmp_path):
    (tmp_path / "a.csv").write_text("box\nlabel\ntape,Sticky\nlid\n")
    assert given(tmp_path / "a.csv") == {"box": "", "label": "", "tape": "Sticky", "lid": ""}


def test_a_list_may_be_typed():
    assert list(given('b, a,"c, d",')) == ["b", "a", "c, d"]


@pytest.mark.parametrize(
    ("classes", "cause"),
    [("", "1 to"), ("spam,Spam", "one class"), ("a,N/A", "no answer"), ("none.txt", "none.txt")],
)
def test_unusable_classes_are_refused(classes, cause):
    with pytest.raises(InputError, match=cause):
        given(classes)


def test_the_same_command_does_not_bring_a_renamed_class_back(tmp_path):
    def read(*names):
        return ClassFile(tmp_path / "a.csv", dict.fromkeys(names, "")).read(has_answers=True)

    renamed = ClassList({"bills": "Money", "login": ""}, {"bills": "1", "login": "2"})
    ClassFile(tmp_path / "a.csv", {"bill": "", "login": ""}).write(renamed)
    assert read("bill", "login") == read() == renamed
    assert read("login", "new", "bill").listed == {"login": "", "new": "", "bills": "Money"}


def class_card(desk, name):
    return desk.tab.locator("#class-list .card").filter(
        has=desk.tab.get_by_label(f"The name of {name}", exact=True)
    )


def rename(desk, old, new):
    box = class_card(desk, old).locator("input").first
    box.fill(new)
    box.press("Enter")


@pytest.mark.slow
def test_given_classes_have_their_keys_and_spellings_from_the_start(open_desk):
    desk = open_desk(["login"], options={"classes": {"card_arrival": "<b>Late", "login": ""}})
    desk.shows("#total", "1 label")
    desk.shows("#choices small", "<b>Late")
    desk.answer("2", "Card arrival\n", "1")
    assert desk.saved() == ["login", "card_arrival", "card_arrival"]


@pytest.mark.slow
def test_renaming_merging_and_deleting_are_undone_in_turn(open_desk):
    desk = open_desk(["fixed"])
    desk.answer("bilin\n", "bilin\n", "login\n", "sign-in\n", "odd\n")
    states = [desk.saved()]
    desk.tab.click("#show-classes")
    rename(desk, "fixed", "free")
    expect(class_card(desk, "fixed")).to_contain_text("stay as they are")
    rename(desk, "bilin", "billing")
    desk.shows("#last-note", "Renamed “bilin” to “billing”, in 2 answers")
    states.append(desk.saved())
    rename(desk, "sign-in", "Login")
    desk.shows("#last-note", "Merged “sign-in” into “login”")
    states.append(desk.saved())
    class_card(desk, "odd").get_by_text("Delete").click()
    desk.shows("#last-note", "Deleted")
    assert desk.saved() == ["billing", "billing", "login", "login", ""]
    desk.tab.keyboard.press("Escape")
    assert desk.keys() == {"1": "fixed", "2": "billing", "3": "login"}

    for verb in ("Deleted", "Merged", "Renamed"):
        desk.tab.keyboard.press("ArrowLeft")
        desk.shows("#note", f"Took back: {verb}")
        assert desk.saved() == states.pop()
    assert list(desk.keys().values()) == ["fixed", "bilin", "login", "sign-in", "odd"]


@pytest.mark.slow
def test_many_classes_are_added_at_once_in_their_first_spelling_or_not_at_all(open_desk):
    address = open_desk(["Owl"]).page.address
    assert call(address, "add-classes", {"names": ["cat", "NaN"]})[0] == 400
    state = call(address, "add-classes", {"names": ["dog", "owl", "Dog", "eel"]})[1]
    assert dict(state["classes"]) == {"Owl": 1, "dog": 0, "eel": 0}


def test_an_added_class_and_its_description_outlast_a_restart(open_desk):
    desk = open_desk()
    desk.tab.click("#show-classes")
    desk.tab.keyboard.type("cat\ndog\n")
    description = desk.tab.get_by_label("The description of dog")
    description.fill("It barks")
    description.press("Enter")
    desk.shows("#last-note", "Described “dog”")
    desk.restart()
    desk.shows("#choices small", "It barks")
    desk.answer("2")
    assert list(pd.read_csv(desk.data.labels)["y"]) == ["dog"]
