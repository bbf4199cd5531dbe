"""What is predicted: classes or numbers. A target owns what differs between them."""

from contextures.targets.base import Loss, Target
from contextures.targets.classes import Classes
from contextures.targets.numbers import Numbers

__all__ = ["Classes", "Loss", "Numbers", "Target"]
