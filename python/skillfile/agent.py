"""An agent that can do only what its functions do."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal

from ._functions import by_name
from ._jobs import Handlers, KeptLoops, drive, wait
from ._native import Definition, Job, Model, SkillfileError, printable
from ._values import require

__all__ = ["AgentCall", "AgentError", "SkillAgent"]

# Each vendor's variables, and how the names of its models start.
_VENDORS = {
    ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"): ("gemini", "models/"),
    ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"): ("claude",),
    ("OPENAI_API_KEY", "OPENAI_BASE_URL"): ("gpt", "o1", "o3", "o4"),
}
_SIGNS = {"ok": "✅", "warning": "⚠️", "error": "❌"}
_SHOWN_LETTERS = 200


@dataclass(frozen=True)
class AgentCall:
    """One call that the model asked for. It is a warning if its result has `"ok": False`."""

    tool: str
    arguments: Any
    status: Literal["ok", "warning", "error"]
    result: Any = None
    error: str | None = None


class AgentError(SkillfileError):
    """The agent came to no answer: it has no model, the model failed, or a budget ran out."""


def _show(text: str) -> None:
    try:
        print(text, flush=True)
    except UnicodeEncodeError:
        print(text.encode("ascii", "backslashreplace").decode(), flush=True)


def _line(value: Any) -> str:
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), _SHOWN_LETTERS)


class SkillAgent:
    """Lets a model answer a request by calling `skills`, which are functions, plain or async.

    The key comes from GEMINI_API_KEY, ANTHROPIC_API_KEY or OPENAI_API_KEY when a request is made. Without `model`, it
    is a current model of the first of those vendors whose key is set.

    Args:
        skills: Their type hints and docstrings tell the model how to call them.
        instructions: The system prompt.
        name: For the terminal.
        max_calls: Of functions, for each request.
        verbose: Whether each call is printed.
    """

    def __init__(
        self,
        skills: Iterable[Callable[..., Any]],
        instructions: str = "",
        model: str | None = None,
        name: str = "Agent",
        *,
        max_calls: int = 20,
        verbose: bool = True,
    ) -> None:
        for argument, text in ("instructions", instructions), ("model", "" if model is None else model), ("name", name):
            require(argument, text, str)
        if not isinstance(max_calls, int) or max_calls < 1:
            raise ValueError(f"max_calls must be a whole number from 1 up, not {max_calls!r}")
        self._functions = by_name("skills", skills)
        self.instructions, self.model, self.name = instructions, model, name
        self.max_calls, self.verbose = max_calls, verbose
        self._loops = KeptLoops()
        self.calls: list[AgentCall] = []
        """Those of the latest request."""

    def __repr__(self) -> str:
        return f"<SkillAgent {self.name!r} with {', '.join(self._functions) or 'no skills'}>"

    @property
    def skills(self) -> list[Callable[..., Any]]:
        """The functions, in their order."""
        return [it.function for it in self._functions.values()]

    def run(self, request: str) -> str:
        """The model's final answer. Plain functions are called on this thread.

        An exception in a function goes to the model as that call's result, and to the log with its traceback.

        Raises:
            AgentError: There is no answer. `calls` has what was done until then.
        """
        handlers = self._handlers(lambda name, given: self._functions[name].call(given))
        with self._loops.borrowed() as loop:
            return _answer(wait(self._start(request), handlers, loop))

    async def arun(self, request: str) -> str:
        """`run` as a coroutine. Plain functions are called on another thread."""
        handlers = self._handlers(lambda name, given: self._functions[name].call_without_blocking(given))
        return _answer(await drive(self._start(request), handlers))

    def show_catalog(self) -> None:
        """Print each skill with its parameters and its description."""
        _show(f"{self.name}: {len(self._functions)} skill{'' if len(self._functions) == 1 else 's'}")
        for function in self._functions.values():
            _show(f"  {function.name}({', '.join(function.parameters['properties'])})")
            _show("\n".join(f"      {line}".rstrip() for line in function.description.splitlines()))

    def _start(self, request: str) -> Job:
        require("request", request, str)
        if not request.strip():
            raise ValueError("request is empty")
        keys = {"name": "agent", "type": "subagent", "body": self.instructions, "model": self.model or None}
        keys_of_tools = {"tools": [f"skill:{name}" for name in self._functions], "max_calls": self.max_calls}
        return Definition({**keys, **keys_of_tools}).run({"task": request}, {}, model=self._client())

    def _client(self) -> Model:
        vendors = [it for it, starts in _VENDORS.items() if (self.model or "").startswith(starts)] or list(_VENDORS)
        client = Model.from_variables({name: os.environ.get(name, "") for names in vendors for name in names})
        if client is None:
            raise AgentError(f"the agent has no model to ask: set {' or '.join(key for key, _ in vendors)}")
        return client

    def _handlers(self, call: Callable[[str, dict[str, Any]], Any]) -> Handlers:
        calls = self.calls = []

        def report(about: dict[str, Any], result: Any) -> None:
            made = AgentCall(**about, result=result)
            calls.append(made)
            if self.verbose:
                heading = f"{_SIGNS[made.status]} [{self.name}] {_line(made.tool)} {_line(made.arguments)}"
                _show(f"{heading}\n   {_line(made.error or result)}")

        def describe(names: list[str]) -> list[dict[str, Any]]:
            return [self._functions[name].about() for name in names]

        return {"describe": describe, "skill": call, "report": report}


def _answer(reply: dict[str, Any]) -> str:
    if reply["status"] != "success":
        raise AgentError(reply["reply"])
    return str(reply["reply"])
