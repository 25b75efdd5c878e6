"""What skills, matches and validation give."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, StrEnum
from typing import TYPE_CHECKING, Any

__all__ = [
    "ContextRequirement",
    "ExecuteResult",
    "FunctionCall",
    "HandleResult",
    "HandleSource",
    "MatchConfidence",
    "MatchResult",
    "ResultStatus",
    "Severity",
    "SkillDef",
    "SkillResult",
    "SkillType",
    "ValidationIssue",
    "ValidationResult",
]


class SkillType(StrEnum):
    """`SKILL` is a Rule, CRUD, Dispatch or knowledge definition, and `PYTHON` a subclass of `Skill`."""

    SKILL = "skill"
    SUBAGENT = "subagent"
    PYTHON = "python"


class Severity(StrEnum):
    """An error fails the call, and a warning does not."""

    ERROR = "error"
    WARNING = "warning"


class HandleSource(StrEnum):
    """How `handle` dealt with a request. `LLM` is a keyword hit whose inputs your model has to supply."""

    FAST = "fast"
    LLM = "llm"
    SUBAGENT = "subagent"
    LLM_INTENT = "llm_intent"
    NONE = "none"


class ResultStatus(Enum):
    """With `NEED_CLARIFY`, the reply is a question."""

    SUCCESS = "success"
    FAILED = "failed"
    NEED_CLARIFY = "need_clarify"


class MatchConfidence(Enum):
    """`EXACT` is for the skill's name or a trigger of ten characters, and `HIGH` for any other hit."""

    EXACT = "exact"
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"
    NONE = "none"


@dataclass(frozen=True)
class FunctionCall:
    """A call that a skill asks its caller to make."""

    name: str
    arguments: dict[str, Any] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class ContextRequirement:
    """A key that a skill reads from its context. It is reported, and never enforced."""

    key: str
    description: str = ""
    required: bool = False


@dataclass
class SkillResult:
    """A skill's answer."""

    status: ResultStatus
    reply: str
    data: dict[str, Any] = field(default_factory=dict)
    function_calls: list[FunctionCall] = field(default_factory=list)
    metadata: dict[str, Any] = field(default_factory=dict)

    # These two are no fields, so they stay out of comparisons and of `asdict`.
    if TYPE_CHECKING:
        exception: BaseException | None = field(default=None, init=False)
        """What the skill raised, with its traceback."""
        is_report: bool = field(default=False, init=False)
        """The reply is a tool's output or the user's own stored text, so the rules about its form pass over it."""
    else:
        exception, is_report = None, False


@dataclass
class MatchResult:
    """The skill that a request is for. A miss has no `skill_name`."""

    skill_name: str = ""
    confidence: MatchConfidence = MatchConfidence.NONE
    params: dict[str, Any] = field(default_factory=dict)
    latency_ms: float = 0.0
    match_method: str = ""
    skill_type: str = ""

    @property
    def matched(self) -> bool:
        return bool(self.skill_name) and self.confidence is not MatchConfidence.NONE


@dataclass
class ValidationIssue:
    """What one rule found, at a path such as `params.city` or `reply`."""

    rule_name: str
    severity: Severity
    message: str
    field_path: str = ""


@dataclass
class ValidationResult:
    """The score is 0 with an error, 0.5 with a warning, and otherwise 1."""

    passed: bool = True
    issues: list[ValidationIssue] = field(default_factory=list)
    score: float = 1.0

    def add_issue(self, rule_name: str, severity: Severity, message: str, field_path: str = "") -> None:
        """Note an issue, and lower the verdict to match."""
        is_error = severity == Severity.ERROR
        self.issues.append(ValidationIssue(rule_name, severity, message, field_path))
        self.passed, self.score = self.passed and not is_error, min(self.score, 0.0 if is_error else 0.5)


@dataclass
class ExecuteResult:
    """A skill's answer, with the verdict of the harness if that is on."""

    skill_name: str = ""
    result: SkillResult | None = None
    validation: ValidationResult | None = None
    latency_ms: float = 0.0
    match: MatchResult | None = None

    @property
    def success(self) -> bool:
        is_valid = self.validation is None or self.validation.passed
        return is_valid and self.result is not None and self.result.status is ResultStatus.SUCCESS


@dataclass
class HandleResult:
    """What became of a request."""

    source: HandleSource = HandleSource.NONE
    match: MatchResult | None = None
    execute_result: ExecuteResult | None = None

    @property
    def executed(self) -> bool:
        return self.execute_result is not None

    @property
    def need_llm(self) -> bool:
        """The skill is known, and your model has to supply its inputs."""
        return not self.executed and self.source in (HandleSource.LLM, HandleSource.LLM_INTENT)


@dataclass
class SkillDef:
    """What a listing tells of a skill. `source` is its file, or `python`."""

    name: str
    description: str
    parameters: dict[str, Any]
    skill_type: str = SkillType.SKILL
    source: str = ""
    version: str = "1.0"
    body: str = ""
    is_dispatch: bool = False
    context_requirements: list[ContextRequirement] = field(default_factory=list)

    def to_tool_definition(self) -> dict[str, Any]:
        """In OpenAI's shape, with `skill_type` added."""
        function = {"name": self.name, "description": self.description, "parameters": self.parameters}
        return {"type": "function", "function": function, "skill_type": self.skill_type}
