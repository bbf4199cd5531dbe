"""The pretrained models that the core install runs, through ONNX Runtime and without torch."""
