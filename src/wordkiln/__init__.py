"""Train and use word embeddings.

The public API is what `__init__.pyi` lists, and what the packages among those names list in their
`__all__`. Every other module is internal and may change.
"""

import sys as _sys
from importlib import import_module as _import_module

import lazy_loader as _lazy_loader

__version__ = "0.1.0"

# Names are imported on first use, so that `import wordkiln` costs next to nothing.
__getattr__, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


class _RetiredModules:
    """Old pickles name modules that are gone. Python asks this only if no file has the name."""

    @staticmethod
    def find_spec(name: str, path: object, target: object = None) -> object:
        if name.startswith("wordkiln.") and name != "wordkiln.old_pickles":
            return _import_module("wordkiln.old_pickles").retired_module(name)
        return None


_sys.meta_path.append(_RetiredModules)
