"""What we keep on disk: the format of models and pickles, runs, checkpoints and cached vectors."""
