"""Learn a representation from many rows and few labels, and see whether it helped."""

import lazy_loader

from contextures.runtime.version import VERSION
from contextures.store.old_names import answer_for_old_modules

__version__ = VERSION

# The names in __init__.pyi are imported on first use, so that the command line starts at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

answer_for_old_modules()
