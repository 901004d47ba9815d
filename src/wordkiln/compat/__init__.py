"""Stand-ins for other libraries' classes."""

from wordkiln.compat import fasttext, gensim
from wordkiln.compat._patch import patch_gensim
from wordkiln.compat._patch_fasttext import patch_fasttext

__all__ = ["fasttext", "gensim", "patch_fasttext", "patch_gensim"]
