"""Estimators that learn an embedding and no head, and the SPECs that name them."""
