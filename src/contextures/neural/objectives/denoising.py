"""Denoising at several levels of corruption."""

from contextures.neural.objectives.masked_reconstruction import MaskedReconstruction
from contextures.store.registry import saved_as


@saved_as("Denoising")
class Denoising(MaskedReconstruction):
    """Reconstruction of the input at several levels of corruption.

    If all levels' inputs have one law, the optimum is the top of the sum of their operators.
    Otherwise the theory states none.

    Parameters
    ----------
    levels : int, default=3
        The corruption is applied 1 to `levels` times, and each level has its own linear head.
    """

    name = "denoising"

    def __init__(self, levels: int = 3) -> None:
        self.levels = levels
