"""Agents that ask the context's `llm_client`. The loop is the core's."""

import asyncio
import json
import os
import weakref
from contextvars import ContextVar
from itertools import dropwhile
from typing import TYPE_CHECKING, Any, Self

from .._client import ask, complete
from .._native import SkillfileError
from .._values import logger, plain
from ..core.context import SkillContext
from ..core.locale import get_lang_name
from ..io.loader import load_config
from ..models.schemas import ResultStatus, SkillResult, SkillType
from ..tools.builtin import CLOCK, current_time
from .defined import DefinedSkill

if TYPE_CHECKING:
    from ..manager import SkillManager

__all__ = ["SubagentSkill"]

MAX_TURNS = 10
LLM_CALL_TIMEOUT = 30.0
"""Seconds. A request that takes longer uses up a turn."""
TOOL_RESULT_MAX_LEN = 500
"""The characters of a tool's result that the model is shown."""

_MESSAGES_KEPT = 32
_NESTING = 8
_depth = ContextVar("depth", default=0)


class SubagentSkill(DefinedSkill):
    """A model with instructions and the tools that the definition lists: scripts, groups and its manager's skills."""

    _manager: "weakref.ref[SkillManager] | None" = None

    @classmethod
    def from_config(cls, config: dict[str, Any], source_file: str = "") -> Self:
        """The same as calling the class."""
        return cls(config, source_file)

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read a file as a subagent, whatever its `type`."""
        skill = super().from_file(path)
        return skill if skill._about["kind"] == "subagent" else cls(load_config(path), os.fspath(path))

    def _keys(self, config: dict[str, Any]) -> dict[str, Any]:
        return config | {"type": "subagent"}

    def skill_type(self) -> str:
        return SkillType.SUBAGENT

    async def execute(self, params: dict[str, Any], context: SkillContext) -> SkillResult:
        """`metadata` has `turns`, and the `messages` that a later call takes as `history`."""
        talk = _Conversation(self, context or SkillContext())
        result = await self._run(
            params, talk.context, {"chat": talk.turn, "describe": talk.describe, "skill": talk.call}
        )
        if talk.turns:
            result.metadata |= {"turns": talk.turns, "messages": talk.kept()}
            result.exception = talk.raised
        elif params.get("action") and result.metadata and "error_type" not in result.metadata:
            result.reply = await talk.reworded(result) or result.reply
        return result


class _Conversation:
    """One run's requests to the client."""

    def __init__(self, skill: SubagentSkill, context: SkillContext) -> None:
        self.skill, self.context = skill, context
        self.turns = 0
        self.messages: list[dict[str, Any]] = []
        self.raised: Exception | None = None
        # The place of the task among the messages, and the time when it was set.
        self.stamp: tuple[int, str] | None = None

    async def turn(self, request: dict[str, Any]) -> dict[str, Any]:
        if not self.context.llm_client:
            raise SkillfileError("the agent has no model to ask: the context has no llm_client")
        messages, tools = request["messages"], request.get("tools", [])
        for message in messages:
            if message["role"] == "tool":
                message["content"] = message["content"][:TOOL_RESULT_MAX_LEN]
        if self.skill._about["has_clock"]:
            # Telling the time beforehand saves a turn.
            self.stamp = self.stamp or (len(messages) - 1, await current_time({"_timezone": self.context.timezone}))
            task = messages[self.stamp[0]]
            task["content"] = f"{self.stamp[1]}\n{task['content']}"
            tools = [tool for tool in tools if tool["function"]["name"] != CLOCK]
        options = {key: request[key] for key in ("model", "reasoning_effort") if request.get(key)}
        options |= {"messages": messages, "tools": tools or None, "tool_choice": "auto" if tools else None}
        while self.turns < MAX_TURNS:
            self.turns, self.messages = self.turns + 1, messages
            try:
                async with asyncio.timeout(LLM_CALL_TIMEOUT):
                    body = await complete(self.context, **options)
            except TimeoutError:
                logger.warning("the model of `%s` gave no answer in time", self.skill.name())
            except Exception as error:
                self.raised = error
                raise
            else:
                said = body["choices"][0]["message"]
                self.messages = messages if said.get("tool_calls") else [*messages, said]
                return body
        raise SkillfileError(f"the agent has used up its {MAX_TURNS} turns without coming to an answer")

    def kept(self) -> list[dict[str, Any]]:
        others = [message for message in self.messages if message["role"] != "system"][-_MESSAGES_KEPT:]
        system = [message for message in self.messages if message["role"] == "system"]
        return [*system, *dropwhile(lambda message: message["role"] == "tool", others)]

    async def reworded(self, result: SkillResult) -> str:
        """A script's reply is taken to be Chinese, so for any other language the model puts it into words."""
        if not self.context.llm_client or self.context.locale in ("", "zh-CN"):
            return ""
        facts = json.dumps({"reply": result.reply, "details": result.metadata}, ensure_ascii=False, default=plain)
        prompt = f"Tell the user this result in one plain sentence, in {get_lang_name(self.context.locale)}:\n{facts}"
        try:
            async with asyncio.timeout(LLM_CALL_TIMEOUT):
                return await ask(self.context, prompt)
        except Exception:
            logger.exception("the reply of `%s` stays as its script gave it", self.skill.name())
            return ""

    def manager_with(self, name: str) -> "SkillManager":
        manager = self.skill._manager and self.skill._manager()
        if not manager or not manager.get_skill(name):
            raise SkillfileError(f"`{self.skill.name()}` lists `{name}`, which is no script, tool group or skill")
        return manager

    def describe(self, names: list[str]) -> list[dict[str, Any]]:
        return [self.manager_with(name)._described(name).to_tool_definition()["function"] for name in names]

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        if _depth.get() == _NESTING:
            raise SkillfileError(f"skills are nested over {_NESTING} deep")
        # Each call has a task, and so a count, of its own.
        _depth.set(_depth.get() + 1)
        result = (await self.manager_with(name).execute(name, arguments, self.context)).result
        if result is None or result.status is ResultStatus.FAILED:
            raise SkillfileError(result.reply if result else "it gave no result")
        return result.reply
