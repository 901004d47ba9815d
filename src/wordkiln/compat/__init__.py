"""Stand-ins for other libraries' classes."""

from wordkiln.compat import gensim
from wordkiln.compat._patch import patch_gensim

__all__ = ["gensim", "patch_gensim"]
