"""What the skills that the core runs have in common."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from types import SimpleNamespace
from typing import Any, Self

from .._jobs import Handlers, drive
from .._native import Definition, Seeded, SkillfileError, Store
from .._values import plain, require, require_callable, require_path
from ..core.context import SkillContext
from ..io._access import OwnStorage
from ..models.schemas import ContextRequirement, ResultStatus, SkillResult
from ..tools.builtin import CLOCK, get_tool_registry, runner
from .base import Skill

_STATUSES = {status.value: status for status in ResultStatus}


def _stem(path: str) -> str:
    return os.path.basename(path).removesuffix(".py")


class DefinedSkill(Skill):
    """A definition. Its scripts, in `scripts/` beside `source_file`, are loaded here at its first call."""

    def __init__(self, config: dict[str, Any] | Definition, source_file: str = "") -> None:
        require_path("source_file", source_file)
        if not isinstance(config, Definition):
            require("config", config, dict)
            source = os.fspath(source_file or config.get("_source_path", ""))
            folder = os.path.abspath(source if os.path.isdir(source) else os.path.dirname(source))
            config = Definition(self._keys(config), folder if source else None)
        self._definition, self._about = config, config.about()
        self._source: str = os.fspath(source_file) or self._about["path"]
        self._scripts: dict[str, Any] = {}
        self._bound: tuple[list[int], Definition] = ([], config)
        self._preprocess: Callable[..., Any] | None = None

    def _keys(self, config: dict[str, Any]) -> dict[str, Any]:
        return config

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a Markdown, YAML or JSON file. One that is not valid raises `ValueError`."""
        require_path("path", path)
        os.stat(path)
        return cls(Definition.from_file(os.path.abspath(path)), os.fspath(path))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name()!r} ({self._about['kind']})>"

    @property
    def source_file(self) -> str:
        """The file that it was read from."""
        return self._source

    def name(self) -> str:
        return str(self._about["name"])

    def description(self) -> str:
        return str(self._about["description"])

    def body(self) -> str:
        return str(self._about["body"])

    def triggers(self) -> list[str]:
        return list(self._about["triggers"])

    def context_requirements(self) -> list[ContextRequirement]:
        return [ContextRequirement(**need) for need in self._about["needs"]]

    def parameters_schema(self) -> dict[str, Any]:
        return self._with_groups().parameters()

    def output_schema(self) -> dict[str, Any]:
        return self._output_schema

    @cached_property
    def _output_schema(self) -> dict[str, Any]:
        return dict(self._definition.keys().get("output_schema") or {})

    def set_preprocess(self, fn: Callable[..., Any]) -> None:
        """`await fn(params, context)` gives `(handled, reply)`, and may so answer first. It replaces a script's."""
        require_callable("fn", fn)
        self._preprocess = fn

    async def preprocess(self, params: dict[str, Any], context: SkillContext) -> tuple[bool, str | None]:
        """Calls what `set_preprocess` was given. A subclass may override it instead."""
        reply = await runner.preprocess(SimpleNamespace(PREPROCESS=self._preprocess), params, context)
        return bool(reply), reply

    def _time_limit(self, default: float) -> float | None:
        return float(self._about["timeout"])

    def _has_own_schemas(self) -> bool:
        """Whether no subclass has put others in place of the definition's."""
        kind = type(self)
        return (
            kind.parameters_schema is DefinedSkill.parameters_schema
            and kind.output_schema is DefinedSkill.output_schema
        )

    def _module(self, path: str) -> Any:
        """The skill's own script, or else the registered group of its name."""
        if path in self._about["files"]:
            if path not in self._scripts:
                self._scripts[path] = runner.load(os.path.join(self._about["folder"], path))
            return self._scripts[path]
        if group := get_tool_registry()._groups.get(_stem(path)):
            return group
        raise SkillfileError(f"there is no `{path}` beside the definition of `{self.name()}`")

    def _with_groups(self) -> Definition:
        """The definition, told of the functions of registered groups and of the scripts that are loaded."""
        if not self._about["groups"]:
            return self._definition
        registered = get_tool_registry()._groups
        known = {
            path: self._module(path)
            for path in self._about["groups"]
            if (path in self._scripts if path in self._about["files"] else _stem(path) in registered)
        }
        if (identity := [id(module) for module in known.values()]) != self._bound[0]:
            # The modules are kept, so that no other can come to have the same id.
            self._known = known
            self._bound = identity, self._definition.with_modules({path: _outline(it) for path, it in known.items()})
        return self._bound[1]

    def _prepared(self) -> Definition:
        """For a call. A script that cannot be loaded is reported once the run needs it."""
        for path in self._about["groups"]:
            if path in self._about["files"]:
                with suppress(Exception):
                    self._module(path)
        return self._with_groups()

    async def _run(
        self,
        params: dict[str, Any],
        context: SkillContext,
        handlers: Handlers,
        store: Store | None = None,
        seeded: Seeded | None = None,
    ) -> SkillResult:
        if self._preprocess or type(self).preprocess is not DefinedSkill.preprocess:
            reply = await runner.preprocess(SimpleNamespace(PREPROCESS=self.preprocess), params, context)
            if reply:
                return SkillResult(ResultStatus.SUCCESS, reply)
        fields = {
            "user_id": context.user_id,
            "locale": context.locale,
            "timezone": context.timezone,
            "location": context.get("location"),
            "preferences": context.get("preferences"),
        }
        scripts = _ScriptCalls(self, params, context) if self._about["files"] or self._about["groups"] else None
        job = self._prepared().run(params, fields, store, seeded=seeded)
        reply = await drive(job, {**handlers, "code": scripts.enter} if scripts else handlers)
        result = SkillResult(_STATUSES[reply["status"]], reply["reply"], reply["data"], [], reply["metadata"])
        result.is_report = reply["is_report"]
        if scripts:
            scripts.complete(result)
        return result


def _outline(module: Any) -> str:
    """All that the core reads of a module, as the text of one."""
    definitions = json.loads(json.dumps(getattr(module, "DEFINITIONS", []), default=plain))
    return f"DEFINITIONS = {definitions!r}\n" + ("PREPROCESS = True\n" if hasattr(module, "PREPROCESS") else "")


class _ScriptCalls:
    """The calls into a skill's scripts in one run. They get and give Python's own objects, not copies."""

    def __init__(self, skill: DefinedSkill, params: dict[str, Any], context: SkillContext) -> None:
        self.skill, self.params, self.context = skill, params, context
        self.returned: dict[str, Any] = {}
        self.raised: BaseException | None = None

    async def enter(self, entry: Any, files: list[str], given: Any) -> Any:
        skill, context = self.skill, self.context
        if entry == "preprocess" and skill._preprocess:
            return None
        injected: dict[str, Any] = {"_timezone": context.timezone}
        if context.storage_factory and entry not in ("describe", "preprocess"):
            backend = context.storage_factory(skill.name())
            has_records = hasattr(backend, "query")
            injected["_storage"] = OwnStorage(backend, skill._definition, context.user_id) if has_records else backend
        if entry == "preprocess":
            given = self.params
        elif entry == "dispatch":
            # The core has typed the texts that stand for numbers.
            typed = {k: v for k, v in given.items() if isinstance(self.params.get(k), str) and not isinstance(v, str)}
            given = self.params | typed
        try:
            modules = [*map(skill._module, files), get_tool_registry()._groups[CLOCK]]
            result = await runner.enter(modules, entry, given, context, injected)
        except (Exception, SystemExit) as error:
            self.raised = error
            raise
        if entry != "dispatch":
            return result
        self.returned = result
        return {"status": result.get("status"), "reply": result.get("reply"), "is_report": "_storage" in injected}

    def complete(self, result: SkillResult) -> None:
        result.data = self.returned.get("data") or result.data
        result.metadata = self.returned.get("metadata") or result.metadata
        if self.raised and result.status is ResultStatus.FAILED:
            result.exception, result.metadata["error_type"] = self.raised, type(self.raised).__name__
