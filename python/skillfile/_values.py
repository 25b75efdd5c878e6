"""Checks of arguments, and plain forms of values."""

import dataclasses
import datetime
import logging
import os
from collections import deque
from collections.abc import Iterable, Mapping, Set, ValuesView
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
    if isinstance(value, Set | ValuesView | deque | range):
        return list(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        return value.model_dump()
    return str(value)


def for_schema(value: Any) -> Any:
    """`plain`, but what has no text of its own, such as bytes or NaN, is no string. The core calls it."""
    form = plain(value)
    to_text: object = type(value).__str__
    has_no_text = isinstance(value, float | bytes | bytearray) or to_text is object.__str__
    return {type(value).__name__: form} if has_no_text and isinstance(form, str) else form


def wrong_type(argument: str, wanted: str, value: object) -> TypeError:
    given = f"the class {value.__name__} itself" if isinstance(value, type) else type(value).__name__
    return TypeError(f"{argument} must be {wanted}, not {given}")


def require(argument: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise wrong_type(argument, f"a {kind.__name__}", value)


def optional(argument: str, value: object, kind: type) -> None:
    if value is not None:
        require(argument, value, kind)


def require_path(argument: str, value: object) -> None:
    if not isinstance(value, str | os.PathLike):
        raise wrong_type(argument, "a path", value)


def require_callable(argument: str, value: object) -> None:
    if not callable(value):
        raise wrong_type(argument, "callable", value)


def listed(argument: str, items: Iterable[T] | None, kind: type = object) -> list[T]:
    """A lone string is refused, since it would pass for a list of its letters."""
    if items is not None and (isinstance(items, str | bytes) or not isinstance(items, Iterable)):
        raise wrong_type(argument, "a list", items)
    found = list(items or ())
    for item in found:
        require(f"each of {argument}", item, kind)
    return found


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")
