"""Contexts say what belongs with a row. Those in `__all__` can also be named in a SPEC."""

from contextures.contexts.corruptions import SCARF, CutMix, Mask, Noise
from contextures.contexts.future import Future
from contextures.contexts.graph import Graph, Joint
from contextures.contexts.kernel import Kernel
from contextures.contexts.labels import Labels
from contextures.contexts.linear import Linear
from contextures.contexts.masked import MaskedNeighbors, MaskedRBF
from contextures.contexts.metric import LearnedMetric
from contextures.contexts.mixes import ConvexCombination, Convolution
from contextures.contexts.neighbors import Neighbors
from contextures.contexts.pairs import Composition, Paired, Transformation
from contextures.contexts.preferences import Preferences
from contextures.contexts.rbf import RBF
from contextures.contexts.teacher import Teacher
from contextures.contexts.trees import TreeTeacher
from contextures.contexts.words import MaskWords

__all__ = [
    "RBF",
    "SCARF",
    "Composition",
    "ConvexCombination",
    "Convolution",
    "CutMix",
    "Future",
    "Graph",
    "Joint",
    "Kernel",
    "Labels",
    "LearnedMetric",
    "Linear",
    "Mask",
    "MaskWords",
    "MaskedNeighbors",
    "MaskedRBF",
    "Neighbors",
    "Noise",
    "Paired",
    "Preferences",
    "Teacher",
    "Transformation",
    "TreeTeacher",
]
