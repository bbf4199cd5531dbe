"""The classifier and the regressor, and the stages that fit them: prepare, learn and select."""
