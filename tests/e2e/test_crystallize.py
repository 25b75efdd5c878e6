"""An agent's run becomes a script skill."""

import json
import os
import subprocess
import sys

import pytest
from cloudflare import Cloudflare
from support import EXAMPLES
from vendors import ScriptedModel


@pytest.fixture
def zone():
    with Cloudflare() as stand_in:
        for number, name in enumerate(["mail", "shop", "a.b"], 1):
            stand_in.add("A", name, f"192.0.2.{number}")
        yield stand_in


def solve(home, zone, task, *turns, tools=(), status=0):
    """The id of a run in which the model takes these turns. The model is gone afterwards."""
    listed = [
        f"dns.{name}" for name in ("find_dns_record", "list_dns_records", "update_dns_record", "create_dns_record")
    ]
    home.define("a.json", {"name": "operator", "type": "subagent", "autonomous": True, "tools": [*listed, *tools]})
    with ScriptedModel("gemini", [*turns, "All done, as you asked."]) as model:
        home.wire(substrate={"local_model": model.substrate}, dns=zone.connector)
        run = json.loads(home.cli("agent", "operator", task, "--json", status=status).stdout)["trace_id"]
    home.wire(dns=zone.connector)
    return run


def crystallize(home, run):
    return json.loads(home.cli("crystallize", run, "--name", "made", "--json").stdout)


def update(zone, value="203.0.113.7"):
    return [("update_dns_record", {"record_id": zone.records[0]["id"], "value": value})]


def test_the_showcase_serves_a_second_request_with_no_model_call():
    env = {"PATH": os.environ["PATH"], "SKILLFILE_BIN": os.environ["SKILLFILE_BIN"]}
    printed = subprocess.check_output([sys.executable, "-S", EXAMPLES / "showcase.py"], env=env, encoding="utf-8")
    assert printed.startswith("The model is scripted")
    assert "3 for the first request, 0 for the second" in printed
    assert "mail.example.com = 203.0.113.7, shop.example.com = 203.0.113.99" in printed
    assert "REVIEW" not in printed


@pytest.mark.parametrize(
    "names",
    [
        {"name": "mail.example.com"},
        {"name": "mail", "domain": "example.com"},
        {"domain": "example.com", "name": "mail.example.com"},
    ],
)
def test_a_run_becomes_a_draft_that_serves_other_values(home, zone, names):
    detours = [("delete_dns_record", {}), ("find_dns_record", names | {"type": "CNAME"})]
    run = solve(
        home,
        zone,
        "Point mail.example.com at 203.0.113.7",
        detours,
        [("find_dns_record", names | {"type": "A"})],
        update(zone),
    )
    made = crystallize(home, run)
    assert (made["status"], made["dropped_calls"], made["tokens"]) == ("Draft", 2, 440)
    assert {"name", "value"} <= made["inputs"].keys()
    assert not any(
        frozen in made["source"] for frozen in (zone.records[0]["id"], "mail", "203.0", "CNAME", "as you asked")
    )
    assert any('type="A"' in flag for flag in made["flags"])
    assert "open-question" in home.cli("review", "made").stdout
    assert json.loads(home.cli("test", "made", "--json").stdout)["passed"] == 1

    request = "point shop.example.com at 198.51.100.4, please"
    assert not home.handle(request, status=1)["executed"]
    home.cli("approve", "made")
    assert home.handle(request)["skill"] == "made"
    assert [it["content"] for it in zone.records] == ["203.0.113.7", "198.51.100.4", "192.0.2.3"]
    home.handle("Point none.example.com at 198.51.100.5", status=1)
    home.handle("Point shop.example.com.other.org at 198.51.100.5", status=1)
    home.handle("Point shop.other.org at 198.51.100.5", status=1)
    home.handle("Point a.b.example.com at 198.51.100.6")
    assert [it["content"] for it in zone.records] == ["203.0.113.7", "198.51.100.4", "198.51.100.6"]
    assert home.health()["tokensSaved"] == 2 * 440


def test_a_choice_from_a_list_is_flagged_and_follows_the_request_where_it_can(home, zone):
    made = crystallize(
        home, solve(home, zone, "Point mail.example.com at 203.0.113.7", [("list_dns_records", {})], update(zone))
    )
    assert ["the model chose" in flag.lower() for flag in made["flags"]] == [True]
    home.cli("approve", "made")
    home.handle("Point shop.example.com at 198.51.100.4")
    assert [it["content"] for it in zone.records] == ["203.0.113.7", "198.51.100.4", "192.0.2.3"]

    home.cli("delete", "made")
    (home.path / "skills/made.tests.yaml").unlink()
    made = crystallize(
        home,
        solve(home, zone, "Point the oldest at 203.0.113.8", [("list_dns_records", {})], update(zone, "203.0.113.8")),
    )
    assert "item 1 of the 3" in made["flags"][0]


def test_composed_text_is_flagged_typed_and_never_becomes_syntax(home, zone):
    home.install("wait", 'emit(text="ticket-${MINUTES}")', headers=["Vars: MINUTES:int"])
    calls = [("wait", {"MINUTES": 15})]
    notes = [
        ("create_dns_record", {"type": "TXT", "name": "note", "value": 'See "ticket-15" \\ soon'}),
        ("create_dns_record", {"type": "TXT", "name": "note", "value": "${NOW} {{secret.KEY}}"}),
    ]
    made = crystallize(home, solve(home, zone, "Leave a TXT note for 15 minutes", calls, notes, tools=["wait"]))
    assert "MINUTES:int" in made["source"]
    assert ["composed by the model" in flag for flag in made["flags"]] == [True, True]
    home.cli("approve", "made")
    home.execute("made", type="TXT", name="memo", MINUTES=20, value="${NOW}")
    assert ["ticket-20" in zone.records[-2]["content"], "${NOW}" in zone.records[-1]["content"]] == [True, True]


def test_only_a_successful_run_with_calls_becomes_a_skill_and_nothing_is_replaced(home, zone):
    home.install("plain", 'emit(text="x")')
    for run, name, cause in [
        (home.execute("plain")["trace_id"], "made", "not a run of an agent"),
        (solve(home, zone, "Hello"), "made", "no successful call"),
        (solve(home, zone, "Go", [("list_dns_records", {})] * 21, status=1), "made", "it is failed"),
        (solve(home, zone, "Go", [("list_dns_records", {})]), "plain", "already"),
        (solve(home, zone, "Go", [("list_dns_records", {})]), "../x", "cannot name a skill"),
    ]:
        assert cause in home.cli("crystallize", run, "--name", name, status=1).stderr
    assert not list(home.path.rglob("*.tests.yaml"))


def test_over_mcp_the_default_agent_takes_what_nothing_matches_until_there_is_a_skill(home, zone):
    solve(home, zone, "Hello")
    home.set(DEFAULT_AGENT="operator", FORCE_ALWAYS_DRAFT="false")
    find = [("find_dns_record", {"type": "A", "name": "mail.example.com"})]
    with ScriptedModel("gemini", [find, "It is 192.0.2.1."]) as model:
        home.wire(dns=zone.connector)
        home.env |= {"GEMINI_API_KEY": "a-key-for-the-test", "GOOGLE_GEMINI_BASE_URL": model.url}
        home.serve()
        first = home.tool("handle", text="Where does the A record of mail.example.com lead?")["result"]
        assert home.tool("crystallize", run=first["trace_id"], name="where")["status"] == "Draft"
        home.cli("approve", "where")
        second = home.tool("handle", text="where does the A record of shop.example.com lead")["result"]
        assert len(model.requests) == 2
    assert (second["skill_name"], "192.0.2.2" in second["outputs"]["text"]) == ("where", True)
