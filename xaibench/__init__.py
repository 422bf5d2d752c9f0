"""A benchmark for explanation methods, on models whose nearest flips are known exactly."""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, which keeps imports quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
