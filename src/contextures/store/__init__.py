"""What we keep on disk: models, runs, checkpoints and the cache of vectors."""
