"""What the commands do, as Python functions of files."""

import lazy_loader

# The names in __init__.pyi are imported on first use, so that a command loads only its own work.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
