"""The caller's `llm_client`, which has the shape of OpenAI's asynchronous one."""

import json
from contextlib import suppress
from typing import Any

from .core.context import SkillContext


def _field(thing: Any, name: str, kind: Any = object) -> Any:
    value = thing.get(name) if isinstance(thing, dict) else getattr(thing, name, None)
    return value if isinstance(value, kind) else None


def _as_sent(thing: Any) -> dict[str, Any]:
    """Some providers need their own fields back, such as the signature of a thought."""
    fields = thing.model_dump(exclude_unset=True) if hasattr(type(thing), "model_fields") else thing
    return fields if isinstance(fields, dict) else {}


def _arguments(given: Any) -> str:
    """Models write on after the object at times."""
    if isinstance(given, str):
        with suppress(ValueError):
            start = given.index("{")
            return given[start : json.JSONDecoder().raw_decode(given, start)[1]]
    return json.dumps(given if isinstance(given, dict) else {}, ensure_ascii=False)


def _call(call: Any) -> dict[str, Any]:
    function = _field(call, "function")
    about = {"name": _field(function, "name", str), "arguments": _arguments(_field(function, "arguments"))}
    return _as_sent(call) | {"id": _field(call, "id", str), "type": "function", "function": about}


async def complete(context: SkillContext, **request: Any) -> dict[str, Any]:
    """The answer as it is on the wire, whatever objects the client has made of it."""
    response = await context.llm_client.chat.completions.create(**{"model": context.llm_model, **request})
    choice, usage = _field(response, "choices")[0], _field(response, "usage")
    said = _field(choice, "message")
    message = (_as_sent(said) or {"content": _field(said, "content", str | list)}) | {"role": "assistant"}
    if calls := _field(said, "tool_calls", list | tuple):
        message["tool_calls"] = [_call(call) for call in calls]
    if refusal := _field(said, "refusal", str):
        message["refusal"] = refusal
    return {
        "choices": [{"message": message, "finish_reason": _field(choice, "finish_reason", str)}],
        "usage": {name: _field(usage, name, int) for name in ("prompt_tokens", "completion_tokens")},
    }


async def ask(context: SkillContext, prompt: str, **options: Any) -> str:
    body = await complete(context, messages=[{"role": "user", "content": prompt}], **options)
    return str(body["choices"][0]["message"].get("content") or "").strip()
