"""Tool groups that are registered from code. A skill's own scripts are never among them."""

import json
import os
from collections.abc import Callable
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

from .._native import RUNNER, clock
from .._values import logger, require

__all__ = ["ToolRegistry", "get_tool_registry", "load_tools_from_dir"]

# What calls into scripts, here as in the command's child processes.
runner = ModuleType("skillfile.runner")
exec(compile(RUNNER, "<skillfile runner>", "exec"), vars(runner))

CLOCK = "get_current_time"


async def current_time(arguments: dict[str, Any]) -> str:
    return json.dumps(clock(arguments.get("_timezone") or ""))


class ToolRegistry:
    """Groups by name. A skill gets one by listing it in `tools`, unless it has a script of that name."""

    def __init__(self) -> None:
        self._groups: dict[str, SimpleNamespace] = {}
        about = {"description": "The user's date and time.", "parameters": {"type": "object", "properties": {}}}
        self.register(CLOCK, [{"type": "function", "function": {"name": CLOCK, **about}}], {CLOCK: current_time})

    def __repr__(self) -> str:
        return f"<ToolRegistry with {', '.join(self._groups)}>"

    def register(
        self,
        group_name: str,
        definitions: list[dict[str, Any]],
        executors: dict[str, Callable[..., Any]],
        dispatch: Callable[..., Any] | None = None,
    ) -> None:
        """The arguments are what a script exports as DEFINITIONS, EXECUTORS and DISPATCH."""
        require("group_name", group_name, str)
        require("definitions", definitions, list)
        require("executors", executors, dict)
        optional = {"DISPATCH": dispatch} if dispatch else {}
        self._groups[group_name] = SimpleNamespace(DEFINITIONS=definitions, EXECUTORS=executors, **optional)

    def _listed(self, names: list[str]) -> list[SimpleNamespace]:
        return [self._groups[name] for name in names if name in self._groups]

    def get_definitions(self, tool_names: list[str]) -> list[dict[str, Any]]:
        """The functions of these groups, in OpenAI's shape."""
        return [definition for group in self._listed(tool_names) for definition in group.DEFINITIONS]

    async def execute(
        self, function_name: str, arguments: dict[str, Any], *, inject: dict[str, Any] | None = None
    ) -> Any:
        """The function's result, or `{"error": …}` as JSON. `inject` wins over `arguments`."""
        try:
            return await runner.execute(list(reversed(self._groups.values())), function_name, arguments, inject or {})
        except Exception as error:
            logger.exception("the function `%s` failed", function_name)
            return json.dumps({"error": str(error)}, ensure_ascii=False)

    def get_dispatch(self, tool_names: list[str]) -> Callable[..., Any] | None:
        """That of the first of these groups that has one."""
        return next((group.DISPATCH for group in self._listed(tool_names) if hasattr(group, "DISPATCH")), None)

    def get_action_schema(self, tool_names: list[str], action: str) -> dict[str, Any] | None:
        """The parameters of the first function whose name ends in `_` and the action."""
        functions = (definition.get("function", {}) for definition in self.get_definitions(tool_names))
        return next((it.get("parameters", {}) for it in functions if it.get("name", "").endswith(f"_{action}")), None)


_registry = ToolRegistry()


def get_tool_registry() -> ToolRegistry:
    """The one that skills look in."""
    return _registry


def load_tools_from_dir(
    scripts_dir: str | os.PathLike[str], registry: ToolRegistry | None = None
) -> tuple[int, dict[str, Callable[..., Any]]]:
    """Run each script whose name does not start with `_`, and register it as a group. One that fails is logged.

    It gives the number of groups, and the PREPROCESS of each that has one.
    """
    count, screens = 0, {}
    for path in sorted(Path(scripts_dir).glob("[!_]*.py")):
        try:
            script = runner.load(str(path))
            dispatch = getattr(script, "DISPATCH", None)
            (registry or _registry).register(path.stem, script.DEFINITIONS, script.EXECUTORS, dispatch)
        except Exception:
            logger.exception("%s is no tool group", path)
            continue
        count += 1
        if screen := getattr(script, "PREPROCESS", None):
            screens[path.stem] = screen
    return count, screens
