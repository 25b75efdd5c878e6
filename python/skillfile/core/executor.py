"""One call of a skill, inside the harness."""

import asyncio
from time import perf_counter
from typing import Any

from .._jobs import raise_if_cancelled, settled
from .._values import describe, logger, require
from ..models.schemas import ExecuteResult, ResultStatus, Severity, SkillResult, ValidationResult
from ..skills.base import Skill
from .context import SkillContext
from .harness import Harness, merge

EXECUTE_TIMEOUT = 60.0
"""Seconds, for a skill that is written in Python. A definition has its own `timeout`."""


def _errors(verdict: ValidationResult) -> str:
    errors = (f"{it.message} [{it.rule_name}]" for it in verdict.issues if it.severity == Severity.ERROR)
    return "; ".join(errors) or "a rule did not pass it"


async def execute(
    name: str, skill: Skill, params: dict[str, Any], context: SkillContext, harness: Harness | None
) -> ExecuteResult:
    start = perf_counter()
    context.set("raw_input", params.get("raw_input", ""))
    verdict = await harness.pre_validate(skill, params, context) if harness else None
    if verdict and not verdict.passed:
        result = SkillResult(ResultStatus.FAILED, _errors(verdict))
    else:
        result = await _run(name, skill, params, context)
        if harness and verdict:
            merge(verdict, await harness.post_validate(skill, params, result, context))
            if not verdict.passed:
                reply = f"the skill ran, but its reply is withheld: {_errors(verdict)}"
                ran, result = result, SkillResult(ResultStatus.FAILED, reply)
                if ran.exception:
                    result.exception, result.metadata = ran.exception, ran.metadata
    return ExecuteResult(name, result, verdict, (perf_counter() - start) * 1000)


async def _run(name: str, skill: Skill, params: dict[str, Any], context: SkillContext) -> SkillResult:
    limit, timer = skill._time_limit(EXECUTE_TIMEOUT), None
    try:
        if limit is None:
            return await skill.execute(params, context)
        async with asyncio.timeout(limit) as timer:
            result: SkillResult = await settled(skill.execute(params, context))
        require(f"the result of `{name}`", result, SkillResult)
        return result
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        raise_if_cancelled(error)
        logger.exception("the skill `%s` failed", name)
        reply = f"`{name}` timed out after {limit:g} s" if timer and timer.expired() else describe(error)
        failed = SkillResult(
            ResultStatus.FAILED, reply, metadata={"error_type": type(error).__name__, "error": repr(error)}
        )
        if timer and timer.expired():
            failed.metadata["timeout"] = limit
        failed.exception = error
        return failed
