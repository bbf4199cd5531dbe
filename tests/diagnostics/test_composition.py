import itertools
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score

from contextures import InputError
from contextures.diagnostics import composition as c


def grid(*sizes, each=1):
    return np.indices(sizes).reshape(len(sizes), -1).T.repeat(each, axis=0)


def one_hot(cells, sizes):
    return np.hstack(
        [np.eye(n)[column] for n, column in zip(sizes, np.transpose(cells), strict=True)]
    )


def additive(rng, cells, width=48, noise=0.0):
    M = one_hot(cells, cells.max(axis=0) + 1)
    return M @ rng.normal(size=(M.shape[1], width)) + noise * rng.normal(size=(len(M), width))


@st.composite
def designs(draw):
    sizes = draw(st.lists(st.integers(2, 4), min_size=2, max_size=4))
    rng, every = np.random.default_rng(draw(st.integers(0, 999))), grid(*sizes)
    each_value = np.column_stack([rng.permutation(np.arange(4) % n) for n in sizes])
    return sizes, np.vstack([each_value, rng.permutation(every)[: draw(st.integers(0, 8))]]), every


@pytest.mark.parametrize("correlation", [0, 0.99])
@pytest.mark.parametrize("n", range(3, 21))
def test_two_combinations_of_each_value_give_every_other(n, correlation, rng):
    cells, (U, V) = grid(n, n), rng.normal(size=(2, n, 2 * n - 2))
    Z = 5 + U[cells[:, 0]] + (correlation * U + np.sqrt(1 - correlation**2) * V)[cells[:, 1]]
    assert cross_val_score(c.FactorRecovery(), Z, cells, cv=c.CombinationSplit(2)).tolist() == [1]


def test_a_raw_span_of_2n_minus_1_is_not_enough(rng):
    cells, (U, V) = grid(5, 5), rng.normal(size=(2, 5, 12))
    V[1] = V[0] - U[0] + U[1]
    Z = U[cells[:, 0]] + V[cells[:, 1]]
    model = c.FactorRecovery().fit(Z, cells)
    assert np.linalg.matrix_rank(np.vstack([U, V])) == 9
    assert model.rank_ == 7 and not model.full_rank_ and model.score(Z, cells) == 24 / 25


@pytest.mark.parametrize("sizes", [(2, 2), (3, 3), (8, 8), (3, 7), (3, 3, 3)])
def test_memorised_combinations_are_never_factored(sizes, rng):
    Z = rng.normal(size=(np.prod(sizes), 96)).repeat(8, axis=0)
    found = c.audit(Z + 0.05 * rng.normal(size=Z.shape), grid(*sizes, each=8), mlp=False)
    assert found.phase == "decodable"
    assert found.zero_shot_accuracy <= found.zero_shot["factors"].all.chance + 0.15
    assert found.linearity_r2 == pytest.approx(found.linearity.chance, abs=0.1)


def test_additive_and_random_embeddings_get_their_phases(rng):
    cells = grid(4, 6, each=10)
    found = c.audit(additive(rng, cells, noise=0.1), cells)
    assert (found.phase, found.k, found.zero_shot_accuracy) == ("factored", 2, 1)
    assert [cell.status for cell in found.cells].count("passing") == 12
    assert c.audit(rng.normal(size=(240, 10)), cells, mlp=False).phase == "spurious"
    noise = [m for Z in rng.normal(size=(15, 240, 10)) for m in c.decodability(Z, cells).values()]
    assert np.mean([m.low < m.chance < m.high for m in noise]) >= 0.9


@given(designs())
def test_identifiability_agrees_with_brute_force(design):
    sizes, seen, every = design

    def rank(*more):
        return np.linalg.matrix_rank(one_hot(np.vstack([seen, *more]), sizes))

    assert c.is_determined(seen, every).tolist() == [rank(cell) == rank() for cell in every]
    wanted = c.suggest_combinations(seen, 0).to_numpy()[:, :-1].astype(int)
    assert rank(wanted) == rank(every) == rank() + len(wanted)


def test_pairwise_connection_does_not_identify_three_factors():
    assert not c.is_determined([[0, 0, 0], [0, 1, 1], [1, 0, 1]], [[1, 1, 0]])[0]


def test_suggested_combinations_beat_random_ones(rng):
    every = grid(9, 9)
    band = (every[:, 0] - every[:, 1]) % 9 < 2

    def error(added):
        cells = np.vstack([every[band], added])
        # With pure noise for an embedding, the recovered vectors are their own error.
        return np.mean(
            np.vstack(c.FactorRecovery().fit(rng.normal(size=(23, 2000)), cells).vectors_) ** 2
        )

    suggested = error(c.suggest_combinations(every[band], 5).to_numpy()[:, :2].astype(int))
    assert suggested < np.quantile(
        [error(rng.permutation(every[~band])[:5]) for _ in range(30)], 0.1
    )


def test_geometry_follows_its_definitions_on_an_uneven_grid(rng):
    cells = grid(3, 5)[np.r_[0:13, rng.integers(13, size=200)]]
    Z, M = additive(rng, cells, 9, noise=1.0), one_hot(cells, (3, 5))
    T = np.linalg.lstsq(M, Z)[0]
    assert c.linearity(Z, cells).value == pytest.approx(
        1 - (Z - M @ T).var(0).sum() / Z.var(0).sum()
    )
    U, V = (part - part.mean(axis=0) for part in np.split(T, [3]))
    cosines = [
        abs(u @ v) / np.linalg.norm(u) / np.linalg.norm(v) for u, v in itertools.product(U, V)
    ]
    assert c.orthogonality(Z, cells).value == pytest.approx(np.mean(cosines))
    assert c.orthogonality(M, cells).value == pytest.approx(0, abs=1e-9)


def test_a_rotation_changes_nothing(rng):
    cells = grid(4, 5, each=15)
    Z = additive(rng, cells, 20, noise=2.0) * rng.gamma(2, size=20)
    turned = Z @ np.linalg.qr(rng.normal(size=(20, 20))).Q
    found = [pd.json_normalize(asdict(c.audit(F, cells, mlp=False))) for F in (Z, turned)]
    assert 0.2 < found[0]["zero_shot.linear.all.value"][0] < 0.9
    np.testing.assert_allclose(*(f.select_dtypes("number") for f in found), atol=1e-6)


def test_the_command_on_an_untidy_catalogue(cli, rng, tmp_path):
    cells = np.vstack([grid(3, 3, each=9), grid(2, 2, each=4) + 3])
    table = pd.DataFrame(additive(rng, cells, 16, 0.05), columns=[f"z{i + 1}" for i in range(16)])
    table["colour"] = np.array(["red", "blue", "<b>green", "$x^$", "grey"])[cells[:, 0]]
    table["size"], table["price"], table["shop"] = 38 + cells[:, 1], rng.random(97), "one"
    table["sku"] = [f"s{i}" for i in range(97)]
    table.loc[:1, "colour"] = [" RED", None]
    table.to_csv(data := tmp_path / "d.csv", index=False)
    found = cli("audit", data, "--factors", "colour, size", "--json", "--out", tmp_path / "r").json
    assert (found["phase"], found["zero_shot_accuracy"], found["complete_rows"]) == (
        "factored",
        1,
        96,
    )
    assert (found["seen"], found["undetermined"], found["identifiable"]) == (13, 12, False)
    assert [cell["needed"] for cell in found["collect_next"]] == [True] + [False] * 5
    assert "<b>" not in (tmp_path / "r" / "report.html").read_text()
    for name, fault in (
        ("price", "is continuous"),
        ("shop", "is constant"),
        ("sku", "has a value of"),
    ):
        assert f"{name!r} {fault}" in cli("audit", data, "--factors", f"size,{name}", status=2).err


def test_a_design_without_a_spare_combination_gets_no_zero_shot_figure(rng):
    cells = np.array([[0, 0], [0, 1], [1, 1], [1, 2], [2, 2]]).repeat(8, axis=0)
    found = c.audit(additive(rng, cells), cells)
    assert found.zero_shot_accuracy is None and found.phase == "decodable" and found.identifiable
    with pytest.raises(InputError, match="held out"):
        c.zero_shot_accuracy(additive(rng, cells), cells)


def test_generated_images_show_their_factors():
    digits = load_digits()
    images, factors = c.coloured_digits(digits.images, digits.target, 3, 20)
    assert (images.sum(axis=(1, 2)).argmax(axis=1) == factors["colour"]).all()
    assert c.decodability(images.reshape(180, -1), factors)["digit"].value > 0.9
    images, factors = c.sprites(shape=2, colour=3, scale=2, orientation=2, position=2, per_cell=2)
    assert (images.sum(axis=(1, 2)).argmax(axis=1) == factors["colour"]).all()
    ink = images.sum(axis=3) > 100
    areas = pd.Series(ink.sum(axis=(1, 2))).groupby([factors["shape"], factors["scale"]]).mean()
    assert areas[0, 1] / areas[0, 0] == pytest.approx(0.49, abs=0.08) and areas[1, 0] < areas[0, 0]
    assert (
        (ink[:, :, 16:].sum(axis=(1, 2)) < ink[:, :, :16].sum(axis=(1, 2))) == factors["position"]
    ).all()
