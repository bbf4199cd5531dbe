"""How many? The shares of a fit, against piles whose every label is known."""

import numpy as np
import pandas as pd
import pytest

from contextures import ContextureClassifier, ContextureRegressor, DataFile, InputError, evaluate
from contextures.contexts import Linear
from contextures.data.segments import Segments
from contextures.report.shares import how_many
from contextures.workflows import fit_file, suggest_file

N_ROWS = 1500


@pytest.fixture
def pile(rng):
    """The north complains far more. The shop says nothing, and one is tiny."""
    region = rng.choice(["north", "south", "west"], N_ROWS)
    x = rng.normal(size=N_ROWS) + 2 * (region == "north")
    shop = np.where(np.arange(N_ROWS) >= N_ROWS - 5, "tiny", rng.choice(list("abcd"), N_ROWS))
    complains = x + 0.4 * rng.normal(size=N_ROWS) > 1.2
    frame = pd.DataFrame({"x": x, "noise": rng.normal(size=N_ROWS), "region": region, "shop": shop})
    return frame, pd.Series(np.where(complains, "price", "other"), dtype=object)


def quickly(X, y, rows, kind=ContextureClassifier, **options):
    known = y.where(np.isin(np.arange(len(y)), rows))
    return evaluate(kind([Linear()], random_state=0), X, known, **options)


def share(result, name, segment=None):
    (found,) = (
        each
        for each in result.summary["shares"]
        if each["class"] == name and each["segment"] == segment
    )
    return found


def covers(found, truth, widest=1.0):
    return found["low"] <= truth <= found["high"] <= found["low"] + widest


@pytest.mark.slow
def test_segments_get_true_intervals_and_only_real_differences(pile, tmp_path):
    X, y = pile
    result = quickly(X, y, range(150), by=["region", "shop"])
    assert covers(share(result, "price"), np.mean(y == "price"), widest=0.13)  # Wilson's is 0.15
    for segment in ("north", "south", "a"):
        truth = np.mean(y[X.eq(segment).any(axis=1)] == "price")
        assert covers(share(result, "price", segment), truth, widest=0.35)
    tiny = share(result, "price", "tiny")
    assert (tiny["low"], tiny["high"]) == (0, 1)
    counting = result.summary["counting"]
    real = {(d["higher"], d["lower"]) for d in counting["differences"] if d["class"] == "price"}
    assert real == {("north", "south"), ("north", "west")}

    result.save(tmp_path / "run", review=False)
    saved = pd.read_csv(tmp_path / "run" / "shares.csv")
    assert list(saved) == ["class", "by", "segment", "value", "low", "high"]
    assert saved["value"].tolist() == pytest.approx(result.shares["value"].tolist())
    page = result.report()
    assert page.index("How many?") < page.index("How good is it?")
    assert "taken to have been drawn at random" in page and "would halve" in page


@pytest.mark.slow
def test_a_fully_labelled_pile_is_exact_and_chance_is_no_difference(pile):
    X, y = (each[:200] for each in pile)
    result = quickly(X, y, range(200), by="shop")
    for segment, rows in ((None, y), ("a", y[X["shop"] == "a"])):
        found = share(result, "price", segment)
        assert [found[end] for end in ("low", "value", "high")] == pytest.approx(
            [np.mean(rows == "price")] * 3
        )
    assert result.summary["counting"]["differences"] == []


@pytest.mark.slow
def test_a_number_gets_its_mean(pile):
    X, _ = pile
    y = 10 * X["x"] + np.resize([-1, 1], N_ROWS)  # the labels have the same noise as the rest
    result = quickly(
        X, y, range(60), ContextureRegressor, by=X["region"].to_numpy(), known_before=["x"]
    )
    assert covers(share(result, None), y.mean(), widest=1.5)  # the labels alone give about 7
    assert covers(share(result, None, "north"), y[X["region"] == "north"].mean(), widest=3)
    assert "The mean is higher in “north”" in result.report()


@pytest.mark.slow
def test_tags_get_shares_that_need_not_add_up(pile):
    X, _ = pile
    tags = pd.DataFrame({"high": X["x"] > -1, "loud": X["noise"] > -1}).astype(float)
    result = evaluate(None, X, tags.where(pd.Series(range(N_ROWS)) < 60, axis=0), by="region")
    assert all(covers(share(result, name), tags[name].mean(), widest=0.2) for name in tags)
    assert "How many?" in result.report() and " have “high”" in result.report()


@pytest.mark.slow
def test_the_batches_of_suggest_may_come_as_a_list(pile):
    X, y = pile
    batches = [
        pd.DataFrame({"row": range(start, start + 20), "pick": pick})
        for start, pick in [(0, "chance x1"), (20, "informative"), (40, "random")]
    ]
    counting = quickly(X, y, range(60), random_rows=batches).summary["counting"]
    assert counting["drawn_labels"] == 40 and counting["is_asked_for"]


@pytest.mark.slow
@pytest.mark.parametrize("random_rows", [None, []])
def test_labels_that_are_unlike_the_rest_or_all_chosen_give_no_interval(pile, random_rows):
    X, y = pile
    result = quickly(X, y, np.flatnonzero(X["x"] > 0.8)[:80], random_rows=random_rows, by="region")
    assert result.shares[["low", "high"]].isna().all(axis=None)
    assert "no interval" in result.report()
    assert "Only a guess, which may be far off: of all 1,500 rows" in result.report()


@pytest.mark.slow
def test_chosen_rows_correct_nothing_and_skips_widen(pile):
    X, y = pile
    rows = [*range(60), *np.flatnonzero(y == "price")[-100:]]
    plain = quickly(X, y, rows, random_rows=range(60))
    skipping = quickly(X, y, rows, random_rows=range(75))
    narrow, wide = share(plain, "price"), share(skipping, "price")
    assert covers(narrow, np.mean(y == "price"), widest=0.25)
    assert wide["high"] - wide["low"] > narrow["high"] - narrow["low"] + 0.1
    page = plain.report()
    assert page.index("How good is it?") < page.index("How many?")


@pytest.mark.slow
@pytest.mark.parametrize(("goal", "same"), [("model", "n/a"), ("count", "")])
def test_a_third_of_the_comments_may_be_the_same(rng, tmp_path, goal, same):
    topics = rng.choice(["price", "delivery", "nothing"], 900, p=[0.2, 0.5, 0.3])
    fillers = [" ".join(f"w{each}" for each in rng.integers(300, size=6)) for _ in topics]
    comments = np.where(topics == "nothing", same, topics.astype(object) + " " + fillers)
    data, sheets = tmp_path / "comments.csv", []
    pd.DataFrame({"id": range(900), "comment": comments}).to_csv(data, index=False)
    for turn in range(2):
        path, file = tmp_path / f"{turn}.csv", DataFile(data, id="id", labels=list(sheets))
        sheet = suggest_file(file, path, "topic", n=40, goal=goal, check=0.7)
        sheet.assign(topic=topics[sheet["row"]]).to_csv(path, index=False)
        sheets.append(path)
    result = fit_file(DataFile(data, id="id", labels=sheets), "topic", contexts=["linear"])
    for name in ("price", "delivery", "nothing"):
        found, truth = share(result, name), np.mean(topics == name)
        assert covers(found, truth) and found["value"] == pytest.approx(truth, abs=0.05)
    assert result.summary["counting"]["is_asked_for"] == (goal == "count")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["EU", "eu ", "EU", *["NA"] * 3, None, "", "Ann"], "EU EU EU NA NA NA (e (e (r"),
        ([10, 10.0, 10, 9, 9, 9, np.nan], "10 10 10 9 9 9 (e"),
    ],
)
def test_spellings_gaps_and_rare_values_make_plain_segments(cells, expected):
    segments = Segments.of("c", pd.Series(cells))
    assert " ".join(segments.names[code][:2] for code in segments.codes) == expected
    assert segments.names[0] in ("EU", "9")


def test_amounts_are_cut_into_bands_at_round_numbers(rng):
    amounts = pd.Series([*rng.uniform(0, 400, 4000), np.nan])
    segments = Segments.of("c", amounts)
    first, *_, last, empty = segments.names
    assert (segments.codes == 0).sum() == (amounts < int(first.removeprefix("under "))).sum()
    assert (segments.codes == 3).sum() == (amounts >= int(last.removesuffix(" or more"))).sum()
    assert empty == "(empty)" and np.bincount(segments.codes)[:4].min() > 800
    assert len(Segments.of("c", amounts.where(amounts > 360, 0)).names) == 2


@pytest.mark.parametrize("spelling", [None, "%Y-%m-%d %H:%M", "%d/%m/%Y %H:%M"])
@pytest.mark.parametrize(
    ("n_days", "first", "last", "n_in_first"),
    [
        (20, "2024-01-01", "2024-01-20", 1),
        (70, "week of 2024-01-01", "week of 2024-03-04", 7),
        (366, "2024-01", "2024-12", 31),
        (1000, "2024 Q1", "2026 Q3", 91),
        (3000, "2024", "2032", 366),
    ],
)
def test_many_dates_are_gathered_into_periods(spelling, n_days, first, last, n_in_first):
    moments = pd.Series(pd.date_range("2024-01-01", periods=4 * n_days, freq="6h"))[::-1]
    column = moments.dt.strftime(spelling) if spelling else moments
    segments = Segments.of("c", column.reindex([*column.index, -1]))
    assert [segments.names[at] for at in (0, -2, -1)] == [first, last, "(empty)"]
    assert (segments.codes == 0).sum() == 4 * n_in_first and segments.codes[-2] == 0


@pytest.mark.parametrize(
    "dates", [["31/01/2024", "01/02/2024", "15/02/2024"], ["01/02/2024", "01/03/2024"]]
)
def test_a_few_dates_stay_as_they_are_written_and_in_order(dates):
    assert Segments.of("c", pd.Series(dates[::-1] * 3)).names == dates


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("regoin", "no column 'regoin'.*region"),
        ("name", "too small to count"),
        ("number", "too small to count"),
        ("y", "names the target"),
    ],
)
def test_a_bad_column_is_refused_before_the_fit(pile, tmp_path, by, message):
    X, y = pile
    X = X.assign(y=y, name=[f"n{row}" for row in range(N_ROWS)], number=range(N_ROWS))
    X.to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=message):
        fit_file(tmp_path / "data.csv", "y", by=by)
    with pytest.raises(InputError, match=message):
        evaluate(None, X, "y", by=by)


def test_a_share_at_an_end_of_its_interval_is_shown_as_the_interval_alone(pile):
    X, y = pile
    drawn, chosen = np.flatnonzero(y == "other")[:4], np.flatnonzero(y == "price")[:15]
    result = quickly(X, y, [*drawn, *chosen], random_rows=drawn)
    found = share(result, "price")
    assert found["value"] == pytest.approx(found["low"]) == len(chosen) / N_ROWS
    headline = how_many(result.summary)["headline"]
    assert f"; 1.0% to {found['high']:.0%} are “price”" in headline
    assert " to 99.0% are “other”" in headline
