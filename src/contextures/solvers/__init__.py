"""Solvers find the top singular functions of any context."""

from contextures.core.solver import Solver
from contextures.solvers.anchors import Anchors
from contextures.solvers.auto import Auto
from contextures.solvers.dense import Dense
from contextures.solvers.iterative import Iterative
from contextures.solvers.landmarks import Landmarks

__all__ = ["Anchors", "Auto", "Dense", "Iterative", "Landmarks", "Solver"]
