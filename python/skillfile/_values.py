"""Checks of arguments, and plain forms of values."""

import dataclasses
import datetime
import logging
from collections.abc import Iterable, Mapping, Set
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")
logger = logging.getLogger("skillfile")


def plain(value: Any) -> Any:
    """What stands for a value that JSON has no form for. The core calls it."""
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    return str(value)


def wrong_type(argument: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{argument} must be {wanted}, not {type(value).__name__}")


def require(argument: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise wrong_type(argument, f"a {kind.__name__}", value)


def listed(argument: str, items: Iterable[T] | None) -> list[T]:
    """A lone string is refused, since it would pass for a list of its letters."""
    if items is not None and (isinstance(items, str | bytes) or not isinstance(items, Iterable)):
        raise wrong_type(argument, "a list", items)
    return list(items or ())


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
