"""Drives the core's jobs, and answers what they ask for. Only the caller's thread ever runs a job."""

import asyncio
import contextvars
import inspect
import os
import select
import selectors
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterator, Mapping
from concurrent import futures
from concurrent.futures import Future
from contextlib import closing, contextmanager, nullcontext, suppress
from typing import Any, TypeVar

from ._native import Bell, Job, SkillfileError
from ._values import describe, logger

T = TypeVar("T")
Handlers = Mapping[str, Callable[..., Any]]
_CANCELLED = "it was cancelled"
_GLANCE_MS = 200


async def settled(value: Any) -> Any:
    return await value if inspect.isawaitable(value) else value


def raise_if_cancelled(error: BaseException) -> None:
    """Lets the running task's own cancellation pass. That of something which user code awaited is a failure."""
    if isinstance(error, asyncio.CancelledError) and ((task := asyncio.current_task()) is None or task.cancelling()):
        raise error


@contextmanager
def _failing(job: Job, number: int, kind: str, arguments: list[Any]) -> Iterator[None]:
    """An exception goes to the job as the request's failure, and to the log with its traceback."""
    try:
        yield
    except SkillfileError as error:
        job.fail(number, str(error))
    except (Exception, SystemExit) as error:
        subject = f" for `{arguments[0]}`" if isinstance(arguments[0], str) and kind != "choose" else ""
        logger.exception("a %s request%s failed", kind, subject)
        job.fail(number, describe(error))


def _interruption() -> Callable[[], None]:
    """A check for code that blocks inside a task. Under `asyncio.run`, Ctrl-C only cancels that task."""
    task = asyncio.current_task() if asyncio._get_running_loop() else None
    before = task.cancelling() if task else 0

    def check() -> None:
        if task and task.cancelling() > before:
            raise asyncio.CancelledError

    return check


class _Waiters:
    """The jobs that wait on one event loop. They share a socket, however many they are."""

    def __init__(self) -> None:
        self.bell = Bell()
        self.events: dict[Job, asyncio.Event] = {}

    def wake(self) -> None:
        self.bell.silence()
        for job, event in self.events.items():
            if job.can_go_on():
                event.set()


_waiting: dict[asyncio.AbstractEventLoop, _Waiters] = {}


@contextmanager
def _listening(job: Job) -> Iterator[asyncio.Event]:
    loop = asyncio.get_running_loop()
    waiters = _waiting.get(loop)
    if waiters is None:
        waiters = _waiting[loop] = _Waiters()
        loop.add_reader(waiters.bell.fileno(), waiters.wake)
    event = waiters.events[job] = asyncio.Event()
    try:
        job.listen(waiters.bell)
        yield event
    finally:
        del waiters.events[job]
        if not waiters.events:
            loop.remove_reader(_waiting.pop(loop).bell.fileno())


async def drive(job: Job, handlers: Handlers) -> Any:
    """The job's result. Each request is served by a task, and cancelling this stops the job and them."""
    is_done, requests = job.step()
    if is_done and not requests:
        return job.result()
    tasks: dict[int, asyncio.Task[None]] = {}

    async def serve(number: int, kind: str, arguments: list[Any]) -> None:
        try:
            with _failing(job, number, kind, arguments):
                job.answer(number, await settled(handlers[kind](*arguments)))
        except asyncio.CancelledError:
            # Something that the handler awaited may have been cancelled, and the job must not wait for ever.
            job.fail(number, _CANCELLED)
            raise
        finally:
            del tasks[number]

    try:
        with closing(job), _listening(job) as event:
            while True:
                for number, kind, arguments in requests:
                    if kind == "withdraw":
                        if number in tasks:
                            tasks[number].cancel()
                    elif number:
                        tasks[number] = asyncio.create_task(serve(number, kind, arguments))
                    elif kind in handlers:
                        handlers[kind](*arguments)
                if is_done:
                    return job.result()
                await event.wait()
                event.clear()
                is_done, requests = job.step()
    finally:
        if unfinished := [task for task in tasks.values() if task.cancel()]:
            await asyncio.wait(unfinished)


def wait(job: Job, handlers: Handlers, kept: "SideLoop | None" = None) -> Any:
    """`drive` for a caller that blocks. Requests are served in turn on its thread, where Ctrl-C reaches them."""
    bell, poll = Bell(), select.poll()
    poll.register(bell.fileno(), select.POLLIN)
    job.listen(bell)
    stop_if_interrupted = _interruption()
    with closing(job), nullcontext(kept) if kept else closing(SideLoop()) as loop:
        while True:
            stop_if_interrupted()
            is_done, requests = job.step()
            for number, kind, arguments in requests:
                if number:
                    try:
                        with _failing(job, number, kind, arguments):
                            answer = handlers[kind](*arguments)
                            job.answer(number, loop.run(settled(answer)) if inspect.isawaitable(answer) else answer)
                    except asyncio.CancelledError:
                        job.fail(number, _CANCELLED)
                    stop_if_interrupted()
                elif kind in handlers:
                    handlers[kind](*arguments)
            if is_done:
                return job.result()
            # Python runs its signal handlers only when a wait ends, and a signal may land on another thread.
            while not poll.poll(_GLANCE_MS):
                stop_if_interrupted()
            bell.silence()


def on_thread(work: Callable[[], T]) -> Future[T]:
    """A daemon, so that a function which was given up on does not hold up the interpreter's exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except StopIteration as error:
            # An asyncio future refuses it, and would never end.
            wrapped = RuntimeError("the function raised StopIteration")
            wrapped.__cause__ = error
            future.set_exception(wrapped)
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), name="skillfile", daemon=True).start()
    return future


async def call_aside(function: Callable[[], T | Awaitable[T]]) -> Any:
    """Calls a function that may block, without holding up the loop."""
    return await settled(await asyncio.wrap_future(on_thread(function)))


class SideLoop:
    """Runs coroutines for blocking code, also where a loop is running already, as in a notebook."""

    def __init__(self, loop_factory: Callable[[], asyncio.AbstractEventLoop] | None = None) -> None:
        # With a factory, the thread's own loop stays as it is set.
        self._runner = asyncio.Runner(loop_factory=loop_factory or asyncio.new_event_loop)
        self._is_used = False

    def run(self, coroutine: Coroutine[Any, Any, T]) -> T:
        self._is_used = True
        if asyncio._get_running_loop() is None:
            return self._runner.run(coroutine, context=contextvars.copy_context())
        loop, stop_if_interrupted = self._runner.get_loop(), _interruption()
        task = loop.create_task(coroutine)
        ended = on_thread(lambda: loop.run_until_complete(task))
        try:
            while not futures.wait([ended], _GLANCE_MS / 1000).done:
                stop_if_interrupted()
            return ended.result()
        finally:
            loop.call_soon_threadsafe(task.cancel)
            ended.exception()

    def close(self) -> None:
        if self._is_used and asyncio._get_running_loop() is not None:
            on_thread(self._runner.close).result()
        else:
            self._runner.close()

    def abandon(self) -> None:
        """Closes a forked child's copy without running its tasks, whose connections are the parent's."""
        if self._is_used:
            self._runner.get_loop().close()


class KeptLoops:
    """A loop for each thread and process, so that what a coroutine opens in one call still works in the next."""

    def __init__(self) -> None:
        self._idle: dict[tuple[int, int], SideLoop] = {}
        weakref.finalize(self, _close_all, self._idle)

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return KeptLoops, ()

    @contextmanager
    def borrowed(self) -> Iterator[SideLoop]:
        key = os.getpid(), threading.get_ident()
        # Not epoll, whose registrations a forked child would share, and remove when it closes its copy.
        loop = self._idle.pop(key, None) or SideLoop(lambda: asyncio.SelectorEventLoop(selectors.PollSelector()))
        try:
            yield loop
        finally:
            if nested := self._idle.get(key):
                nested.close()
            self._idle[key] = loop


def _close_all(loops: dict[tuple[int, int], SideLoop]) -> None:
    for (process, _), loop in list(loops.items()):
        # Closing may want a thread, which an interpreter that is exiting refuses.
        with suppress(RuntimeError):
            loop.close() if process == os.getpid() else loop.abandon()
