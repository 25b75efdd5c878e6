import asyncio
import datetime
import gc
import signal
import threading
from dataclasses import dataclass
from enum import Enum
from typing import Annotated, Literal

import pytest
from cloudflare import Cloudflare
from mocks import Mock
from pydantic import BaseModel
from skillfile import AgentError, SkillAgent, SkillfileError, dns_skills, monitoring_skills
from vendors import ScriptedModel

VARIABLES = {
    "gemini": ("GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
    "anthropic": ("ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
    "openai": ("OPENAI_API_KEY", "OPENAI_BASE_URL"),
}


@pytest.fixture
def scripted(monkeypatch):
    def start(turns, vendor="gemini"):
        model, (key, url) = ScriptedModel(vendor, turns), VARIABLES[vendor]
        monkeypatch.setenv(key, "test-key")
        monkeypatch.setenv(url, model.url)
        return model

    return start


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b


async def probe(host: str) -> dict:
    await asyncio.sleep(0)
    return {"ok": 1 / len(host) > 1}


@pytest.mark.parametrize("vendor", VARIABLES)
@pytest.mark.parametrize("way", ["blocking", "awaited", "blocking inside a loop"])
def test_each_call_is_made_checked_and_shown(scripted, capsys, caplog, tmp_path, vendor, way):
    agent = SkillAgent([add, probe], instructions="Count.")
    calls = [("add", {"a": 2}), ("probe", {"host": "ab"}), ("probe", {"host": ""}), ("add", {"a": "x"}), ("rm", {})]

    async def inside():
        return await agent.arun("go") if way == "awaited" else agent.run("go")

    with scripted([calls, "Three."], vendor) as model:
        assert (agent.run("go") if way == "blocking" else asyncio.run(inside())) == "Three."
        assert "ZeroDivisionError" in str(model.results()[2])
    assert agent.calls[0].result == 3
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()[::2]] == ["✅", "⚠️", "❌", "❌", "❌"]
    assert "in probe" in caplog.text
    assert list(tmp_path.iterdir()) == []


def test_the_budget_is_twenty_calls_on_the_callers_thread(scripted):
    threads = []

    def note():
        threads.append(threading.current_thread())

    with scripted([[("note", {})]]), pytest.raises(AgentError, match="20 calls"):
        SkillAgent([note]).run("go")
    assert threads == [threading.current_thread()] * 20


def test_a_model_needs_its_own_vendors_key(scripted):
    with scripted(["Hi."], "openai") as model, pytest.raises(AgentError, match=r"set GEMINI_API_KEY$"):
        SkillAgent([], model="gemini-x").run("go")
    assert model.requests == []


class Size(Enum):
    SMALL = "s"


@dataclass
class Box:
    size: Size
    due: datetime.date | None = None


class Street(BaseModel):
    name: str


class Address(BaseModel):
    street: Street


def test_hints_and_docstrings_give_the_schema_and_the_values(scripted, capsys):
    def ship(
        boxes: list[Box],
        /,
        to: "Address",
        by: Literal["air", "sea"] = "sea",
        note: Annotated[str | None, "Why."] = None,
    ):
        """Send boxes.

        Args:
            by (str): The way,
                if it matters.
        """
        assert (boxes, to) == ([Box(Size.SMALL, datetime.date(2030, 1, 2))], Address(street=Street(name="Mill")))
        return boxes[0]

    agent, given = (
        SkillAgent([ship]),
        {"boxes": [{"size": "s", "due": "2030-01-02"}], "to": {"street": {"name": "Mill"}}},
    )
    with scripted([[("ship", given)], "Sent."], "openai") as model:
        agent.run("go")
    tool = model.requests[0].json["tools"][0]["function"]
    assert (tool["description"], tool["parameters"]["required"]) == ("Send boxes.", ["boxes", "to"])
    by = {"type": "string", "enum": ["air", "sea"], "description": "The way, if it matters.", "default": "sea"}
    assert tool["parameters"]["properties"]["by"] == by
    assert tool["parameters"]["properties"]["note"] == {"type": "string", "description": "Why."}
    assert agent.calls[0].result == given["boxes"][0]
    agent.show_catalog()
    assert "ship(boxes, to, by, note)\n      Send boxes." in capsys.readouterr().out


def test_what_cannot_be_a_tool_is_named():
    def lock(thread: threading.Thread): ...

    for skills, cause in ([add, 3], r"skills\[1\]"), ([add, add], "two functions"), ([lock], "`thread` of lock"):
        with pytest.raises((TypeError, ValueError), match=cause):
            SkillAgent(skills)


def test_the_dns_functions_keep_to_their_zone(scripted, monkeypatch):
    with Cloudflare() as zone:
        for name, value in zone.variables.items():
            monkeypatch.setenv(name, value)
        dns_skills.configure(base_url=zone.url, resolvers=zone.endpoints["resolvers"])
        record = {"domain": "example.com", "type": "A", "name": "api", "value": "203.0.113.50"}
        with scripted([[("create_dns_record", record)], "Made."]):
            SkillAgent([dns_skills.create_dns_record]).run("go")
        dns_skills.update_dns_record(dns_skills.find_dns_record("example.com", "A", "api")["record_id"], "203.0.113.7")
        assert "203.0.113.7" in str(dns_skills.list_dns_records("example.com"))
        assert dns_skills.validate_dns("api.example.com", "203.0.113.7")["ok"]
        assert not dns_skills.check_propagation("api.example.com", "203.0.113.50")["ok"]
        for wrong in {"domain": "example.org"}, {"type": "NS"}:
            with pytest.raises(SkillfileError):
                dns_skills.create_dns_record(**record | wrong)
        assert len(zone.writes) == 2


def test_monitoring_reaches_a_private_host_only_once_it_is_allowed():
    with Mock() as site:
        endpoints = {"rdap_bootstrap_url": site.url, "whois_server": site.host}
        monitoring_skills.configure(**endpoints)
        with pytest.raises(SkillfileError):
            monitoring_skills.check_url_status(site.url)
        with pytest.raises(SkillfileError):
            monitoring_skills.check_ssl_certificate(site.host)
        monitoring_skills.configure(allow_hosts=[site.host], **endpoints)
        assert monitoring_skills.check_url_status(site.url)["status"] == 200
        with pytest.raises(SkillfileError, match="domain"):
            monitoring_skills.check_domain_whois("")


@pytest.mark.parametrize("is_awaited", [False, True])
def test_generators_and_odd_exceptions_give_results(scripted, is_awaited):
    def count():
        yield from (1, 2)

    async def stream():
        yield {"a": 1}.values()

    def first():
        return next(iter([]))

    async def abandoned():
        raise asyncio.CancelledError

    agent = SkillAgent([count, stream, first, abandoned])
    with scripted([[(it.__name__, {}) for it in agent.skills], "Done."]):
        assert (asyncio.run(asyncio.wait_for(agent.arun("go"), 30)) if is_awaited else agent.run("go")) == "Done."
    assert [call.result for call in agent.calls[:2]] == [[1, 2], [[1]]]
    assert "StopIteration" in agent.calls[2].error
    assert "cancelled" in agent.calls[3].error


@pytest.mark.parametrize("is_async", [False, True])
def test_ctrl_c_ends_a_blocking_run_inside_a_loop(scripted, is_async):
    def interrupt():
        signal.raise_signal(signal.SIGINT)

    async def interrupt_and_wait():
        interrupt()
        await asyncio.Event().wait()

    async def main():
        SkillAgent([tool]).run("go")

    tool = interrupt_and_wait if is_async else interrupt
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with scripted([[(tool.__name__, {})], "Done."]) as model, pytest.raises(KeyboardInterrupt):
        asyncio.run(main())
    signal.signal(signal.SIGINT, previous)
    assert len(model.requests) == 1


def test_an_agent_keeps_its_loop_between_requests(scripted):
    loops = []

    async def note() -> dict:
        loops.append(asyncio.get_running_loop())
        return {"values": {"a": 1}.values()}

    agent = SkillAgent([note], verbose=False)
    for _ in range(2):
        with scripted([[("note", {})], "Done."]):
            agent.run("go")
    assert (loops[0], agent.calls[0].result) == (loops[1], {"values": [1]})
    del agent
    gc.collect()
    assert loops[0].is_closed()
