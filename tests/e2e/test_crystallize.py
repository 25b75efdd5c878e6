"""An agent's run becomes a script skill."""

import json
import os
import subprocess
import sys

import pytest
from cloudflare import Cloudflare
from mocks import Mock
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


def stop_of(home, request):
    """Why the skill stopped."""
    result = home.handle(request, status=1)["result"]
    [error] = result["errors"]
    assert (error["class"], error["message"][:9]) == ("OpError", "Stopped: ")
    return error["message"]


@pytest.mark.parametrize(
    ("wording", "read", "causes"),
    [
        (
            "Point {}.example.com at {}",
            ("list_dns_records", {}),
            {
                "blog": "2 items with name=blog.example.com",
                "pool": "2 items with name=pool.example.com",
                "none": "0 items with name=none.example.com",
                "note": "has type TXT, and this skill is for A",
            },
        ),
        (
            "Point the A record of {}.example.com at {}",
            ("list_dns_records", {}),
            {"pool": "2 items with type=A and name=pool.example.com", "note": "0 items"},
        ),
        (
            "Point the A record of {}.example.com at {}",
            ("find_dns_record", {"type": "A", "name": "mail.example.com"}),
            {"pool": "has 2 A records", "none": "has no A record"},
        ),
    ],
)
def test_the_skill_changes_no_record_unless_exactly_one_fits(home, zone, wording, read, causes):
    for record in ["TXT blog hello", "A blog 192.0.2.4", "A pool 192.0.2.5", "A pool 192.0.2.6", "TXT note hello"]:
        zone.add(*record.split())
    crystallize(home, solve(home, zone, wording.format("mail", "203.0.113.7"), [read], update(zone)))
    home.cli("approve", "made")
    contents = [it["content"] for it in zone.records]
    for name, cause in causes.items():
        assert cause in stop_of(home, wording.format(name, "198.51.100.4"))
    home.handle(wording.format("shop", "198.51.100.4"))
    assert [it["content"] for it in zone.records] == [contents[0], "198.51.100.4", *contents[2:]]


def test_a_record_is_created_only_if_none_is_found_and_changed_only_from_the_value_that_is_asked(home, zone):
    new = {"type": "A", "name": "new.example.com"}
    calls = [("find_dns_record", new)], [("create_dns_record", new | {"value": "203.0.113.7"})]
    crystallize(home, solve(home, zone, "Add the A record new.example.com for 203.0.113.7", *calls))
    home.cli("approve", "made")
    assert "find_dns_record" in stop_of(home, "Add the A record shop.example.com for 198.51.100.4")
    home.handle("Add the A record other.example.com for 198.51.100.4")
    assert [it["name"] for it in zone.records[3:]] == ["new.example.com", "other.example.com"]

    find = [("find_dns_record", {"type": "A", "name": "mail.example.com"})]
    run = solve(home, zone, "Change mail.example.com from 192.0.2.1 to 203.0.113.7", find, update(zone))
    home.cli("crystallize", run, "--name", "change")
    home.cli("approve", "change")
    assert "is 192.0.2.2" in stop_of(home, "Change shop.example.com from 192.0.2.1 to 198.51.100.9")
    home.handle("Change shop.example.com from 192.0.2.2 to 198.51.100.8")
    assert zone.records[1]["content"] == "198.51.100.8"


class Desk(Mock):
    """An MCP server with any tools. Those in `answers` give what their function does, and the others say ok."""

    def __init__(self, home):
        super().__init__(self.rpc)
        self.home, self.tools, self.answers, self.changes = home, [], {}, []

    def rpc(self, request):
        call = request.json
        if "id" not in call:
            return 202, b""
        reply, reads = {"jsonrpc": "2.0", "id": call["id"]}, ("get_", "list_", "find_")
        match call["method"]:
            case "initialize":
                info = {"name": "desk", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
            case "tools/list":
                hints = {name: {"readOnlyHint": name.startswith(reads)} for name in self.tools}
                schema = {"type": "object"}
                result = {"tools": [{"name": it, "inputSchema": schema, "annotations": hints[it]} for it in hints]}
            case "tools/call":
                name, arguments = call["params"]["name"], call["params"]["arguments"]
                if not name.startswith(reads):
                    self.changes.append(arguments)
                answer = self.answers.get(name, lambda **_: {"ok": True})(**arguments)
                failed = isinstance(answer, Exception)
                text = str(answer) if failed else json.dumps(answer)
                result = {"content": [{"type": "text", "text": text}], "isError": failed}
            case _:
                return 200, reply | {"error": {"code": -32601, "message": "no such method"}}
        return 200, reply | {"result": result}

    def learn(self, task, *calls, **answers):
        """The flags of the approved skill that comes of these calls, one a turn."""
        self.tools, self.answers = sorted({name for name, _ in calls}), answers
        tools = [f"desk.{name}" for name in self.tools]
        self.home.define("a.json", {"name": "operator", "type": "subagent", "autonomous": True, "tools": tools})
        connector = {"class": "HttpMcpConnector", "config": {"endpoint": self.url}}
        with ScriptedModel("gemini", [*([call] for call in calls), "Done."]) as model:
            self.home.wire(substrate={"local_model": model.substrate}, desk=connector)
            run = json.loads(self.home.cli("agent", "operator", task, "--json").stdout)["trace_id"]
        self.home.wire(desk=connector)
        flags = crystallize(self.home, run)["flags"]
        self.home.cli("approve", "made")
        self.changes.clear()
        return "\n".join(flags)

    def serve(self, request):
        self.home.handle(request)
        return self.changes


@pytest.fixture
def desk(home):
    with Desk(home) as server:
        yield server


@pytest.mark.parametrize(
    ("wording", "seen", "other", "cause"),
    [
        ("Restart {} if it is down", {"phase": "down"}, {"phase": "up"}, "phase of desk.get_status is up"),
        ("Restart {} unless it is running", {"it": {"running": False}}, {"it": {"running": True}}, "is true"),
        ("Make sure {} works", {"state": "down"}, {"state": "up"}, "only if it is down"),
        ("Make sure {} works", [], [{"pid": 1}], "only if it is empty"),
        ("Make sure {} works", {"items": []}, {"items": [1]}, "only if it is empty"),
        ("Make sure {} works", {"items": []}, {"error": "busy"}, "items of desk.get_status"),
        ("Make sure {} works", [{"fault": "disk"}], [], "only if it is not empty"),
        ("Make sure {} works", {"error": "gone"}, {"pid": 1}, "error of desk.get_status is empty"),
    ],
)
def test_a_read_that_led_to_a_change_becomes_a_guard(home, desk, wording, seen, other, cause):
    flags = desk.learn(
        wording.format("nginx"),
        ("get_status", {"service": "nginx"}),
        ("restart", {"service": "nginx"}),
        get_status=lambda service: other if service == "postgres" else seen,
    )
    assert "The skill stops unless" in flags
    assert cause in stop_of(home, wording.format("postgres"))
    assert desk.serve(wording.format("redis")) == [{"service": "redis"}]


@pytest.mark.parametrize(
    ("answer", "flag"),
    [({"load": 97.5}, "No op uses what desk.get_load gave"), (LookupError("404"), "desk.get_load failed")],
)
def test_a_condition_that_cannot_be_derived_is_flagged(desk, answer, flag):
    calls = ("get_load", {"service": "nginx"}), ("restart", {"service": "nginx"})
    assert flag in desk.learn("Restart nginx if need be", *calls, get_load=lambda service: answer)


def test_a_read_that_is_repeated_after_the_change_is_no_detour(home, desk):
    find = ("find_user", {"name": "bob"})
    desk.learn(
        "Add user bob",
        *(find, ("create_user", {"name": "bob"}), find),
        find_user=lambda name: {"ok": name == "alice" or {"name": name} in desk.changes},
    )
    assert "ok of desk.find_user is true" in stop_of(home, "Add user alice")
    assert desk.serve("Add user carol") == [{"name": "carol"}]


@pytest.mark.parametrize(
    ("task", "calls", "answers", "flag", "request_", "sent"),
    [
        pytest.param(
            "Give ticket 1 to alice",
            [("list_users", {"page": 1}), ("set_owner", {"ticket": 1, "owner": "alice", "priority": 1})],
            {},
            "chose priority=1",
            "Give ticket 42 to bob",
            {"ticket": 42, "owner": "bob", "priority": 1},
            id="a small number under other names",
        ),
        pytest.param(
            "Set the quota of alice to the default",
            [("get_user", {"name": "alice"}), ("set_quota", {"user": "alice", "gb": 100})],
            {"get_user": lambda name: {"uid": 100 if name == "alice" else 7342}},
            "RESULT_1.uid has the same value",
            "Set the quota of bob to the default",
            {"user": "bob", "gb": 100},
            id="a small number in a result",
        ),
        pytest.param(
            "Assign ticket 5 to its reporter",
            [("get_ticket", {"id": 5}), ("set_owner", {"id": 5, "owner": "alice"})],
            {"get_ticket": lambda id: {"assignee": "alice", "reporter": "alice" if id == 5 else "bob"}},
            "may have come from RESULT_1.assignee",
            "Assign ticket 6 to its reporter",
            {"id": 6, "owner": "bob"},
            id="the field that the request names",
        ),
        pytest.param(
            "Rename project apollo to zeus",
            [("get_project", {"name": "apollo"}), ("set_name", {"id": "apollo", "new": "zeus"})],
            {"get_project": lambda name: {"id": name.lower(), "name": name}},
            "both the input name and RESULT_1.id",
            "Rename project Gemini to hera",
            {"id": "gemini", "new": "hera"},
            id="an id that was looked up",
        ),
        pytest.param(
            "Move web to the least loaded host",
            [("get_load", {}), ("move", {"app": "web", "host": "node-a"})],
            {"get_load": lambda: {"primary": {"host": "node-a"}, "secondary": {"host": "node-b"}}},
            "primary, one of 2 like fields",
            "Move api to the least loaded host",
            {"app": "api", "host": "node-a"},
            id="a choice among fields",
        ),
        pytest.param(
            "Deploy billing",
            [("deploy", {"app": "billing", "namespace": "billing"})],
            {},
            "also fills app",
            "Deploy search",
            {"app": "search", "namespace": "search"},
            id="one word for two arguments",
        ),
        pytest.param(
            "Scale web to 3 replicas in zone 3",
            [("scale", {"zone": 3, "app": "web", "replicas": 3})],
            {},
            "",
            "Scale api to 5 replicas in zone 1",
            {"app": "api", "replicas": 5, "zone": 1},
            id="two places with names",
        ),
        pytest.param(
            "Resize logo to 64 by 64",
            [("resize", {"image": "logo", "across": 64, "down": 64})],
            {},
            "only their order",
            "Resize icon to 16 by 32",
            {"image": "icon", "across": 16, "down": 32},
            id="two places without names",
        ),
        pytest.param(
            "Set the ttl of web to 300",
            [("set_ttl", {"app": "wrong", "ttl": 300}), ("set_ttl", {"app": "web", "ttl": 300})],
            {"set_ttl": lambda app, ttl: {"error": "no such app"} if app == "wrong" else {"ok": True}},
            "no such app",
            "Set the ttl of api to 60",
            {"app": "api", "ttl": 60},
            id="an error that was put right",
        ),
        pytest.param(
            "Give High priority to region eu",
            [("set_priority", {"priority": "high", "region": "EU"})],
            {},
            "",
            "Give Low priority to region us",
            {"priority": "low", "region": "US"},
            id="case and short words",
        ),
        pytest.param(
            "Greet alice",
            [("greet", {"who": "Alice"})],
            {},
            'wrote "Alice" for "alice"',
            "Greet bob",
            {"who": "bob"},
            id="a case that no filter makes",
        ),
        pytest.param(
            "Mute web for 2 hours",
            [("mute", {"app": "web", "minutes": 120})],
            {},
            'the request\'s "2"',
            "Mute api for 2 hours",
            {"app": "api", "minutes": 120},
            id="a value that no call has",
        ),
    ],
)
def test_an_argument_follows_its_likeliest_source_and_doubt_is_flagged(
    desk, task, calls, answers, flag, request_, sent
):
    flags = desk.learn(task, *calls, **answers)
    assert flag in flags if flag else not flags
    assert desk.serve(request_) == [sent]


@pytest.mark.parametrize("count", [1, 2])
def test_a_list_that_was_worked_through_is_never_left_half_done(home, desk, count):
    desk.learn(
        "Close all tickets of alice",
        ("list_tickets", {"owner": "alice"}),
        *[("close", {"id": f"alice-{number}"}) for number in range(count)],
        list_tickets=lambda owner: [{"id": f"{owner}-{it}"} for it in range(3 if owner == "bob" else count)],
    )
    assert "3 items" in stop_of(home, "Close all tickets of bob")
    assert desk.serve("Close all tickets of carol") == [{"id": f"carol-{number}"} for number in range(count)]


def test_a_field_that_is_named_after_an_input_serves_no_other_value(home, desk):
    directory = {"alice": {"email": "a@example.com"}, "bob": {"email": "b@example.com"}}
    calls = ("get_people", {}), ("send", {"email": "a@example.com", "name": "alice"})
    assert "cannot follow the input" in desk.learn("Invite alice", *calls, get_people=lambda: directory)
    assert "only name=alice, not bob" in stop_of(home, "Invite bob")
    assert not desk.changes


def test_every_pick_is_checked_before_the_first_change(home, desk):
    desk.learn(
        "Retire web and api",
        *[("list_apps", {}), ("retire", {"id": "app-1"}), ("retire", {"id": "app-2"})],
        list_apps=lambda: [{"id": f"app-{at}", "name": it} for at, it in enumerate(["web", "api", "db"], 1)],
    )
    assert "0 items with name=cache" in stop_of(home, "Retire db and cache")
    assert desk.serve("Retire db and web") == [{"id": "app-3"}, {"id": "app-1"}]
