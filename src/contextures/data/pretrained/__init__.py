"""Texts and files that a pretrained model turns into vectors."""
