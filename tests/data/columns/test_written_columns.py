"""Columns and targets as people write them, against the values that they stand for."""

import datetime
import decimal
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

from contextures import ContextEncoder, ContextureClassifier, ContextureRegressor, InputError, load
from contextures.contexts import Labels, Linear
from contextures.data.files.tables import Reading, read_table
from contextures.data.kinds import as_input
from contextures.runtime.notices import recording

STEPS = np.random.default_rng(0).permutation(120)


def prepared(X):
    """Return the decisions, the features and the notices' texts."""
    with recording() as notices:
        data = as_input(X)
        preparation = data.preparation(None)
        features = preparation(data.rows)
    return (
        getattr(preparation, "columns", None),
        features,
        " ".join(notice.text_with_quotes for notice in notices),
    )


def beside_noise(cells):
    return pd.DataFrame({"Time": cells, "noise": np.random.default_rng(1).normal(size=len(cells))})


def fitted(cli, folder, table, *flags):
    table.to_csv(folder / "d.csv", index=False)
    line = ["--target", "y", "--context", "linear", "--out", folder / "run", "--overwrite"]
    return cli("fit", folder / "d.csv", *line, *flags).err, load(folder / "run")


SPELLINGS = {
    "clock": lambda n: f"{n // 6}:{n % 6}0",
    "seconds": lambda n: f"{n // 6:02}:{n % 6}0:32",
    "dotted": lambda n: f"{n // 6:02}.{n % 6}0.00",
    "afternoon": lambda n: f"{(n // 6 - 1) % 12 + 1}:{n % 6}0 {'PM' if n >= 72 else 'AM'}",
    "time": lambda n: datetime.time(n // 6, n % 6 * 10),
    "month": lambda n: f"{2000 + n // 12}-{n % 12 + 1:02}",
    "month of Excel": lambda n: (pd.Period("1995-01", "M") + n).strftime("%b-%y"),
    "French clock": lambda n: f"{n // 6}h{n % 6}0",
    "zoned clock": lambda n: f"{n // 6:02}:{n % 6}0:00+01:00",
    "rupees": lambda n: f"₹{n + 1},000",
    "dollars": lambda n: f"USD {n}",
    "quarter": lambda n: f"{1980 + n // 4}Q{n % 4 + 1}",
    "period": lambda n: pd.Period("2000-01", "M") + n,
    "timedelta": lambda n: pd.Timedelta(minutes=37 * n),
    "millions": lambda n: f"{n}00k" if 0 < n < 10 else f"{n / 10}M",
    "at least": lambda n: f"{1000 * n:,}+",
    "duration": lambda n: f"{n // 6}h {n % 6}0m" if n > 5 else f"{n * 10}m",
    "mass": lambda n: f"{n / 10} kg" if n > 9 else f"{100 * n} g",
    "unknown unit": lambda n: f"{n} kmpl",
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_written_amounts_and_times_keep_their_values(spelling):
    _, features, _ = prepared(beside_noise([SPELLINGS[spelling](int(n)) for n in STEPS]))
    assert np.corrcoef(features[:, 0], STEPS)[0, 1] > 0.9999


def test_a_clock_is_cyclic():
    _, features, _ = prepared(beside_noise(["23:55", "00:05", "12:00", "06:00", "18:00"] * 4))
    late, early, noon = features[:3, 1:3]
    assert np.linalg.norm(late - early) < np.linalg.norm(late - noon) / 20


def test_the_times_and_durations_of_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["start", "took"])
    for n in map(int, STEPS):
        book.active.append([SPELLINGS["time"](n), datetime.timedelta(minutes=37 * n)])
    book.save(tmp_path / "d.xlsx")
    _, features, _ = prepared(read_table(tmp_path / "d.xlsx", Reading()))
    assert np.corrcoef([STEPS, features[:, 0], features[:, -1]])[0].min() > 0.9999


def test_units_that_do_not_convert_get_a_warning():
    cells = [f"{n} {['kg', 'km', 'boxes'][n % 3]}" for n in STEPS % 30]
    assert "'Time'" in prepared(beside_noise(cells))[2]


@pytest.mark.parametrize("spell", [list, tuple, np.array, lambda row: str(row.tolist()), str])
def test_vectors_in_cells(spell, rng):
    vectors = rng.normal(size=(40, 3)).round(4)
    columns, features, _ = prepared(beside_noise([*map(spell, vectors), None]))
    assert columns[0].kind == "vectors" and not features[-1, :3].any()
    np.testing.assert_allclose(np.diag(np.corrcoef(features[:40, :3].T, vectors.T), 3), 1)


def test_records_and_null_lists_in_parquet(tmp_path):
    records = [{"size": int(n), "more": {"half": n / 2}} for n in STEPS]
    lists = [None, *([float(n), n % 7] for n in STEPS[1:])]
    pyarrow.parquet.write_table(pyarrow.table({"a": records, "v": lists}), tmp_path / "d.parquet")
    columns, _, _ = prepared(read_table(tmp_path / "d.parquet", Reading()))
    kinds = {column.name: column.kind for column in columns}
    assert kinds == dict.fromkeys(["a.size", "a.more.half", "v[0]", "v[1]"], "number")


@pytest.mark.parametrize(
    ("spelling", "is_named"),
    [
        ("{0}/120", True),
        ("{0};{0}", True),
        ('{{"a": {0}}}', True),
        ("INV-{0}", False),
        ("a/{0}.png", False),
    ],
)
def test_a_column_that_is_left_out_is_named_unless_it_is_plainly_an_id(spelling, is_named):
    frame = beside_noise(list(map(spelling.format, STEPS))).rename(columns={"Time": "x"})
    assert ("'x' was left out" in prepared(frame)[2]) == is_named


def test_case_is_folded_only_where_it_is_a_slip():
    assert prepared(beside_noise(["AA", "Aa", "aa"] * 20))[0][0].width == 3
    assert prepared(beside_noise(["Oslo", "Lyon"] * 20 + ["oslo", "LYON"] * 2))[0][0].width == 2


def test_chinese_reviews_are_text(rng):
    words = ["这个", "产品", "非常", "好用", "质量", "很差", "物流", "太慢", "喜欢", "不错"]
    reviews = ["".join(rng.choice(words, 6)) for _ in range(80)]
    assert prepared(beside_noise(reviews))[0][0].kind == "text"


def test_rounding_noise_is_no_feature():
    columns, _, _ = prepared(beside_noise([0.3, 0.1 + 0.2] * 20))
    assert columns[0].kind == "dropped"


def test_masked_values_are_gaps(rng):
    X = rng.normal(size=(50, 3))
    is_hidden = rng.random(X.shape) < 0.1
    masked = np.ma.masked_array(np.where(is_hidden, -9999, X), is_hidden)
    np.testing.assert_allclose(prepared(masked)[1], prepared(np.where(is_hidden, np.nan, X))[1])


def test_a_time_zone_that_goes_missing_is_named():
    times = pd.date_range("2024-01-01", periods=60, freq="7h", tz="Asia/Tokyo")
    encoder = ContextEncoder(Linear(), 2).fit(beside_noise(times))
    with pytest.warns(UserWarning, match="time zone"):
        encoder.transform(beside_noise(times.tz_localize(None)))


def test_sparks_last_date(tmp_path):
    table = pyarrow.table({"until": [datetime.datetime(9999, 12, 31)]})
    pyarrow.parquet.write_table(table, tmp_path / "d.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "d.parquet", Reading()).frame["until"][0].year == 9999


@pytest.mark.slow
def test_a_decision_can_be_overruled(cli, tmp_path):
    table = beside_noise(STEPS % 4).assign(y=STEPS % 2)
    _, model = fitted(cli, tmp_path, table, "--column", "Time=category")
    assert model.preparation_.columns[0].width == 4
    encoder = ContextEncoder(Linear(), 2, columns={"Time": "category"}).fit(table)
    assert encoder.preparation_.columns[0].width == 4
    for wrong, cause in (({"Tim": "number"}, "Tim"), ({"Time": "colour"}, "colour")):
        with pytest.raises(InputError, match=cause):
            ContextureClassifier(columns=wrong).fit(table, table["y"])
    with pytest.raises(InputError, match="needs a table"):
        ContextEncoder(columns={"a": "number"}).fit(np.eye(40))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "n_classes"),
    [
        (["1", "1.0", "0", "0.0", "unsure"], 3),
        (["1", "TRUE", "0", "FALSE"], 2),
        (["a", "b", "\\N"], 2),
    ],
)
def test_one_class_for_each_meaning(cli, tmp_path, labels, n_classes):
    _, model = fitted(cli, tmp_path, beside_noise(STEPS[:40]).assign(y=np.resize(labels, 40)))
    assert len(model.classes_) == n_classes


@pytest.mark.slow
def test_a_marker_of_no_label_stops_the_fit_until_it_is_settled(cli, tmp_path):
    table = beside_noise(STEPS).assign(y=np.where(STEPS < 20, STEPS % 2, -1))
    said, model = fitted(cli, tmp_path, table, "--real-label", "-1")
    assert "--unlabelled" not in said and model.classes_.tolist() == [-1, 0, 1]
    said, model = fitted(cli, tmp_path, table, "--unlabelled", "-1")
    assert "--real-label" not in said and model.classes_.tolist() == [0, 1]
    said = cli("fit", tmp_path / "d.csv", "--target", "y", "-o", tmp_path / "new", status=2).err
    assert "--unlabelled -1" in said and "--real-label -1" in said


@pytest.mark.slow
def test_whole_numbers_that_the_rows_do_not_explain_need_the_task(cli, tmp_path, rng):
    table = beside_noise(STEPS).assign(y=4000 + 137 * rng.permutation(STEPS % 24))
    table.to_csv(tmp_path / "d.csv", index=False)
    said = cli("fit", tmp_path / "d.csv", "--target", "y", "-o", tmp_path / "new", status=2).err
    assert "--task classification" in said and "--task regression" in said


def test_odd_targets_from_python():
    X = beside_noise(STEPS[:40])
    model = ContextureRegressor([Linear()], 2)
    with pytest.raises(InputError, match="index of X in another order"):
        model.fit(X, X["Time"].sample(frac=1, random_state=0))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert (
            model.fit(X, [decimal.Decimal(int(n)) / 4 for n in X["Time"]]).score(X, X["Time"] / 4)
            > 0.9
        )
    with pytest.raises(InputError, match="one label a row"):
        ContextEncoder(Labels(), 1).fit(X, np.ones((40, 2)))
