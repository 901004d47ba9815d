"""All that decides how GloVe is trained."""

from dataclasses import dataclass

from wordkiln.data.counts.contexts import Context
from wordkiln.engine.plan import Config


@dataclass(frozen=True, kw_only=True)
class GloVeConfig(Config):
    """`GloVe` explains these options."""

    context: Context
    optimizer: str
    x_max: float
    exponent: float
    memory_mb: float | None
