"""Define, route, validate and run skills.

`SkillManager` holds definitions and code skills, `SkillAgent` lets a model call your functions, and `Runtime` runs the
approved skills of a home.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._native import VERSION, SkillfileError

if TYPE_CHECKING:
    from .agent import AgentCall, AgentError, SkillAgent
    from .core.context import SkillContext
    from .manager import Diagnostic, SkillManager
    from .models.schemas import (
        ContextRequirement,
        ExecuteResult,
        FunctionCall,
        HandleResult,
        HandleSource,
        MatchConfidence,
        MatchResult,
        ResultStatus,
        Severity,
        SkillDef,
        SkillResult,
        SkillType,
        ValidationResult,
    )
    from .runtime import Run, Runtime
    from .skills.base import Skill
else:
    # Modules load on first use, so that the `skillfile` command does not wait for asyncio.
    def __getattr__(name):
        if name in ("core", "dns_skills", "io", "manager", "models", "monitoring_skills", "skills", "tools"):
            import_module(".manager", __name__)
            return import_module(f".{name}", __name__)
        for module in ("manager", "models.schemas", "agent", "runtime") if name in __all__ else ():
            if found := getattr(import_module(f".{module}", __name__), name, None):
                return globals().setdefault(name, found)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


__version__ = VERSION
__all__ = [
    "AgentCall",
    "AgentError",
    "ContextRequirement",
    "Diagnostic",
    "ExecuteResult",
    "FunctionCall",
    "HandleResult",
    "HandleSource",
    "MatchConfidence",
    "MatchResult",
    "ResultStatus",
    "Run",
    "Runtime",
    "Severity",
    "Skill",
    "SkillAgent",
    "SkillContext",
    "SkillDef",
    "SkillManager",
    "SkillResult",
    "SkillType",
    "SkillfileError",
    "ValidationResult",
]
