"""A catalogue of skills that needs no home, and writes nothing unless its storage does."""

import gc
import os
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from time import perf_counter
from typing import Any, Literal

from ._client import ask
from ._discovery import skills_in
from ._jobs import drive
from ._native import Catalogue, Definition
from ._values import listed, logger, optional, require, require_callable, require_path, wrong_type
from .core import executor
from .core.context import SkillContext
from .core.harness import Harness
from .io.storage import StorageFactory, get_default_factory, storage_from
from .models.schemas import (
    ContextRequirement,
    ExecuteResult,
    HandleResult,
    HandleSource,
    MatchConfidence,
    MatchResult,
    ResultStatus,
    SkillDef,
    SkillResult,
    SkillType,
)
from .skills import ConfigDrivenSkill, Skill, SubagentSkill
from .skills.defined import DefinedSkill

__all__ = ["Diagnostic", "SkillManager"]

# Looking a member up on its enum would be a tenth of a match.
_EXACT, _HIGH, _NONE, _SKILL = MatchConfidence.EXACT, MatchConfidence.HIGH, MatchConfidence.NONE, SkillType.SKILL
_EXACT_SCORE = 10


@dataclass(frozen=True)
class Diagnostic:
    """Something that is wrong with a file. With an error, its skill is left out. Line 0 is the whole file."""

    path: str
    line: int
    severity: str
    message: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.message}"


class SkillManager:
    """Loads skills, matches requests to them, and runs them inside the harness.

    Args:
        skill_dirs: Folders of definitions, read at any depth. A later skill replaces an earlier one of its name.
        python_packages: Packages whose modules hold subclasses of `Skill`.
        storage_factory: Gives each CRUD skill its storage. The default is that of `io.storage.set_default_factory`.
    """

    def __init__(
        self,
        skill_dirs: Iterable[str | os.PathLike[str]] | None = None,
        python_packages: Iterable[str] | None = None,
        enable_harness: bool = True,
        storage_factory: StorageFactory | None = None,
    ) -> None:
        folders, packages = listed("skill_dirs", skill_dirs), listed("python_packages", python_packages, str)
        for folder in folders:
            require_path("each of skill_dirs", folder)
        if storage_factory is not None:
            require_callable("storage_factory", storage_factory)
        self._catalogue = Catalogue([os.path.abspath(folder) for folder in folders])
        self._storage_factory = storage_factory or get_default_factory()
        # The catalogue has the order. A definition's objects are made when they are first wanted.
        self._skills: dict[str, Skill] = {}
        self._about: dict[str, SkillDef] = {}
        self._listing: list[SkillDef] | None = None
        self._tools: list[dict[str, Any]] | None = None
        self._harness = Harness() if enable_harness else None
        if self._harness:
            self._harness.add_default_rules()
        self.diagnostics = [Diagnostic(*fields) for fields in self._catalogue.diagnostics()]
        """What is wrong with the files. Each is logged too."""
        for diagnostic in self.diagnostics:
            logger.warning("%s", diagnostic)
        for name in self._catalogue.names(only_crud=True):
            self.get_skill(name)
        for package in packages:
            for skill in skills_in(package):
                try:
                    self.register_skill(skill)
                except Exception:
                    logger.exception("the skill `%s` cannot be registered", type(skill).__qualname__)

    def __repr__(self) -> str:
        names = self._catalogue.names()
        shown = f": {', '.join(names[:5])}{', …' if names[5:] else ''}" if names else ""
        return f"<SkillManager with {len(names)} skill{'' if len(names) == 1 else 's'}{shown}>"

    @property
    def harness(self) -> Harness | None:
        """None if it is off."""
        return self._harness

    def get_skill(self, name: str) -> Skill | None:
        """The skill, if there is one of this name."""
        require("name", name, str)
        if (skill := self._skills.get(name)) is not None:
            return skill
        if (definition := self._catalogue.get(name)) is None:
            return None
        about = definition.about()
        if about["kind"] == "subagent":
            skill = SubagentSkill(definition)
            skill._manager = weakref.ref(self)
        else:
            storage = storage_from(self._storage_factory, about["prefix"]) if about["kind"] == "crud" else None
            skill = ConfigDrivenSkill(definition, storage=storage)
        return self._skills.setdefault(name, skill)

    def register_skill(self, skill: Skill) -> None:
        """Add a skill. It takes the place of one of its name, which is unloaded."""
        require("skill", skill, Skill)
        about = _describe(skill)
        require("the skill's name", about.name, str)
        if isinstance(skill, DefinedSkill) and type(skill) in (ConfigDrivenSkill, SubagentSkill):
            definition = skill._with_groups()
        else:
            keys = {"name": about.name, "description": about.description, "parameters": about.parameters}
            definition = Definition({**keys, "type": "native", "triggers": skill.triggers(), "mutates": True})
        if isinstance(skill, SubagentSkill):
            skill._manager = weakref.ref(self)
        replaced = self._skills.get(about.name)
        if replaced is not None:
            replaced.on_unload()
        self._catalogue.add(definition)
        self._skills[about.name], self._about[about.name] = skill, about
        self._listing = self._tools = None
        skill.on_load()

    def unregister_skill(self, name: str) -> None:
        """Remove a skill, if there is one of this name."""
        require("name", name, str)
        self._catalogue.remove(name)
        self._about.pop(name, None)
        self._listing = self._tools = None
        if (skill := self._skills.pop(name, None)) is not None:
            skill.on_unload()

    def _described(self, name: str) -> SkillDef:
        if (about := self._about.get(name)) is None:
            if (skill := self.get_skill(name)) is None:
                raise KeyError(name)
            about = self._about[name] = _describe(skill)
        return about

    def _listed(self) -> list[SkillDef]:
        if self._listing is None:
            self._listing = [self._described(name) for name in self._catalogue.names()]
        return self._listing

    def list_skills(self) -> list[SkillDef]:
        """In the order in which they were loaded. No script is run for it."""
        return self._listed().copy()

    def to_tool_definitions(
        self, format: Literal["openai", "anthropic", "gemini", "mcp"] | None = None
    ) -> list[dict[str, Any]]:
        """Each skill as a tool: as that vendor takes it, or without `format` as `SkillDef.to_tool_definition`."""
        optional("format", format, str)
        if self._tools is None:
            self._tools = [about.to_tool_definition() for about in self._listed()]
        tools = _copies(self._tools)
        return tools if format is None else Catalogue.declare([tool["function"] for tool in tools], format)

    def get_all_context_requirements(self) -> list[ContextRequirement]:
        """For each key, the first skill's requirement."""
        first: dict[str, ContextRequirement] = {}
        for about in self._listed():
            for need in about.context_requirements:
                first.setdefault(need.key, need)
        return list(first.values())

    def fast_match(self, user_input: str) -> MatchResult:
        """The skill with the longest trigger in the text. Its name adds ten, and a tie goes to the first."""
        start = perf_counter()
        try:
            hit = self._catalogue.keyword(user_input)
        except TypeError:
            raise wrong_type("user_input", "a str", user_input) from None
        if hit is None:
            return MatchResult("", _NONE, {}, (perf_counter() - start) * 1000)
        name, score = hit
        kind = (self._about.get(name) or self._described(name)).skill_type
        params, confidence = {"text": user_input} if kind == _SKILL else {}, _EXACT if score >= _EXACT_SCORE else _HIGH
        return MatchResult(name, confidence, params, (perf_counter() - start) * 1000, "pattern", kind)

    async def execute(
        self, skill_name: str, params: dict[str, Any] | None = None, context: SkillContext | None = None
    ) -> ExecuteResult:
        """Validate the call, run the skill within its time limit, and validate its result.

        What goes wrong in the skill gives a failed result. An exception is logged, and kept as its `exception`.
        """
        params, context = {} if params is None else params, SkillContext() if context is None else context
        require("skill_name", skill_name, str)
        require("params", params, dict)
        require("context", context, SkillContext)
        if (skill := self.get_skill(skill_name)) is None:
            return ExecuteResult(skill_name, SkillResult(ResultStatus.FAILED, f"there is no skill `{skill_name}`"))
        return await executor.execute(skill_name, skill, params, context, self._harness)

    async def execute_match(self, match: MatchResult, context: SkillContext | None = None) -> ExecuteResult:
        """`execute` with the match's skill and parameters."""
        require("match", match, MatchResult)
        executed = await self.execute(match.skill_name, match.params, context)
        executed.match = match
        return executed

    async def handle(self, user_input: str, context: SkillContext | None = None) -> HandleResult:
        """Find the skill by its triggers and examples, or else by asking the context's `llm_client`.

        It is run if the request gives all its inputs. A subagent and a skill in Python are left to the caller.
        """
        context = SkillContext() if context is None else context
        require("context", context, SkillContext)
        match, source = self.fast_match(user_input), HandleSource.FAST
        route = None
        if not match.skill_name:
            start = perf_counter()
            route = await self._route(user_input, context if context.llm_client else None)
            name, _, _, by_model = route
            if name is None or self.get_skill(name) is None:
                return HandleResult()
            kind, method = self._described(name).skill_type, "llm_intent" if by_model else "example"
            params = {"text": user_input} if kind == _SKILL else {}
            match = MatchResult(name, _HIGH, params, (perf_counter() - start) * 1000, method, kind)
            source = HandleSource.LLM_INTENT if by_model else source
        may_run = match.skill_type == _SKILL
        if may_run and self._about[match.skill_name].is_dispatch:
            name, inputs, may_run, _ = route or await self._route(user_input, None)
            if may_run := may_run and name == match.skill_name:
                match.params = inputs
        if may_run:
            return HandleResult(source, match, await self.execute_match(match, context))
        if source is HandleSource.FAST:
            source = HandleSource.SUBAGENT if match.skill_type == SkillType.SUBAGENT else HandleSource.LLM
        return HandleResult(source, match)

    async def _route(self, text: str, asking: SkillContext | None) -> Any:
        handlers = {"choose": lambda prompt: ask(asking, prompt, max_tokens=50, temperature=0.0)} if asking else {}
        return await drive(self._catalogue.route(text, asking is not None), handlers)


def _describe(skill: Skill) -> SkillDef:
    return SkillDef(
        skill.name(),
        skill.description(),
        skill.parameters_schema(),
        skill.skill_type(),
        getattr(skill, "source_file", "python"),
        skill._about["version"] if isinstance(skill, DefinedSkill) else "1.0",
        skill.body(),
        skill.is_dispatch(),
        skill.context_requirements(),
    )


def _copies(tools: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Callers rename tools and drop keys, so only `parameters` is shared."""
    # None of them can be garbage yet, and looking for it among thousands takes longer than making them.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        copies = list(map(dict.copy, tools))
        for tool in copies:
            tool["function"] = tool["function"].copy()
        return copies
    finally:
        if was_collecting:
            gc.enable()
