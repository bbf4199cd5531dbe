"""The command that reruns the headline benchmarks has a place in the manual for each table."""

import re
import runpy

import pytest
from manual_pages import PAGES, ROOT

FIRST = "| set | error |\n| --- | --- |\n| a | 0.5 |\n"
LAST = "| set | ratio |\n| --- | --- |\n| a\\1 | 0.9 |\n| b | 1.1 |\n"


@pytest.fixture
def headline(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return runpy.run_path(str(ROOT / "benchmarks" / "headline.py"))


def test_each_benchmark_has_a_script_and_one_filled_place(headline):
    manual = "".join(PAGES[path.name] for path in headline["PAGES"])
    filled = re.findall(r"<!-- ([\w-]+) -->\n\n(?:\|.*\n){3,}\n<!-- end -->", manual)
    assert sorted(filled) == sorted(headline["BENCHMARKS"])
    for line in headline["BENCHMARKS"].values():
        assert (ROOT / "benchmarks" / line.split()[0]).is_file()


def test_the_last_printed_table_replaces_only_its_own_place(headline):
    def page(table):
        own = f"<!-- one -->\n\n{table}\n<!-- end -->"
        other = f"<!-- two -->\n\n{FIRST}\n<!-- end -->"
        return f"Before.\n\n{own}\n\nBetween.\n\n{other}\n"

    table = headline["last_table"](f"Progress\n{FIRST}\n{LAST}\n")
    assert headline["with_table"](page(FIRST), "one", table) == page(LAST)
