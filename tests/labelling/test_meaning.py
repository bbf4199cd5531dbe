"""How a typed text is understood, and which keys classes get."""

import pandas as pd
import pytest

from contextures.data.labels.reading import read_target
from contextures.labelling.keys import with_new_keys
from contextures.labelling.known import KnownLabels
from contextures.labelling.meaning import meaning_of

PRICES = ["12.5", "30", "7.25"]


def understood(text, labels, task=None, decimal="."):
    return meaning_of(text, KnownLabels(labels, "y", task), {}, decimal)


@pytest.mark.parametrize(
    ("text", "labels", "task", "decimal", "saved"),
    [
        ("$1,200.50", PRICES, None, ".", "1200.5"),
        ("1.1%", PRICES, None, ".", "0.011"),
        ("−3", PRICES, None, ".", "-3"),
        ("1e-7", PRICES, None, ".", "0.0000001"),
        ("1.234,5 €", PRICES, None, ",", "1234.5"),
        ("2,375", [], None, ",", "2.375"),
        ("007", [], "regression", ".", "7"),
        ("007", ["101", "205"], None, ".", "007"),
        ("1,000", ["007"], None, ".", "1,000"),
        ("2.10", ["2.1"], None, ".", "2.10"),
        ("12345678901234567891", [], None, ".", "12345678901234567891"),
        ("5%", ["15%"], "classification", ".", "5%"),
        ("1.0", ["1", "2"], "classification", ".", "1"),
        ("plan b fee", ["plan_b_fee"], None, ".", "plan_b_fee"),
        ("Type 2", ["type-2"], None, ".", "type-2"),
        ("true", ["yes", "no"], None, ".", "yes"),
        ("a", ["A", "B"], None, ".", "A"),
        ("a", ["A", "A", "b", "b", "B", "B"], None, ".", "a"),
        ("2fa", [], None, ".", "2fa"),
    ],
)
def test_what_enter_saves(text, labels, task, decimal, saved):
    assert understood(text, labels, task, decimal).label() == saved


@pytest.mark.parametrize(
    ("text", "labels", "decimal", "cause"),
    [
        ("1,2000", [], ".", "a point marks decimals"),
        ("2.5", PRICES, ",", "a comma marks decimals"),
        ("1.2k", [], ".", "no number"),
        ("1..2", PRICES, ".", "no number"),
        ("none", PRICES, ".", "no number"),
        ("inf", PRICES, ".", "too large"),
        ("05", PRICES, ".", "is a code"),
        ("\\N", ["cat"], ".", "no answer"),
        ("\ud83d", ["cat"], ".", "broken character"),
    ],
)
def test_what_enter_refuses(text, labels, decimal, cause):
    assert cause in understood(text, labels, decimal=decimal).refusal


def test_a_word_is_not_offered_where_fit_would_refuse_it():
    assert understood("many", PRICES).choices
    assert not understood("many", [str(number) for number in range(30)]).choices


def test_a_single_rare_genotype_is_a_class():
    labels = ["AA"] * 99 + ["Aa", "aa"]
    assert list(read_target(pd.Series(labels), "y", None)[0]) == labels


def test_a_class_that_is_a_number_gets_no_other_digit():
    known = KnownLabels(["cat", "1", "25", "5 stars"], "y", "classification")
    assert with_new_keys({}, known) == {"1": "1", "cat": "3", "5 stars": "5"}
