"""`choices=` and `schema=`, on mocks of each provider's API."""

import json

import pytest
from mocks import ollama

SCHEMA = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
USAGE = {"input_tokens": 1, "output_tokens": 1}
# How each answers, and the field in which it takes a schema.
PROVIDERS = {
    "ollama": (lambda text: ollama(text)[1], "format"),
    "openai": (lambda text: {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]}, "response_format"),
    "anthropic": (
        lambda text: {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": USAGE},
        "output_config",
    ),
    "gemini": (
        lambda text: {"candidates": [{"content": {"parts": [{"text": text}]}, "finishReason": "STOP"}]},
        "generationConfig",
    ),
}


@pytest.mark.parametrize("provider", PROVIDERS)
def test_an_answer_has_the_form_that_was_asked_for_or_the_op_fails(home, mock, provider):
    shape, field = PROVIDERS[provider]
    config = {"defaultModelTag": "m", "baseUrl": mock.url, "apiKey": "test-key"}
    home.wire(substrate={"local_model": {"type": provider, "config": config}})
    home.install("pick", '$ llm prompt="?" choices=["urgent", "not urgent"] -> A', 'emit(text="${A}")')
    home.install("fill", f'$ llm prompt="?" schema={json.dumps(SCHEMA)} -> A', """emit(text="${A.n|add:"1"}")""")

    def ask(name, answer, status=0):
        mock.answer = lambda request: (200, shape(answer))
        return home.execute(name, status=status)["transcript"]

    assert ask("pick", "Not urgent.") == ["not urgent"]
    assert '"not urgent"' in json.dumps(mock.requests[-1].json[field])
    assert ask("fill", '```json\n{"n": 4}\n```') == ["5"]
    assert '"required": ["n"]' in json.dumps(mock.requests[-1].json[field])
    assert ask("pick", "I cannot say", status=1) == ask("fill", '{"n": "four"}', status=1) == []
