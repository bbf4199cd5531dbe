"""ONNX Runtime: starting it without its telemetry, and what it can do on this machine."""

import os
from types import ModuleType
from typing import Any

FLOAT, INT8 = "float32", "int8"

_CPU, _GPU = "CPUExecutionProvider", "CUDAExecutionProvider"
_ERRORS_ONLY = 3


def _onnxruntime() -> ModuleType:
    """Its official builds report their use to Microsoft, unless this is set before they start."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    return onnxruntime


def has_gpu() -> bool:
    return _GPU in _onnxruntime().get_available_providers()


def fastest_precision() -> str:
    """A GPU has no use for integers, which double a processor's speed."""
    return FLOAT if has_gpu() else INT8


def session_of(model: bytes, precision: str) -> Any:
    """Open a graph. Each run takes one thread, since threads share the batches out instead."""
    runtime = _onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = _ERRORS_ONLY
    # The higher levels would put slower or less exact kernels in place of those that we chose.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    on_gpu = precision == FLOAT and has_gpu()
    providers = [(_GPU, {"use_tf32": 0}), _CPU] if on_gpu else [_CPU]
    return runtime.InferenceSession(model, options, providers)
