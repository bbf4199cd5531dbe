"""What is predicted: classes or numbers. A target owns what differs between them."""

from contextures.targets.base import Target
from contextures.targets.classes import Classes
from contextures.targets.numbers import Numbers

__all__ = ["Classes", "Numbers", "Target"]
