import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, make_circles


@pytest.fixture
def fit(cli, tmp_path):
    def run(X, y, *options):
        pd.DataFrame(X).rename(columns="x{}".format).assign(y=y).to_csv(
            tmp_path / "d.csv", index=False
        )
        return cli(
            "fit",
            tmp_path / "d.csv",
            "--target",
            "y",
            "--out",
            tmp_path / "run",
            "--json",
            *options,
        ).json

    return run


@pytest.mark.slow
def test_random_labels_show_chance_whatever_was_tried(fit, rng):
    tried = ["labels", "trees:rounds=10", "neighbors:k=5"]
    summary = fit(
        rng.integers(0, 2, (400, 50)), rng.integers(0, 2, 400), *(f"--context={c}" for c in tried)
    )
    assert 0.42 < summary["evaluation"]["scores"]["model"]["value"] < 0.57
    assert summary["answers"]["baselines"]["verdict"] in ("chance", "worse")


@pytest.mark.slow
def test_copies_of_a_row_cannot_vouch_for_each_other(fit, rng):
    summary = fit(rng.normal(size=(50, 4)).repeat(8, axis=0), rng.integers(0, 2, 50).repeat(8))
    assert summary["evaluation"]["scores"]["model"]["value"] < 0.7


@pytest.mark.slow
def test_groups_are_held_out_together(fit, rng):
    customer = np.arange(40).repeat(4)
    X = pd.DataFrame(rng.normal(size=(40, 20))[customer] + 0.3 * rng.normal(size=(160, 20)))
    y = rng.integers(0, 2, 40)[customer]
    leaky = fit(X, y)["evaluation"]["scores"]["model"]["value"]
    apart = fit(X.assign(g=customer), y, "--group", "xg", "--overwrite", "--metric", "roc_auc")
    assert leaky > 0.95 and apart["evaluation"]["scores"]["model"]["low"] < 0.55


@pytest.mark.slow
def test_raw_features_are_advised_when_they_do_as_well(fit, rng):
    X, y = load_breast_cancer(return_X_y=True)
    answers = fit(X, np.where(rng.permutation(len(y)) < 50, y, np.nan))["answers"]
    assert "use the raw features" in str(answers["baselines"]).lower()
    assert answers["unlabelled"]["verdict"] == "no difference"


@pytest.mark.slow
def test_a_real_gain_from_unlabelled_rows_is_reported(fit):
    angle = np.random.default_rng(0).uniform(2, 22, 2500)
    y = np.arange(2500) % 2
    X = (angle * (1 - 2 * y))[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    answers = fit(X, np.where(np.arange(2500) < 50, y, np.nan))["answers"]
    assert [answer["verdict"] for answer in answers.values()] == ["better", "better"]


def test_too_few_labels_give_no_verdict(fit):
    X, y = make_circles(100, random_state=0)
    summary = fit(X, np.where(np.arange(100) < 6, y, np.nan))
    assert summary["evaluation"] is None and summary["answers"]["baselines"]["verdict"] == "unknown"


@pytest.mark.slow
def test_rows_that_share_an_id_are_held_out_together(fit, rng):
    customer = np.arange(40).repeat(4)
    X = pd.DataFrame(rng.normal(size=(40, 20))[customer] + 0.3 * rng.normal(size=(160, 20)))
    summary = fit(X.assign(id=customer), rng.integers(0, 2, 40)[customer], "--id", "xid")
    assert summary["evaluation"]["scores"]["model"]["value"] < 0.75


def test_an_exactly_linear_target_gives_no_win_over_the_linear_model(fit, rng):
    x = rng.normal(size=(40, 1))
    answer = fit(x, np.where(np.arange(40) < 14, 2 * x[:, 0], np.nan))["answers"]["baselines"]
    assert answer["verdict"] != "better" and "use the raw features" in str(answer).lower()
