import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from contextures import ContextureClassifier, ContextureWarning, InputError
from contextures.contexts import Linear
from contextures.data.kinds import as_input
from contextures.exploring.groups import Groups, Level
from contextures.exploring.novelty import find_novelty
from contextures.exploring.space import Space
from contextures.learning.surplus import find_surplus
from contextures.runtime.notices import holding
from contextures.workflows import predict_file

CENTRES = 5 * np.eye(8)


def blobs(rng, *sizes):
    """Rows around the first few centres, and the centre of each."""
    kinds = np.repeat(np.arange(len(sizes)), sizes)
    return CENTRES[kinds] + rng.normal(size=(len(kinds), 8)), kinds


def novelty_of(new, old, groups=None):
    groups = np.zeros(len(new), int) if groups is None else groups
    parts = old if isinstance(old, list) else [old]
    space = Space.of(as_input(new))
    return find_novelty(space, map(as_input, parts), Groups([Level(groups, [])], 0, True))


def trends(novelty):
    return [change.trend for change in novelty.changes[0]]


def test_a_kind_that_the_old_rows_lack_is_new_and_the_others_have_not_shrunk(rng):
    new, kinds = blobs(rng, 150, 150, 200)
    old, _ = blobs(rng, 150, 150)
    novelty = novelty_of(new, [old[:100], old[100:]], kinds)
    assert roc_auc_score(kinds == 2, novelty.of_rows) > 0.99
    assert novelty.is_alarming
    assert np.mean(novelty.is_new == (kinds == 2)) > 0.97
    assert (kinds[novelty.newest] == 2).all()
    assert trends(novelty) == ["same", "same", "new"]
    assert (novelty.n_old, novelty.gone_share) == (300, 0)


def test_a_small_group_is_new_though_its_rows_alone_would_not_show_it(rng):
    new, kinds = blobs(rng, 50, 50, 20)
    old, _ = blobs(rng, 45, 45)
    assert not novelty_of(new, old).is_alarming
    novelty = novelty_of(new, old, kinds)
    assert trends(novelty) == ["same", "same", "new"]
    assert (novelty.is_new == (kinds == 2)).all()


def test_a_change_of_shares_is_no_alarm(rng):
    new, kinds = blobs(rng, 400, 300, 200)
    novelty = novelty_of(new, blobs(rng, 200, 300, 400)[0], kinds)
    assert not novelty.is_alarming
    assert trends(novelty) == ["grew", "same", "shrank"]
    old_shares = [change.old_share for change in novelty.changes[0]]
    assert old_shares == pytest.approx([2 / 9, 3 / 9, 4 / 9], abs=0.01)


def test_a_kind_that_is_gone_is_not_counted_in_other_groups(rng):
    new, kinds = blobs(rng, 150, 150)
    novelty = novelty_of(new, blobs(rng, 150, 150, 100)[0], kinds)
    assert novelty.gone_share == pytest.approx(0.25, abs=0.03)
    assert trends(novelty) == ["same", "same"]
    assert not novelty.is_alarming


def test_an_export_that_holds_the_old_rows_too(rng):
    new, kinds = blobs(rng, 150, 150, 60)
    novelty = novelty_of(new, new[:250])
    assert novelty.of_rows[:250].max() <= novelty.of_rows[250:].min()
    assert np.mean(novelty.is_new == (kinds == 2)) > 0.97
    assert not novelty_of(new, new).is_alarming


@pytest.mark.parametrize("sizes", [(20, 20), (150, 150), (300, 30), (30, 300)])
def test_two_draws_from_one_source_hold_no_surplus(sizes, rng):
    """Half the draws are of few distinct rows, where a tie must favour neither side."""
    for draw in range(10):
        rows = rng.standard_t(3, (sum(sizes), 4)) if draw % 2 else rng.random((sum(sizes), 2)) > 0.5
        assert find_surplus(*np.split(rows.astype(float), sizes[:1]), rng) is None


def test_a_small_shift_in_many_columns_is_found(rng):
    """No ball of such rows is pure enough, so this takes the directions."""
    new, old = rng.normal(size=(2, 600, 200))
    new[::3] += 0.25
    assert np.mean(find_surplus(new, old, rng).found % 3 == 0) > 0.9


def test_later_dates_are_no_news(rng):
    frame = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    frame["day"] = pd.date_range("2024-01-01", periods=400)
    novelty = novelty_of(frame[200:], frame[:200])
    assert (novelty.is_alarming, novelty.gone_share) == (False, 0)


def test_two_halves_of_counted_texts_raise_no_alarm(rng):
    """The words' directions are fitted to the newer half, which must not set that half apart."""
    words = ["".join(rng.choice(list("abcdefghilmnoprstu"), 6)) for _ in range(2000)]
    chances = 1 / np.arange(1, 2001)
    texts = [" ".join(rng.choice(words, 15, p=chances / chances.sum())) for _ in range(500)]
    frame = pd.DataFrame({"text": texts})
    novelty = novelty_of(frame[:250], frame[250:])
    assert (novelty.is_alarming, novelty.gone_share) == (False, 0)


def test_rows_that_are_all_the_same(rng):
    assert not novelty_of(np.ones((30, 2)), np.ones((30, 2))).is_alarming
    assert novelty_of(np.ones((30, 2)), np.zeros((30, 2))).is_new.all()


def test_old_rows_that_cannot_be_compared_are_refused(rng):
    matrix = rng.normal(size=(40, 2))
    frame = pd.DataFrame(matrix, columns=["price", "weight"])
    for new, old, message in [
        (frame, frame.rename(columns={"price": "cost"}), "lacks 'price', and has 'cost'"),
        (frame, frame.assign(price="cheap"), "'price'"),
        (frame, frame[:5], "older data has 5 rows"),
        (frame[:5], frame, "newer data has 5 rows"),
        (frame, matrix, "Only the newer data is a table"),
        (matrix, frame, "Only the newer data is an array"),
        (matrix, matrix[:, :1], "1 number each, and the newer 2"),
    ]:
        with pytest.raises(InputError, match=message) as caught:
            novelty_of(new, old)
        assert "fitt" not in str(caught.value)


def test_predict_points_to_explore_only_for_a_new_kind(rng, tmp_path):
    def rows(*sizes):
        """The kinds differ in so many columns that no column and no single row shows it."""
        kinds = np.repeat(np.arange(len(sizes)), sizes)
        return centres[kinds] + rng.normal(size=(len(kinds), 100)), kinds

    def notices_on(*sizes):
        np.save(tmp_path / "new.npy", rows(*sizes)[0])
        with holding() as notices:
            predict_file(model, tmp_path / "new.npy", tmp_path / "out.csv", overwrite=True)
        return [notice.text for notice in notices if notice.code == "unfamiliar_rows"]

    centres = rng.normal(0, 0.33, (3, 100))
    X, kinds = rows(300, 300)
    model = ContextureClassifier([Linear()]).fit(X, np.where(np.arange(600) % 40, None, kinds))
    (text,) = notices_on(450, 450, 100)
    assert 8 <= int(re.match(r"About (\d+)% of the rows", text)[1]) <= 12
    assert "explore(X, since=old)" in text
    assert not notices_on(500, 500)
    assert not notices_on(0, 1000)
    with pytest.warns(ContextureWarning, match=r"unlike any in training.*explore\(X, since"):
        model.predict(rng.choice([-2.0, 2.0], (2, 100)))
