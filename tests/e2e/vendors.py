"""A scripted model that speaks each vendor's API, and holds requests to the types of that vendor's SDK."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, Required, Union, get_args, get_origin, get_type_hints

from mocks import Mock

# What each reply says that it cost.
INPUT_TOKENS, OUTPUT_TOKENS = 100, 10


@dataclass
class HttpError:
    status: int
    body: Any = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


class ScriptedModel(Mock):
    """Answers with `turns` in order, and then repeats the last.

    A turn is a text, a list of (tool, arguments), an `HttpError`, or a function from `results()` to one of those.
    A request that the vendor would refuse is answered with 400 and noted in `faults`.
    """

    def __init__(self, provider, turns, model="scripted"):
        self.api, self.turns = APIS[provider](), list(turns)
        self.faults, self.issued, self.played = [], [], 0
        super().__init__(self.play)
        config = {"defaultModelTag": model, "baseUrl": self.url, "apiKey": "test-key"}
        self.substrate = {"type": provider, "config": config}

    def __exit__(self, *_):
        super().__exit__()
        assert not self.faults, self.faults

    def results(self):
        """(name, content, is_error) of each tool result in the last request."""
        return self.read_history(self.requests[-1].json)

    def tool_names(self):
        return [tool["name"] for tool in self.api.tools(self.requests[-1].json)]

    def play(self, request):
        try:
            assert re.fullmatch(self.api.path, request.path), f"no such path: {request.path}"
            self.api.check(request.json, request.headers)
            check_declarations(self.api.tools(request.json), self.api.schema_field)
            results = self.read_history(request.json)
            turn = self.turns[min(self.played, len(self.turns) - 1)]
            self.played += 1
            turn = turn(results) if callable(turn) else turn
            if isinstance(turn, HttpError):
                return turn.status, turn.body, turn.headers
            text, calls = (turn, []) if isinstance(turn, str) else (None, turn)
            calls = [(f"call_{self.played}x{index}", *call) for index, call in enumerate(calls)]
            message, reply = self.api.reply(text, calls, f"opaque-{self.played}")
        except Exception as error:
            self.faults.append(f"{type(error).__name__}: {error}")
            return 400, {"error": {"message": self.faults[-1]}}
        self.issued.append(message)
        return 200, reply

    def read_history(self, body):
        messages, results = body[self.api.history], []
        assert messages, "no messages"
        for place, message in enumerate(messages):
            if message["role"] not in ("assistant", "model"):
                continue
            calls = self.api.calls(message)
            # A text may come from a conversation that another server began.
            assert not calls or message in self.issued, f"a turn came back changed: {message}"
            answers = self.api.answers(messages[place + 1 :])
            assert [key for key, *_ in answers] == [key for key, _ in calls], f"{calls} answered by {answers}"
            results += [(name, *answer[1:]) for (_, name), answer in zip(calls, answers, strict=True)]
        return results


def check_tools(format, tools):
    """Checks the output of `skillfile tools --format FORMAT`."""
    assert isinstance(tools, list)
    if format == "mcp":
        from mcp.types import Tool

        for tool in tools:
            Tool.model_validate(tool, extra="forbid")
            assert tool["inputSchema"]["type"] == "object"
    else:
        api = APIS[format]()
        check_declarations([api.check_tool(tool) for tool in tools], api.schema_field)


def check_declarations(tools, schema_field):
    """The rules that vendors enforce and their types do not state."""
    from jsonschema import Draft202012Validator

    assert len({tool["name"] for tool in tools}) == len(tools), "two tools have one name"
    for tool in tools:
        assert re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_-]{0,63}", tool["name"]), f"illegal name: {tool['name']}"
        schema = tool[schema_field]
        Draft202012Validator.check_schema(schema)
        assert schema["type"] == "object"
        assert not schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}, f"refused at the top: {schema}"


@cache
def fields_of(kind):
    return get_type_hints(kind, include_extras=True)


def conform(value, kind, place="body"):
    """Checks JSON against a TypedDict. Pydantic would leave what is in an `Iterable` unchecked."""
    origin, inner = get_origin(kind), get_args(kind)
    if origin in (Required, Annotated):
        conform(value, inner[0], place)
    elif origin in (Union, UnionType):
        for option in inner:
            with suppress(AssertionError):
                return conform(value, option, place)
        raise AssertionError(f"{place} fits none of its types: {value!r}")
    elif origin is Literal:
        assert value in inner, f"{place} is not one of {inner}"
    elif origin is dict:
        assert isinstance(value, dict), f"{place} is not an object"
    elif origin in (list, Iterable) or getattr(origin, "__name__", "").startswith("Sequence"):
        assert isinstance(value, list), f"{place} is not a list"
        for index, item in enumerate(value):
            conform(item, inner[0], f"{place}[{index}]")
    elif hasattr(kind, "__total__"):
        assert isinstance(value, dict), f"{place} is not an object"
        fields = fields_of(kind)
        required = {name for name, it in fields.items() if get_origin(it) is Required}
        assert required <= value.keys() <= fields.keys(), f"{place} has wrong keys: {list(value)}"
        for name, item in value.items():
            conform(item, fields[name], f"{place}.{name}")
    else:
        assert isinstance(value, kind), f"{place} is not {kind}"


def dump(reply):
    return reply.model_dump(mode="json", by_alias=True, exclude_none=True)


class Gemini:
    path, history, schema_field = r"/v1beta/models/[^/]+:generateContent", "contents", "parametersJsonSchema"

    def __init__(self):
        from google.genai import types

        self.types = types

    def check(self, body, headers):
        assert headers["x-goog-api-key"], "no key"
        types = self.types
        single = {"systemInstruction": types.Content, "generationConfig": types.GenerationConfig}
        kinds = single | {"contents": types.Content, "tools": types.Tool}
        for name, value in body.items():
            for item in [value] if name in single else value:
                kinds[name].model_validate_json(json.dumps(item))
        assert all(content["parts"] for content in body["contents"]), "a content without parts"

    def check_tool(self, tool):
        self.types.FunctionDeclaration.model_validate(tool)
        return tool

    def tools(self, body):
        return [tool for group in body.get("tools", []) for tool in group["functionDeclarations"]]

    def calls(self, message):
        calls = [part["functionCall"] for part in message["parts"] if "functionCall" in part]
        return [((call.get("id"), call["name"]), call["name"]) for call in calls]

    def answers(self, later):
        answers = [part["functionResponse"] for it in later[:1] for part in it["parts"] if "functionResponse" in part]
        return [((it.get("id"), it["name"]), *it["response"].values(), "error" in it["response"]) for it in answers]

    def reply(self, text, calls, opaque):
        parts = [{"function_call": {"id": id, "name": name, "args": args}} for id, name, args in calls]
        parts = parts or [{"text": text}]
        parts[0]["thought_signature"] = opaque.encode()
        content = {"role": "model", "parts": [{"text": "Thinking.", "thought": True}, *parts]}
        usage = {"prompt_token_count": INPUT_TOKENS, "candidates_token_count": OUTPUT_TOKENS - 1}
        reply = self.types.GenerateContentResponse(
            candidates=[{"content": content, "finish_reason": "STOP"}],
            usage_metadata=usage | {"thoughts_token_count": 1},
        )
        return dump(reply)["candidates"][0]["content"], dump(reply)


class Anthropic:
    path, history, schema_field = "/v1/messages", "messages", "input_schema"

    def __init__(self):
        from anthropic import types

        self.types = types

    def check(self, body, headers):
        assert headers["x-api-key"], "no key"
        assert headers["anthropic-version"], "no version"
        conform(body, self.types.message_create_params.MessageCreateParamsNonStreaming)
        assert all(message["content"] for message in body["messages"]), "an empty message"

    def check_tool(self, tool):
        conform(tool, self.types.ToolParam)
        return tool

    def tools(self, body):
        return body.get("tools", [])

    def blocks(self, message, kind):
        return [block for block in message["content"] if isinstance(block, dict) and block["type"] == kind]

    def calls(self, message):
        return [(block["id"], block["name"]) for block in self.blocks(message, "tool_use")]

    def answers(self, later):
        blocks = [block for message in later[:1] for block in self.blocks(message, "tool_result")]
        return [(block["tool_use_id"], block["content"], block.get("is_error", False)) for block in blocks]

    def reply(self, text, calls, opaque):
        blocks = [{"type": "tool_use", "id": id, "name": name, "input": args} for id, name, args in calls]
        thinking = {"type": "thinking", "thinking": "Thinking.", "signature": opaque}
        reply = self.types.Message(
            id="msg_1",
            type="message",
            role="assistant",
            model="scripted",
            content=[thinking, *(blocks or [{"type": "text", "text": text}])],
            stop_reason="tool_use" if calls else "end_turn",
            usage={"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        )
        return {"role": "assistant", "content": dump(reply)["content"]}, dump(reply)


class OpenAi:
    path, history, schema_field = "/v1/chat/completions", "messages", "parameters"
    # The field of a result that says which call it answers.
    answered = "tool_call_id"

    def __init__(self):
        from openai.types import chat

        self.types = chat

    def check(self, body, headers):
        assert headers["authorization"], "no key"
        # Gemini's compatible endpoint adds this, which OpenAI's types lack. `read_history` checks that it is kept.
        for message in body["messages"]:
            for call in message.get("tool_calls", []):
                call.pop("extra_content", None)
        conform(body, self.types.completion_create_params.CompletionCreateParamsNonStreaming)
        if "tools" in body and re.match(r"gpt-(5\.6|6)", body["model"]):
            assert body.get("reasoning_effort") == "none", "function tools need reasoning_effort none"

    def check_tool(self, tool):
        conform(tool, self.types.ChatCompletionFunctionToolParam)
        return tool["function"]

    def tools(self, body):
        return [tool["function"] for tool in body.get("tools", [])]

    def calls(self, message):
        return [(it.get("id", it["function"]["name"]), it["function"]["name"]) for it in message.get("tool_calls", [])]

    def answers(self, later):
        if not later or later[0]["role"] != "tool":
            return []
        content = later[0]["content"]
        answer = later[0][self.answered], content.removeprefix("Error: "), content.startswith("Error: ")
        return [answer, *self.answers(later[1:])]

    def reply(self, text, calls, opaque):
        def call(id, name, args):
            function = {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)}
            extra = {"google": {"thought_signature": opaque}}
            return {"id": id, "type": "function", "function": function, "extra_content": extra}

        message = {"role": "assistant", "content": text, "tool_calls": [call(*it) for it in calls] or None}
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        reply = self.types.ChatCompletion(
            id="chatcmpl-1",
            object="chat.completion",
            created=0,
            model="scripted",
            choices=[{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            usage=usage | {"total_tokens": INPUT_TOKENS + OUTPUT_TOKENS},
        )
        return dump(reply)["choices"][0]["message"], dump(reply)


class Ollama(OpenAi):
    path, answered = "/api/chat", "tool_name"

    def __init__(self):
        from ollama import _types

        self.types = _types

    def check(self, body, headers):
        assert body["stream"] is False, "it would stream"
        self.types.ChatRequest.model_validate(body)
        self.types.Options.model_validate(body.get("options", {}), extra="forbid")
        for message in body["messages"]:
            self.types.Message.model_validate(message, extra="forbid")
        # The server ignores the schema keywords that it does not know.
        for tool in self.tools(body):
            del tool["parameters"]
        self.types.ChatRequest.model_validate(body, extra="forbid")

    def reply(self, text, calls, opaque):
        calls = [{"function": {"name": name, "arguments": args}} for _, name, args in calls]
        reply = self.types.ChatResponse(
            message={"role": "assistant", "content": text or "", "thinking": opaque, "tool_calls": calls or None},
            done=True,
            done_reason="stop",
            prompt_eval_count=INPUT_TOKENS,
            eval_count=OUTPUT_TOKENS,
        )
        return dump(reply)["message"], dump(reply)


APIS = {"gemini": Gemini, "anthropic": Anthropic, "openai": OpenAi, "ollama": Ollama}
