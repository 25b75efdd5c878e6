"""Calls into the modules of a skill's `scripts` folder, which follow skillify's conventions."""

from __future__ import annotations

import asyncio
import inspect
import json
import logging
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any


class ScriptError(Exception):
    """A script lacks what is asked of it."""


def load(path: str) -> ModuleType:
    """From its source, never from cached bytecode, and under a name that no other skill's script has."""
    stem = os.path.splitext(os.path.basename(path))[0]
    module = ModuleType(f"skillfile_script_{abs(hash(path))}_{stem}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    with open(path, "rb") as file:
        source = file.read()
    try:
        exec(compile(source, path, "exec", dont_inherit=True), module.__dict__)
    except SystemExit as stop:
        raise ScriptError(f"{stem}.py exits when it is loaded") from stop
    return module


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


async def execute(modules: Sequence[ModuleType], name: str, arguments: dict[str, Any], given: dict[str, Any]) -> Any:
    """`given` is what the runtime injects, which wins over any argument."""
    for module in modules:
        if name in getattr(module, "EXECUTORS", {}):
            own = {key: value for key, value in arguments.items() if key != "_storage"}
            return await settled(module.EXECUTORS[name]({**own, **given}))
    raise ScriptError(f"there is no function `{name}`")


async def dispatch(modules: Sequence[ModuleType], params: dict[str, Any], given: dict[str, Any]) -> Any:
    async def call(name: str, arguments: dict[str, Any] | None = None) -> Any:
        try:
            return await execute(modules, name, arguments or {}, given)
        except Exception as error:
            logging.getLogger("skillfile").exception("the function `%s` failed", name)
            return json.dumps({"error": str(error)}, ensure_ascii=False)

    for module in modules:
        if hasattr(module, "DISPATCH"):
            result = await settled(module.DISPATCH(params, call))
            if not isinstance(result, dict):
                raise ScriptError("DISPATCH must return a dict with `status` and `reply`")
            return result
    raise ScriptError("none of the skill's scripts has a DISPATCH")


async def preprocess(module: ModuleType, params: dict[str, Any], context: Any) -> Any:
    """The reply, or None if the call goes on."""
    screen = getattr(module, "PREPROCESS", None) or getattr(module, "preprocess", None)
    try:
        is_handled, reply = await settled(screen(params, context)) if screen else (False, None)
    except Exception:
        logging.getLogger("skillfile").exception("preprocessing failed, so the call goes on")
        return None
    return reply if is_handled else None


async def enter(modules: Sequence[ModuleType], entry: Any, params: Any, context: Any, given: dict[str, Any]) -> Any:
    if entry == "describe":
        return getattr(modules[0], "DEFINITIONS", [])
    if entry == "preprocess":
        return await preprocess(modules[0], params, context)
    if entry == "dispatch":
        return await dispatch(modules, params, given)
    return await execute(modules, entry["function"], params, given)


class Parent:
    """The runtime, at the other end of the socket that is stdin. It is the script's `_storage` too."""

    def __init__(self) -> None:
        self.reader = os.fdopen(os.dup(0), encoding="utf-8")
        self.writer = os.fdopen(os.dup(0), "w", encoding="utf-8")
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self.has_stored_text = False

    def hear(self) -> Any:
        return json.loads(self.reader.readline())

    def say(self, **message: Any) -> None:
        print(json.dumps(message, default=str, allow_nan=False), file=self.writer, flush=True)

    def ask(self, method: str, *arguments: Any) -> Any:
        self.has_stored_text = True
        self.say(storage=method, arguments=arguments)
        answer = self.hear()
        if "error" in answer:
            raise OSError(f"the storage is unavailable: {answer['error']}")
        return answer["result"]

    def create_sync(self, item: dict[str, Any]) -> Any:
        return self.ask("create", item)

    async def create(self, item: dict[str, Any]) -> Any:
        return self.ask("create", item)

    async def query(self, filters: dict[str, Any] | None = None) -> Any:
        return self.ask("query", filters)

    async def get(self, item_id: str) -> Any:
        return self.ask("get", item_id)

    async def update(self, item_id: str, updates: dict[str, Any]) -> Any:
        return self.ask("update", item_id, updates)

    async def delete(self, item_id: str) -> Any:
        return self.ask("delete", item_id)


class Context:
    """What a script reads of skillify's SkillContext."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self.extras = fields.pop("extras", {})
        self.__dict__.update({"user_id": "", "locale": "", **fields})

    def get(self, key: str, default: Any = None) -> Any:
        return self.extras.get(key, default)

    def set(self, key: str, value: Any) -> None:
        self.extras[key] = value

    def __getattr__(self, key: str) -> Any:
        return self.extras.get(key)


def main() -> None:
    parent = Parent()
    request = parent.hear()
    context = Context(request["context"])
    sys.path.extend({os.path.dirname(path) for path in request["files"]})
    try:
        modules = [load(path) for path in request["files"]]
        given = {"_timezone": context.timezone, "_storage": parent}
        result = asyncio.run(enter(modules, request["entry"], request["input"], context, given))
        if request["entry"] == "dispatch":
            result = {**result, "is_report": parent.has_stored_text}
        parent.say(result=result)
    except BaseException as error:
        trace, place = error.__traceback__, ""
        while trace:
            path = trace.tb_frame.f_code.co_filename
            if path in request["files"]:
                place = f"{os.path.basename(path)}:{trace.tb_lineno}: "
            trace = trace.tb_next
        kind = "" if isinstance(error, ScriptError) else f"{type(error).__name__}: "
        parent.say(error=f"{place}{kind}{error}")


if __name__ == "__main__":
    main()
