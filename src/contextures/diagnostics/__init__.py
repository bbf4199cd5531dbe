"""Functions of spectra and plain arrays, so they work on anyone's embeddings."""

from contextures.diagnostics import composition, size
from contextures.diagnostics.alignment import cca, cka, compare, mutual_knn
from contextures.diagnostics.bounds import (
    encoder_worst_case_error,
    ratio_trace,
    trace_gap,
    trace_gap_bound,
    worst_case_error,
)
from contextures.diagnostics.compatibility import compatibility
from contextures.diagnostics.context_complexity import complexity
from contextures.diagnostics.posthoc import post_hoc, post_hoc_spectrum, two_view_spectrum
from contextures.diagnostics.practice import practice_error
from contextures.diagnostics.probes import InverseLaplacian, Polynomial, Truncated, stkr_features
from contextures.diagnostics.quality import alpha_req, lidar, logme, rankme
from contextures.diagnostics.usefulness import decay_rate, tail_energy, tau_curve, usefulness

__all__ = [
    "InverseLaplacian",
    "Polynomial",
    "Truncated",
    "alpha_req",
    "cca",
    "cka",
    "compare",
    "compatibility",
    "complexity",
    "composition",
    "decay_rate",
    "encoder_worst_case_error",
    "lidar",
    "logme",
    "mutual_knn",
    "post_hoc",
    "post_hoc_spectrum",
    "practice_error",
    "rankme",
    "ratio_trace",
    "size",
    "stkr_features",
    "tail_energy",
    "tau_curve",
    "trace_gap",
    "trace_gap_bound",
    "two_view_spectrum",
    "usefulness",
    "worst_case_error",
]
