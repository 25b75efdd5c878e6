"""The runtime of a home, with the same approvals, gate and journal as the `skillfile` command."""

import os
import re
import weakref
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from ._functions import Function, by_name
from ._jobs import SideLoop, drive, wait
from ._native import Home, Job, SkillfileError
from ._values import listed, optional, require, require_path

__all__ = ["Run", "Runtime"]


@dataclass(frozen=True)
class Run:
    """How a run ended, or where it waits. A run that fails raises nothing: `errors` says why."""

    id: str | None
    """None if nothing ran, or only a dry run."""
    output: Any
    variables: dict[str, Any]
    transcript: list[str] = field(repr=False)
    errors: list[dict[str, Any]]
    question: str | None
    """That of the `confirm` which it waits at."""

    @property
    def ok(self) -> bool:
        """Whether it ran to its end, with no error that the skill left unhandled."""
        return self.question is None and all(error.get("handled") for error in self.errors)


def _close(home: Home, process: int) -> None:
    if process == os.getpid():
        wait(home.close(), {})


class Runtime:
    """Opens a home, and creates it if there is none. The default is SKILLSCRIPT_HOME, or else ~/.skillscript.

    Close it, or use it in a `with` block; otherwise that is done when it is collected or at exit. A method raises
    `SkillfileError` for what the runtime refuses.
    """

    def __init__(self, home: str | os.PathLike[str] | None = None) -> None:
        if home is not None:
            require_path("home", home)
        self._functions: dict[str, dict[str, Function]] = {}
        self._tools: dict[str, list[dict[str, Any]]] = {}
        self._running, self._is_closed = 0, False
        self._adopt(Home(None if home is None else os.fspath(home), {}))

    def _adopt(self, home: Home) -> None:
        self._native, self._finalizer = home, weakref.finalize(self, _close, home, os.getpid())

    @property
    def _open(self) -> Home:
        if self._is_closed or not self._finalizer.alive:
            raise SkillfileError("the Runtime is closed")
        return self._native

    @property
    def home(self) -> Path:
        """The home's folder."""
        return self._native.path()

    def __repr__(self) -> str:
        return f"Runtime({str(self.home)!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop the connectors, and write what the journal still holds. While skills run, that waits for their end."""
        self._is_closed = True
        if not self._running:
            self._finalizer()

    def register(
        self, connector: str, functions: Iterable[Callable[..., Any]], *, mutating: Iterable[str] = ()
    ) -> None:
        """Let this runtime's skills call the functions, as `$ connector.function argument=value`.

        Args:
            mutating: The names of those that change something, so that a call needs `approved=`. One with a name such
                as `create_ticket` counts as that anyway.
        """
        require("connector", connector, str)
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]*", connector):
            raise ValueError(f"connector must be a word of letters, digits, `_` and `-`, not {connector!r}")
        found, changing = by_name("functions", functions), set(listed("mutating", mutating))
        if unknown := changing - found.keys():
            raise ValueError(f"mutating names {unknown.pop()!r}, which is not the name of one of the functions")
        if self._running:
            raise SkillfileError("a connector cannot be registered while a skill runs")
        tools = self._tools | {connector: [it.about() | {"mutates": name in changing} for name, it in found.items()]}
        home = Home(str(self._open.path()), tools)
        self._finalizer()
        self._adopt(home)
        self._tools, self._functions[connector] = tools, found

    def skills(self) -> list[dict[str, Any]]:
        """Each stored skill's `name`, `kind`, `status` and `version`, and whether it `has_edit` that waits."""
        return list(wait(self._open.skills(), {}))

    def lint(self, source: str) -> list[dict[str, Any]]:
        """What is wrong with a skill's text here: each finding's `rule`, `severity`, `line` and `message`."""
        require("source", source, str)
        return list(wait(self._open.lint(source), {}))

    def write(self, name: str, source: str, *, overwrite: bool = False) -> dict[str, Any]:
        """Store a text that has no lint errors, as a Draft or as an edit that waits, and give its version."""
        require("name", name, str)
        require("source", source, str)
        require("overwrite", overwrite, bool)
        return dict(wait(self._open.write(name, source, overwrite), {}))

    def review(self, name: str) -> dict[str, Any]:
        """All that the newest text may touch, what it changes, its lint, its tests and its `hash`."""
        require("name", name, str)
        return dict(wait(self._open.review(name), {}))

    def approve(self, name: str, hash: str) -> dict[str, Any]:
        """Approve the text that `review` gave this hash for, as the operator. Any other text is refused."""
        require("name", name, str)
        require("hash", hash, str)
        return dict(wait(self._open.approve(name, hash), {}))

    def run(self, name: str, inputs: dict[str, Any] | None = None, *, dry_run: bool = False, user_id: str = "") -> Run:
        """Run an approved skill. A dry run performs no effect, and takes the newest text."""
        with closing(SideLoop()) as loop:
            return loop.run(self.arun(name, inputs, dry_run=dry_run, user_id=user_id))

    async def arun(
        self, name: str, inputs: dict[str, Any] | None = None, *, dry_run: bool = False, user_id: str = ""
    ) -> Run:
        """`run` as a coroutine. Cancelling it stops the run, kills its commands and records it as interrupted."""
        require("name", name, str)
        optional("inputs", inputs, dict)
        require("dry_run", dry_run, bool)
        return await self._see_through(self._open.run(name, inputs, dry_run, {"user_id": user_id}))

    def confirm(self, run_id: str, *, deny: str | None = None) -> Run:
        """Answer a run's question with yes, or with no for the reason `deny`, and let the run go on."""
        with closing(SideLoop()) as loop:
            return loop.run(self.aconfirm(run_id, deny=deny))

    async def aconfirm(self, run_id: str, *, deny: str | None = None) -> Run:
        """`confirm` as a coroutine."""
        require("run_id", run_id, str)
        optional("deny", deny, str)
        return await self._see_through(self._open.confirm(run_id, deny))

    def record(self, run_id: str) -> dict[str, Any]:
        """What the journal has of a run: its `status`, its `inputs`, and its effects as `ops`."""
        require("run_id", run_id, str)
        return dict(wait(self._open.record(run_id), {}))

    async def _see_through(self, job: Job) -> Run:
        def call(connector: str, tool: str, arguments: dict[str, Any]) -> Any:
            if (function := self._functions[connector].get(tool)) is None:
                raise SkillfileError(f"there is no function `{tool}`")
            function.check(arguments)
            return function.call_without_blocking(arguments)

        self._running += 1
        try:
            run_id, output, outcome, question = await drive(job, {"call": call})
        finally:
            self._running -= 1
            if self._is_closed:
                self.close()
        return Run(run_id, output, outcome["final_vars"], outcome["transcript"], outcome["errors"], question)
