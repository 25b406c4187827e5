"""What a diagnostic test or classifier is worth at any prevalence."""

import lazy_loader

# The public names are those of __init__.pyi. Each is loaded on first use, which keeps the import quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
