"""A Python function as a tool: its schema comes from its type hints, and its description from its docstring."""

import dataclasses
import datetime
import functools
import inspect
import re
import sys
from collections import abc
from collections.abc import AsyncIterator, Callable, Generator, Iterable
from contextlib import suppress
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NewType,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)
from uuid import UUID

from ._jobs import call_aside
from ._native import Definition, SkillfileError, builtin_rules
from ._values import listed, plain, wrong_type

Schema = dict[str, Any]
# A hint's schema, and what turns JSON that fits it into a value of that type.
Shape = tuple[Schema, Callable[[Any], Any]]

_SCALARS = {str: "string", bool: "boolean", int: "integer", float: "number", NoneType: "null"}
_FORMATS = {datetime.datetime: "date-time", datetime.date: "date", datetime.time: "time"}
_SECTION = re.compile(
    r"^(Args|Arguments|Parameters|Params|Returns|Raises|Yields):?\n|^:(param|returns?|raises)\b", re.M
)
_SCHEMA_RULE = [place for place, (name, _, _) in enumerate(builtin_rules()) if name == "full_params_schema"]


def _same(value: Any) -> Any:
    return value


def _checker(schema: Schema) -> Callable[[Any], list[str]]:
    """It gives what is wrong with a value."""
    definition = functools.cache(lambda: Definition({"name": "function", "type": "native", "parameters": schema}))
    return lambda value: [text for _, is_error, text, _ in definition().check(_SCHEMA_RULE, value, None) if is_error]


def _choice(choices: list[Any]) -> Shape:
    values = [plain(it) if isinstance(it, Enum) else it for it in choices]
    kinds = {_SCALARS.get(type(value)) for value in values}
    schema = ({"type": kinds.pop()} if len(kinds) == 1 and None not in kinds else {}) | {"enum": values}
    return schema, lambda value: choices[values.index(value)] if value in values else value


def _union(options: list[Shape]) -> Shape:
    checked = [(_checker({"type": "object", "properties": {"it": schema}}), it) for schema, it in options]

    def build(value: Any) -> Any:
        *earlier, last = [it for faults, it in checked if not faults({"it": value})] or [_same]
        for option in earlier:
            # Not every text is a date or a number.
            with suppress(ValueError, ArithmeticError):
                return option(value)
        return last(value)

    return {"anyOf": [schema for schema, _ in options]}, build


def _object(shapes: dict[str, Shape], required: list[str], make: Callable[..., Any]) -> Shape:
    properties = {name: schema for name, (schema, _) in shapes.items()}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return schema, lambda given: make(**{k: shapes[k][1](v) if k in shapes else v for k, v in given.items()})


def _shape(hint: Any, within: tuple[Any, ...] = ()) -> Shape:
    origin, inner = get_origin(hint) or hint, get_args(hint)
    if hint in within and isinstance(origin, type):
        return {"type": "object"}, lambda value: _shape(hint)[1](value)
    if origin in (Annotated, Required, NotRequired):
        schema, build = _shape(inner[0], within)
        notes = " ".join(note for note in inner[1:] if isinstance(note, str))
        return schema | ({"description": notes} if notes else {}), build
    if isinstance(hint, NewType):
        return _shape(hint.__supertype__, within)
    if type(hint).__name__ == "TypeAliasType":
        return ({}, _same) if hint in within else _shape(hint.__value__, (*within, hint))
    if origin is Literal:
        return _choice(list(inner))
    if origin in (Union, UnionType):
        return _union([_shape(option, within) for option in inner])
    if origin in (Any, object) or not isinstance(origin, type):
        return {}, _same
    if origin in _SCALARS:
        # Models write 3 as 3.0, and the other way round.
        return {"type": _SCALARS[origin]}, origin if origin in (int, float) else _same
    if issubclass(origin, Enum):
        return _choice(list(origin))
    if origin in _FORMATS:
        return {"type": "string", "format": _FORMATS[origin]}, hint.fromisoformat
    if issubclass(origin, PurePath | UUID | Decimal):
        return {"type": "string"}, origin
    if hasattr(origin, "model_json_schema"):
        return _inlined(hint.model_json_schema()), hint.model_validate
    if is_typeddict(origin) or dataclasses.is_dataclass(origin) or hasattr(origin, "_field_defaults"):
        hints = get_type_hints(origin, include_extras=True)
        if is_typeddict(origin):
            # `__required_keys__` overlooks the marks in hints that are strings.
            marks = {name: get_origin(it) for name, it in hints.items() if get_origin(it) in (Required, NotRequired)}
            required = [k for k in hints if (marks[k] is Required if k in marks else k in hint.__required_keys__)]
        else:
            fields = inspect.signature(origin).parameters
            hints = {name: hints.get(name, Any) for name in fields}
            required = [name for name, it in fields.items() if it.default is it.empty]
        return _object({name: _shape(it, (*within, hint)) for name, it in hints.items()}, required, origin)
    if issubclass(origin, abc.Mapping):
        schema, build = _shape(inner[-1] if inner else Any, within)
        values = {"additionalProperties": schema} if schema else {}
        key = _shape(inner[0] if len(inner) == 2 else Any, within)[1]
        return {"type": "object"} | values, lambda given: {key(k): build(item) for k, item in given.items()}
    if origin is tuple and inner and inner[-1] is not ...:
        shapes = [_shape(it, within) for it in inner]
        schema = {
            "type": "array",
            "prefixItems": [it for it, _ in shapes],
            "minItems": len(inner),
            "maxItems": len(inner),
        }
        return schema, lambda given: tuple(it(item) for (_, it), item in zip(shapes, given, strict=True))
    if issubclass(origin, Iterable) and not issubclass(origin, bytes):
        schema, build = _shape(inner[0] if inner else Any, within)
        collect = origin if origin in (set, frozenset, tuple) else list
        return {"type": "array", "items": schema}, lambda given: collect(map(build, given))
    raise TypeError(f"JSON has no form for {origin.__name__}")


def _inlined(schema: Schema) -> Schema:
    """Without `$ref`, which points from the root and so would break once the schema is nested."""

    def inline(node: Any, within: tuple[str, ...]) -> Any:
        if isinstance(node, list):
            return [inline(item, within) for item in node]
        if not isinstance(node, dict):
            return node
        if name := node.get("$ref", "").rpartition("/")[2]:
            return {"type": "object"} if name in within else inline(schema["$defs"][name], (*within, name))
        return {key: inline(item, within) for key, item in node.items() if key != "$defs"}

    return dict(inline(schema, ()))


def _documented(details: str, name: str) -> str:
    """What a docstring in the style of Google, Sphinx or NumPy says of a parameter."""
    heading = rf"{name}(?: \(.*?\))?:|:param (?:.+ )?{name}:|{name}(?: :.*)?$"
    found = re.search(rf"^( *)(?:{heading})(.*(?:\n\1 +\S.*)*)", details, re.M)
    return " ".join(found[2].split()) if found else ""


def _resolved(hint: Any, function: Any) -> Any:
    """Each hint by itself, so that one which names a type that is only imported for checkers spoils no other."""
    module = sys.modules.get(getattr(function, "__module__", ""))
    names = getattr(inspect.unwrap(function), "__globals__", vars(module) if module else {})
    try:
        return get_type_hints(type("", (), {"__annotations__": {"it": hint}}), names, {}, include_extras=True)["it"]
    except NameError:
        return Any


async def _collected(items: AsyncIterator[Any]) -> list[Any]:
    return [item async for item in items]


class Function:
    """A function with what a model or a linter is told of it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        own = function.func if isinstance(function, functools.partial) else function
        self.function, self.name = function, getattr(own, "__name__", type(own).__name__)
        if not self.name.isidentifier():
            raise ValueError(f"{function!r} has no name that a tool can have; define it with `def`")
        text = inspect.getdoc(own) or ""
        cut = found.start() if (found := _SECTION.search(text)) else len(text)
        self.description = text[:cut].strip() or self.name
        # What a partial has bound is not the model's to change.
        bound = function.keywords if isinstance(function, functools.partial) else {}
        parameters = [it for it in inspect.signature(function).parameters.values() if it.name not in bound]
        named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
        self._positional = [it for it in named if it.kind is it.POSITIONAL_ONLY]
        shapes = {it.name: self._parameter(it, own, text[cut:]) for it in named}
        self.parameters, self._build = _object(shapes, [it.name for it in named if it.default is it.empty], dict)
        if not bound and any(it.kind is it.VAR_KEYWORD for it in parameters):
            del self.parameters["additionalProperties"]
        self._faults = _checker(self.parameters)

    def _parameter(self, parameter: inspect.Parameter, own: Any, details: str) -> Shape:
        try:
            schema, build = _shape(
                Any if parameter.annotation is parameter.empty else _resolved(parameter.annotation, own)
            )
        except TypeError as error:
            raise TypeError(f"the parameter `{parameter.name}` of {self.name}(): {error}") from None
        if (
            parameter.default is None
            and len(options := schema.get("anyOf", ())) == 2
            and options[1] == {"type": "null"}
        ):
            schema = options[0] | {key: it for key, it in schema.items() if key != "anyOf"}
        if description := _documented(details, parameter.name):
            schema = schema | {"description": description}
        if isinstance(parameter.default, str | int | float | Enum):
            schema = schema | {"default": parameter.default}
        return schema, build

    def about(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "parameters": self.parameters}

    def check(self, arguments: dict[str, Any]) -> None:
        """For a caller that has not held the arguments to the schema."""
        if faults := self._faults(arguments):
            raise SkillfileError(faults[0])

    def call(self, arguments: dict[str, Any]) -> Any:
        """The result, or an awaitable of it."""
        named = self._build(arguments)
        result = self.function(*[named.pop(it.name, it.default) for it in self._positional], **named)
        # The body of a generator has not run yet.
        if inspect.isasyncgen(result):
            return _collected(result)
        return list(result) if isinstance(result, Generator | map | filter | zip) else result

    async def call_without_blocking(self, arguments: dict[str, Any]) -> Any:
        if inspect.iscoroutinefunction(self.function):
            return await self.call(arguments)
        return await call_aside(lambda: self.call(arguments))


def by_name(argument: str, functions: Iterable[Callable[..., Any]]) -> dict[str, Function]:
    found: dict[str, Function] = {}
    for index, given in enumerate(listed(argument, functions)):
        if not callable(given):
            raise wrong_type(f"{argument}[{index}]", "a function", given)
        function = Function(given)
        if found.setdefault(function.name, function) is not function:
            raise ValueError(f"{argument} has two functions called `{function.name}`")
    return found
