import time
from contextlib import ExitStack

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from contextures import DataFile
from contextures.data.dataset import Wanted
from contextures.data.kinds import source_to_learn_from
from contextures.labelling import LabellingPage

N_ROWS = 80


class Desk:
    """A page and a tab on it. The data's first rows have the labels `own`."""

    def __init__(
        self, browser, folder, stack, own=(), decimal=None, task=None, options=None, **columns
    ):
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(N_ROWS, 2)), columns=["a", "b"])
        table = table.assign(**columns, y=[*own, *[""] * (N_ROWS - len(own))])
        table.to_csv(folder / "data.csv", index=False, sep=";", decimal=decimal or ".")
        self.data = DataFile(folder / "data.csv", labels=folder / "answers.csv", decimal=decimal)
        self.task = task
        self.options = {"check": 1} if options is None else options
        self.tab = stack.enter_context(browser.new_page())
        self.errors = []
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.held = []
        self.page = None
        self.restart()
        stack.callback(lambda: self.page.close())

    def restart(self):
        if self.page:
            self.page.close()
        self.page = LabellingPage(self.data, "y", task=self.task, **self.options)
        self.tab.goto(self.page.address)
        self.tab.wait_for_selector("#row[data-row]")

    def row(self):
        return int(self.tab.get_attribute("#row", "data-row"))

    def answer(self, *texts):
        """Type each text, which includes any Enter, and wait for the next row."""
        for text in texts:
            row = self.row()
            self.tab.keyboard.type(text)
            self.leaves(row)

    def leaves(self, row):
        expect(self.tab.locator("#row")).not_to_have_attribute("data-row", str(row))

    def shows(self, selector, text):
        expect(self.tab.locator(selector)).to_contain_text(text)

    def correct(self, row, text):
        """Submit a correction, and return its card."""
        if self.tab.is_hidden("#earlier"):
            self.tab.click("#show-earlier")
        card = self.tab.locator("#cards .card").filter(
            has=self.tab.get_by_label(f"Row {row}", exact=True)
        )
        if text is not None:
            card.locator("input").fill(text)
        card.locator("input").press("Enter")
        return card

    def hold_saves(self):
        """Keep each answer from the server until `release`."""
        self.tab.route("**/answer", lambda route: self.held.append(route))

    def first_held(self):
        deadline = time.monotonic() + 30
        while not self.held:
            assert time.monotonic() < deadline, "no request was held"
            self.tab.wait_for_timeout(10)
        return self.held.pop(0)

    def release(self):
        self.tab.unroute("**/answer")  # which lets the held ones go on

    def keys(self):
        texts = self.tab.locator("#choices button:has(kbd)").all_inner_texts()
        return dict(text.split(" ", 1) for text in texts)

    def lines(self):
        if not self.data.labels.exists():
            return pd.DataFrame({"row": [], "y": []})
        return pd.read_csv(self.data.labels, dtype={"y": str}, keep_default_na=False)

    def saved(self):
        return list(self.lines()["y"])

    def read_by_fit(self):
        y, are_classes = source_to_learn_from(self.data).read(Wanted("y")).target("y", self.task)
        return list(y[self.lines()["row"]]), are_classes


@pytest.fixture
def open_desk(browser, tmp_path):
    desks = []

    def opened(*arguments, **options):
        desks.append(Desk(browser, tmp_path, stack, *arguments, **options))
        return desks[-1]

    with ExitStack() as stack:
        yield opened
    assert not [error for desk in desks for error in desk.errors]
