"""Validation before a skill runs and after. The nine built-in rules are the core's."""

from __future__ import annotations

import asyncio
import json
from abc import ABC, abstractmethod
from functools import lru_cache
from typing import Any, ClassVar

from .._jobs import raise_if_cancelled, settled
from .._native import Definition, builtin_rules
from .._values import describe, logger, plain, require
from ..models.schemas import Severity, SkillResult, ValidationResult
from ..skills.base import Skill
from ..skills.defined import DefinedSkill
from .context import SkillContext

__all__ = [
    "DispatchParamsRule",
    "FullParamsSchemaRule",
    "Harness",
    "NoBrokenEncodingRule",
    "NoDangerousContentRule",
    "NoMarkdownFormatRule",
    "ReplyNotEmptyRule",
    "RequiredParamsRule",
    "ResponseLengthRule",
    "ResultSchemaRule",
    "Severity",
    "ValidationResult",
    "ValidationRule",
]

_BEFORE, _AFTER = "pre_execute", "post_execute"
_BUILTIN = builtin_rules()
_PLACES = {name: place for place, (name, _, _) in enumerate(_BUILTIN)}


class ValidationRule(ABC):
    """A rule of your own. Give it a `name`, and override `validate` or `async_validate`."""

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} ({self.phase})>"

    @property
    @abstractmethod
    def name(self) -> str:
        """As issues name it."""

    @property
    def phase(self) -> str:
        """`pre_execute` or `post_execute`."""
        return _AFTER

    @property
    def severity(self) -> str:
        """That of the issue which stands for the rule if it raises."""
        return Severity.ERROR

    def validate(
        self, skill: Skill, params: dict[str, Any], result: SkillResult | None, context: SkillContext | None
    ) -> ValidationResult:
        """`result` is None before the skill has run."""
        return ValidationResult()

    async def async_validate(
        self, skill: Skill, params: dict[str, Any], result: SkillResult | None, context: SkillContext | None
    ) -> ValidationResult:
        """What the harness calls."""
        verdict: ValidationResult = await settled(self.validate(skill, params, result, context))
        return verdict


@lru_cache(maxsize=1024)
def _with_schemas(schemas: str) -> Definition:
    parameters, output = json.loads(schemas)
    return Definition({"name": "skill", "type": "native", "parameters": parameters, "output_schema": output})


def _check(
    places: list[int],
    skill: Skill | None,
    params: dict[str, Any],
    result: SkillResult | None,
    verdict: ValidationResult,
) -> None:
    """Applies built-in rules of one phase."""
    is_before = _BUILTIN[places[0]][1]
    # The skill is asked only for what these rules read, so a rule can be tried with a stand-in for it.
    output = skill.output_schema() if skill and _PLACES["result_schema"] in places else None
    if isinstance(skill, DefinedSkill) and skill._has_own_schemas():
        definition = skill._prepared()
    else:
        schemas = [skill.parameters_schema() if skill and is_before else None, output]
        definition = _with_schemas(json.dumps(schemas, default=plain))
    if is_before:
        issues = definition.check(places, params, None)
    elif result is None:
        issues = definition.check(places, None, {})
    else:
        data = result.data if output else None
        issues = definition.check(places, None, {"reply": result.reply, "is_report": result.is_report, "data": data})
    for name, is_error, message, path in issues:
        verdict.add_issue(name, Severity.ERROR if is_error else Severity.WARNING, message, path)


class _Builtin(ValidationRule):
    _name: ClassVar[str]

    def __init_subclass__(cls) -> None:
        # skillify's rules read these, and a stricter rule must not be ignored in silence.
        for setting in ("DANGEROUS_PATTERNS", "MAX_LENGTH"):
            if setting in vars(cls) and cls.validate is _Builtin.validate:
                raise TypeError(f"a built-in rule does not read {setting}; give {cls.__name__} its own `validate`")

    @property
    def name(self) -> str:
        return self._name

    @property
    def phase(self) -> str:
        return _BEFORE if _BUILTIN[_PLACES[self._name]][1] else _AFTER

    @property
    def severity(self) -> str:
        return Severity.ERROR if _BUILTIN[_PLACES[self._name]][2] else Severity.WARNING

    def validate(
        self, skill: Skill, params: dict[str, Any], result: SkillResult | None, context: SkillContext | None
    ) -> ValidationResult:
        verdict = ValidationResult()
        _check([_PLACES[self._name]], skill, params, result, verdict)
        return verdict


class RequiredParamsRule(_Builtin):
    """No required parameter is absent, None or empty."""

    _name = "required_params"


class FullParamsSchemaRule(_Builtin):
    """The parameters fit the skill's JSON Schema."""

    _name = "full_params_schema"


class DispatchParamsRule(_Builtin):
    """A Dispatch skill has the action, and gets its required arguments."""

    _name = "dispatch_params"


class ReplyNotEmptyRule(_Builtin):
    """The reply is not blank."""

    _name = "reply_not_empty"


class NoDangerousContentRule(_Builtin):
    """The reply holds no command such as `rm -rf` or `DROP TABLE`."""

    _name = "no_dangerous_content"


class ResponseLengthRule(_Builtin):
    """Warns of a reply of over 2,000 characters."""

    _name = "response_length"


class NoMarkdownFormatRule(_Builtin):
    """Warns of Markdown, which cannot be read aloud."""

    _name = "no_markdown_format"


class NoBrokenEncodingRule(_Builtin):
    """Warns of U+FFFD."""

    _name = "no_broken_encoding"


class ResultSchemaRule(_Builtin):
    """Warns of `data` that does not fit the skill's `output_schema()`."""

    _name = "result_schema"


class Harness:
    """Runs all rules of a phase, in the order in which they were added."""

    def __init__(self) -> None:
        # A list stands for built-in rules, which the core applies in one call.
        self._rules: dict[str, list[ValidationRule | list[int]]] = {_BEFORE: [], _AFTER: []}

    def __repr__(self) -> str:
        rules = self._rules[_BEFORE] + self._rules[_AFTER]
        return f"<Harness with {sum(len(it) if isinstance(it, list) else 1 for it in rules)} rules>"

    def add_rule(self, rule: ValidationRule) -> None:
        """From now on it checks every call."""
        require("rule", rule, ValidationRule)
        if rule.phase not in self._rules:
            raise ValueError(f"the phase of the rule `{rule.name}` must be {_BEFORE} or {_AFTER}, not {rule.phase!r}")
        self._rules[rule.phase].append(rule)

    def add_default_rules(self) -> None:
        """Add the nine built-in rules."""
        for phase, rules in self._rules.items():
            rules.append([place for place, (_, is_before, _) in enumerate(_BUILTIN) if is_before == (phase == _BEFORE)])

    async def pre_validate(
        self, skill: Skill, params: dict[str, Any], context: SkillContext | None
    ) -> ValidationResult:
        """The verdict on a call that has not run."""
        return await self._apply(_BEFORE, ValidationResult(), skill, params, None, context)

    async def post_validate(
        self, skill: Skill, params: dict[str, Any], result: SkillResult, context: SkillContext
    ) -> ValidationResult:
        """The verdict on a result, the skill's own `validate_result` included."""
        verdict = ValidationResult()
        try:
            if not skill.validate_result(result, context):
                verdict.add_issue("skill_self_check", Severity.ERROR, "the skill rejects its own result")
        except Exception as error:
            _crashed(verdict, "skill_self_check", Severity.ERROR, error)
        return await self._apply(_AFTER, verdict, skill, params, result, context)

    async def _apply(
        self,
        phase: str,
        verdict: ValidationResult,
        skill: Skill,
        params: dict[str, Any],
        result: SkillResult | None,
        context: SkillContext | None,
    ) -> ValidationResult:
        for rule in self._rules[phase]:
            try:
                if isinstance(rule, list):
                    _check(rule, skill, params, result, verdict)
                else:
                    found = await rule.async_validate(skill, params, result, context)
                    require("its result", found, ValidationResult)
                    merge(verdict, found)
            except (Exception, asyncio.CancelledError) as error:
                raise_if_cancelled(error)
                name, severity = (phase, Severity.ERROR) if isinstance(rule, list) else (rule.name, rule.severity)
                _crashed(verdict, name, severity, error)
        return verdict


def merge(verdict: ValidationResult, other: ValidationResult) -> None:
    for issue in other.issues:
        verdict.add_issue(issue.rule_name, issue.severity, issue.message, issue.field_path)
    verdict.passed, verdict.score = verdict.passed and other.passed, min(verdict.score, other.score)


def _crashed(verdict: ValidationResult, name: str, severity: str, error: BaseException) -> None:
    logger.exception("the rule `%s` failed", name)
    weight = Severity.WARNING if severity == Severity.WARNING else Severity.ERROR
    verdict.add_issue(name, weight, f"the rule failed: {describe(error)}")
