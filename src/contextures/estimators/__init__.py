"""The scikit-learn estimators, and how they choose with labels."""
