"""Reminders, in the records that the runtime keeps for this skill and its user."""

from collections.abc import Awaitable, Callable
from typing import Any

Arguments = dict[str, Any]


async def add(args: Arguments) -> str:
    await args["_storage"].create({"text": args["text"]})
    return f"I will remind you: {args['text']}"


async def show(args: Arguments) -> str:
    return "\n".join(item["text"] for item in await args["_storage"].query()) or "There are no reminders."


async def route(params: Arguments, call: Callable[[str, Arguments], Awaitable[str]]) -> Arguments:
    return {"status": "success", "reply": await call(f"reminder_{params['action']}", params)}


DEFINITIONS = [
    {
        "type": "function",
        "function": {
            "name": "reminder_add",
            "description": "Keep a reminder.",
            "parameters": {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]},
        },
    },
    {"type": "function", "function": {"name": "reminder_list", "description": "List the reminders."}},
]
EXECUTORS = {"reminder_add": add, "reminder_list": show}
DISPATCH = route
