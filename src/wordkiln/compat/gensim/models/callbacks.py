"""Hooks into training."""

from typing import Any

from wordkiln.compat.gensim._base.scope import refusing


class CallbackAny2Vec:
    """The base class of training callbacks, whose methods a subclass overrides.

    Each method sees the model as it is at that moment, and may change it.
    """

    def on_train_begin(self, model: Any) -> None:
        """Called before the first epoch."""

    def on_epoch_begin(self, model: Any) -> None:
        """Called before each epoch."""

    def on_epoch_end(self, model: Any) -> None:
        """Called after each epoch."""

    def on_train_end(self, model: Any) -> None:
        """Called after the last epoch."""


__all__ = ["CallbackAny2Vec"]
__getattr__ = refusing(__name__)
