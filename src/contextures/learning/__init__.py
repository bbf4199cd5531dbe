"""Plain supervised tools on arrays: ridge, boosting, Gaussian processes, folds and scores."""
