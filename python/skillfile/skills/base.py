"""Skills that are written in Python."""

from abc import ABC, abstractmethod
from typing import Any

from .._native import Definition
from ..core.context import SkillContext
from ..models.schemas import ContextRequirement, SkillResult, SkillType

__all__ = ["Skill"]


class Skill(ABC):
    """Subclass it, and pass an instance to `SkillManager.register_skill`."""

    @abstractmethod
    def name(self) -> str:
        """Its identity, its name as a tool, and a keyword."""

    @abstractmethod
    def description(self) -> str:
        """For a model that chooses among skills."""

    @abstractmethod
    def parameters_schema(self) -> dict[str, Any]:
        """The JSON Schema of `params`."""

    @abstractmethod
    async def execute(self, params: dict[str, Any], context: SkillContext) -> SkillResult:
        """Do the work. Under a manager, an exception becomes a failed result."""

    def skill_type(self) -> str:
        """How `handle` treats a hit."""
        return SkillType.PYTHON

    def triggers(self) -> list[str]:
        """Read once, when it is registered. By default, what follows `Triggers:` or `触发词:` in the description."""
        return list(Definition({"name": "skill", "description": self.description()}).about()["triggers"])

    def body(self) -> str:
        """Its instructions."""
        return ""

    def is_dispatch(self) -> bool:
        """Whether it takes an `action`."""
        return False

    def context_requirements(self) -> list[ContextRequirement]:
        """The extras that it reads."""
        return []

    @staticmethod
    def parse_context_config(cfg: dict[str, Any]) -> list[ContextRequirement]:
        """Those that the key `context` of a definition states."""
        needs = Definition({"name": "skill", "context": cfg.get("context")}).about()["needs"]
        return [ContextRequirement(**need) for need in needs]

    def output_schema(self) -> dict[str, Any]:
        """The JSON Schema of a result's `data`. An empty one checks nothing."""
        return {}

    def validate_result(self, result: SkillResult, context: SkillContext) -> bool:
        """False fails the call."""
        return bool(result.reply and result.reply.strip())

    def on_load(self) -> None:  # noqa: B027
        """Called when it is registered."""

    def on_unload(self) -> None:  # noqa: B027
        """Called when it is unregistered or replaced."""

    def _time_limit(self, default: float) -> float | None:
        """In seconds. None if it never waits."""
        return default
