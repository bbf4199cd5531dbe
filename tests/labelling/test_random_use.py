"""Random keys, clicks, slow saves and reloads leave just the intended answers in the file."""

import random

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow

OWN = ["irrelevant", "female", "category"]
TYPED = [*OWN, "relevant", "male", "cat", "late fee"]
N_ACTS = 30
SKIPPED = ""


class Labeller:
    """Keeps `meant`, the answer for each row in turn, without ever reading one from the page."""

    def __init__(self, desk, seed):
        self.desk = desk
        self.keyboard = desk.tab.keyboard
        self.random = random.Random(seed)
        self.classes = list(OWN)
        self.meant = []
        self.is_slow = False
        self.last_act = None
        desk.tab.route("**/{answer,skip,undo}", self._pass_on)

    def act(self):
        acts = [self.type, self.type, self.press_key, self.press_key, self.complete, self.click]
        acts += [
            self.skip,
            self.undo,
            self.think_again,
            self.stray_key,
            self.slow_down,
            self.reload,
        ]
        act = self.random.choice(acts)
        act()
        if act not in (self.slow_down, self.reload, self.stray_key):
            self.last_act = act

    def type(self):
        label = self.random.choice(TYPED)
        if label not in self.classes:
            self.look()  # a new class is named only for a row that is in sight
            self.classes.append(label)
        self.keyboard.type(f"{label}x")
        self.keyboard.press("Backspace")
        self.keyboard.press("Enter")
        self.meant.append(label)

    def press_key(self):
        label = self.random.choice(self.classes)
        self.keyboard.press(str(self.classes.index(label) + 1))
        self.meant.append(label)

    def complete(self):
        self.keyboard.type("irrel")
        self.keyboard.press(self.random.choice(["Tab", "ArrowDown"]))
        self.keyboard.press("Enter")
        self.meant.append("irrelevant")

    def click(self):
        self.look()
        label = self.random.choice(self.classes)
        button = self.desk.tab.locator("#choices button").nth(self.classes.index(label))
        button.click(click_count=self.random.choice([1, 2]))
        self.meant.append(label)

    def skip(self):
        self.keyboard.press("ArrowRight")
        self.meant.append(SKIPPED)

    def undo(self):
        if self.meant:
            self.keyboard.press("ArrowLeft")
            self.meant.pop()

    def think_again(self):
        self.keyboard.type("fem")
        self.keyboard.press("Escape")

    def stray_key(self):
        if self.last_act != self.press_key:  # Enter after digits ends a number
            self.keyboard.press(self.random.choice(["Space", "Enter"]))

    def slow_down(self):
        self.is_slow = True

    def reload(self):
        self.desk.tab.reload()
        self.desk.tab.wait_for_selector("#row[data-row]")

    def look(self):
        """Wait until the page has caught up."""
        self.is_slow = False
        while self.desk.held:
            self.desk.held.pop().continue_()
        n_labels = len(OWN) + sum(label != SKIPPED for label in self.meant)
        expect(self.desk.tab.locator("#skip")).to_be_enabled(timeout=30_000)
        expect(self.desk.tab.locator("#total")).to_have_text(f"{n_labels} labels")

    def _pass_on(self, route):
        if self.is_slow:
            self.desk.held.append(route)
        else:
            route.continue_()


@pytest.mark.parametrize("seed", range(3))
def test_the_file_holds_what_was_meant(open_desk, seed):
    desk = open_desk(OWN)
    labeller = Labeller(desk, seed)
    for _ in range(N_ACTS):
        labeller.act()
    labeller.look()
    lines = desk.lines()
    is_done = (lines["y"] != "") | (lines.get("skipped", "") != "")
    assert list(lines["y"][is_done]) == labeller.meant
    assert lines["row"].is_unique
