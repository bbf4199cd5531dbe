"""Names are read back as a user would read them, and checked against the rows."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from contextures.data.kinds import as_input
from contextures.exploring.names import name_groups
from contextures.exploring.naming.scales import NumberScale

pytestmark = pytest.mark.filterwarnings("ignore::contextures.ContextureWarning")

FILLERS = ["today", "again", "sadly", "yesterday", "friend", "morning", "honestly", "somehow"]


def names_of(rows, groups, paths=None):
    data = as_input(rows)
    return name_groups(data, data.preparation(None), [np.asarray(groups)], paths)[0]


def names_of_texts(texts, groups):
    data = as_input(pd.DataFrame({"text": texts})).with_kinds({"text": "text"})
    return name_groups(data, data.preparation(None), [np.asarray(groups)])[0]


def sentences(rng, *topics, count=60):
    def sentence(topic):
        before, after = rng.choice(FILLERS, 2)
        return f"Well {before} the {rng.choice(topic.split('/'))} and {after} {rng.integers(999)}"

    texts = [sentence(topic) for topic in topics for _ in range(count)]
    return texts, np.repeat(range(len(topics)), count)


def meets(table, condition):
    column, words = condition.split(" ", 1)
    values = table[column]
    if words.startswith("is not "):
        return values != words.removeprefix("is not ")
    if words.startswith("is "):
        return values.astype(str).isin(words.removeprefix("is ").split(" or "))
    bounds = dict(re.findall(r"(over|up to) (\S+)", words.replace(",", "")))
    return (values > float(bounds.get("over", "-inf"))) & (
        values <= float(bounds.get("up to", "inf"))
    )


def test_texts_are_named_by_whole_phrases_as_they_are_spelt(rng):
    topics = ["exchange rate", "Mac OS X", "isn't working/is not working", "C++"]
    names = names_of_texts(*sentences(rng, *topics))
    assert [name.parts[0] for name in names] == ["exchange rate", "Mac OS X", "not working", "C++"]
    assert {(name.share_inside, name.share_outside) for name in names} == {(1, 0)}


def test_the_capital_that_starts_a_sentence_is_dropped(rng):
    texts, groups = sentences(rng, "Paris", "parcel")
    texts[60:] = [f"Refund {at}! Why {at}?" for at in range(60)]
    assert [name.text for name in names_of_texts(texts, groups)] == ["Paris", "refund"]


def test_a_name_has_no_stem_twice(rng):
    name, _ = names_of_texts(*sentences(rng, "charged/charges/refund", "parcel"))
    assert sorted(part[:5] for part in name.parts) == ["charg", "refun"]


def test_texts_without_spaces_are_named():
    ends = "天地人山水火木金土日月星"
    texts = [f"{a}{topic}{b}" for topic in ("送餐速度", "味道不错") for a in ends for b in ends]
    names = names_of_texts(texts, np.repeat([0, 1], len(texts) // 2))
    assert [name.parts[0] for name in names] == ["送餐速度", "味道不错"]


def test_a_footer_and_an_address_name_no_group(rng):
    texts, groups = sentences(rng, "parcel", "invoice")
    texts[:60] = [f"{text} ann@shop.example. Sent from my pocket telephone." for text in texts[:60]]
    assert names_of_texts(texts, groups)[0].text == "parcel"


def test_groups_that_differ_only_by_chance_go_by_their_numbers(rng):
    texts, groups = sentences(rng, "parcel", "invoice", "refund")
    groups = rng.permutation(groups)
    numbers = ["Group 1", "Group 2", "Group 3"]
    assert [name.text for name in names_of_texts(texts, groups)] == numbers
    table = pd.DataFrame(rng.normal(size=(len(groups), 4)), columns=list("abcd"))
    assert [name.text for name in names_of(table, groups)] == numbers


@pytest.mark.parametrize("texts", [["", ""], ["a", "b"], ["?!", "…"], ["one text", "another"]])
def test_texts_that_say_nothing_are_no_error(texts):
    assert len(names_of_texts([*texts, "parcel came", "x"], [0, 0, 1, 1])) == 2


@given(st.integers(0, 1000))
def test_conditions_are_as_true_as_they_claim(seed):
    rng = np.random.default_rng(seed)
    size = 10.0 ** rng.integers(-3, 6)
    table = pd.DataFrame(
        {
            "weight": size * rng.normal(size=200),
            "price": rng.lognormal(size=200),
            "shop": rng.choice(["north", "south", "east", "west"], 200),
        }
    )
    blurred = table["weight"] / size + rng.normal(0, 0.2, 200)
    groups = np.where(table["shop"] == "east", 3, np.digitize(blurred, [-0.5, 0.5]))
    for group, name in enumerate(names_of(table, groups)):
        is_true = np.all([meets(table, part) for part in name.parts], axis=0)
        assert name.share_inside == pytest.approx(is_true[groups == group].mean())
        assert name.share_outside == pytest.approx(is_true[groups != group].mean())
        assert name.share_inside >= 0.8 > name.share_outside


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("${}.50", "$1,2{}.50", r"cell over \$1000"),
        ("{} kg", "9{} kg", r"cell over \d00 kg"),
        ("1.{}%", "7.{}%", r"cell over \d%"),
        ("2019-03-{}", "2021-03-{}", r"cell from 202[01] on"),
        ("{}.5", "", r"cell is empty"),
    ],
)
def test_conditions_are_in_the_cells_own_units(low, high, expected, rng):
    cells = [form.format(each) for form in (low, high) for each in rng.integers(10, 29, 50)]
    table = pd.DataFrame({"cell": cells, "other": rng.normal(size=100)})
    assert re.fullmatch(expected, names_of(table, np.repeat([0, 1], 50))[1].text)


@given(st.lists(st.floats(-1e12, 1e12), min_size=2, max_size=2, unique=True).map(sorted))
def test_a_threshold_parts_its_two_values(pair):
    assert pair[0] <= NumberScale().threshold(*pair).value < pair[1]


def test_a_tiny_group_among_many_rows_is_named(rng):
    table = pd.DataFrame({"age": rng.uniform(18, 60, 50_000), "other": rng.normal(size=50_000)})
    groups = (table["other"] > 0).to_numpy(int)
    table.loc[:19, "age"], groups[:20] = rng.uniform(90, 99, 20), 2
    name = names_of(table, groups)[2]
    assert name.share_inside == 1 and meets(table, name.text).sum() == 20


def test_files_are_named_by_what_their_paths_share(rng):
    paths = [f"2024/beach/IMG_{at}.jpg" for at in range(20)]
    paths += [f"2024/IMG_receipt_{at}.jpg" for at in range(20)]
    paths += [f"2024/IMG_{at}.jpg" for at in range(20)]
    names = names_of(rng.normal(size=(60, 5)), np.repeat([0, 1, 2], 20), paths)
    assert [name.text for name in names] == ["beach", "receipt", "Group 3"]


def test_no_two_groups_have_one_name(rng):
    texts, _ = sentences(rng, "parcel", "parcel", "invoice", "refund")
    names = names_of_texts(texts, np.repeat(range(4), 60))
    assert [name.text for name in names[:2]] == ["parcel (group 1)", "parcel (group 2)"]
