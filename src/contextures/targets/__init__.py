"""What is predicted: classes, numbers or tags. A target owns what differs between them."""

from contextures.runtime.loss import Loss
from contextures.targets.base import Target
from contextures.targets.classes import Classes
from contextures.targets.numbers import Numbers
from contextures.targets.tags import Tags

__all__ = ["Classes", "Loss", "Numbers", "Tags", "Target"]
