"""Features from a pretrained model, through transformers."""
