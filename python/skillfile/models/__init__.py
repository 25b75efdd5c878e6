"""The data types."""

from .schemas import *  # noqa: F403
