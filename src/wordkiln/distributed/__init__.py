"""Training across machines on Ray, with the same result as on one."""

from wordkiln.distributed.driver import train

__all__ = ["train"]
