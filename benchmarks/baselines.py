"""The peers for accuracy. Each takes (X, y, X_new, regression) and returns predictions."""

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegressionCV, Ridge, RidgeCV
from sklearn.model_selection import KFold, cross_val_predict
from xgboost import XGBClassifier, XGBRegressor


def default_xgboost(X, y, X_new, regression):
    if regression:
        return XGBRegressor().fit(X, y).predict(X_new)
    classes, codes = np.unique(y, return_inverse=True)
    return classes[XGBClassifier().fit(X, codes).predict(X_new)]


def linear(X, y, X_new, regression):
    """Ridge or logistic regression, with the penalty cross-validated."""
    if regression:
        return RidgeCV(np.logspace(-2, 4, 13)).fit(X, y).predict(X_new)
    model = LogisticRegressionCV(Cs=np.logspace(-3, 2, 6), cv=KFold(5), scoring="accuracy")
    return model.fit(X, y).predict(X_new)


def picked(X, y, X_new, regression):
    """The best by 5-fold MSE of ridge, extra trees, shallow XGBoost and RBF kernel ridge."""
    classes = np.unique(y)
    Y = y.astype(float) if regression else (y[:, None] == classes).astype(float)
    mean = Y.mean(axis=0)
    candidates = [
        *(Ridge(alpha) for alpha in np.logspace(-2, 4, 13)),
        ExtraTreesRegressor(100, max_features=0.7, random_state=0),
        XGBRegressor(n_estimators=100, learning_rate=0.08, max_depth=4, subsample=0.7),
        *(
            KernelRidge(alpha, kernel="rbf", gamma=width / X.shape[1])
            for width in (0.05, 0.2, 0.75, 2.5)
            for alpha in (0.001, 0.01, 0.1, 1)
        ),
    ]

    def held_out_error(model):
        return np.mean((cross_val_predict(model, X, Y - mean, cv=KFold(5)) - (Y - mean)) ** 2)

    scores = min(candidates, key=held_out_error).fit(X, Y - mean).predict(X_new) + mean
    return scores if regression else classes[scores.argmax(axis=1)]
