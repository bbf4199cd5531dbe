"""Learning a contexture with a network. This needs the `neural` extra."""

from contextures.runtime.errors import import_extra

for _needed in ("torch", "kornia"):
    import_extra(_needed, "neural")

from contextures.neural.future.auxiliary import CPCLoss  # noqa: E402
from contextures.neural.images import Blur, Colour, Crop, Flip, Greyscale, PatchMask  # noqa: E402
from contextures.neural.networks.base import Network  # noqa: E402
from contextures.neural.objectives.base import Objective  # noqa: E402
from contextures.neural.pretrained.encoder import Pretrained  # noqa: E402
from contextures.neural.pretrained.fine_tuning import TunedText  # noqa: E402, F401  (to be saved)
from contextures.neural.solver import Neural  # noqa: E402

__all__ = [
    "Blur",
    "CPCLoss",
    "Colour",
    "Crop",
    "Flip",
    "Greyscale",
    "Network",
    "Neural",
    "Objective",
    "PatchMask",
    "Pretrained",
]
