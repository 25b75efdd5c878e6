"""The wire: who may call, each revision's rules, and bad requests."""

import json
import socket
import subprocess

import pytest
from support import BIN, classes, request, wait_for

META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
MODERN = {"MCP-Protocol-Version": "2026-07-28", "Mcp-Method": "tools/call", "Mcp-Name": "help"}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content-Type": "application/x-www-form-urlencoded", "Accept": "*/*"}, 200),
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "http://localhost:6274", "Content-Type": "text/plain"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://localhost.pages.example"}, 403),
        ({"Origin": "http://192.0.2.1"}, 403),
        ({"Host": "rebound.example:7878", "Origin": "http://rebound.example:7878"}, 403),
        ({"Host": "Skills.example"}, 200),
        ({"Host": "[::1]:7878"}, 200),
    ],
)
def test_origin_and_host_are_checked(home, headers, status):
    home.set(ALLOWED_HOSTS="skills.example")
    home.serve()
    assert home.post(request("ping"), headers)[0] == status


def test_the_token_guards_every_route(home):
    home.set(DASHBOARD_AUTH_TOKEN="s3 cret")
    home.serve()
    ping = request("ping")
    assert [home.post(ping, path=path)[0] for path in ("/rpc", "/other", "/rpc?token=s3")] == [401] * 3
    assert home.post(ping, {"Authorization": "Bearer s3 cret"})[0] == 200
    assert home.post(ping, {"Cookie": "a=b; skillscript_dash=s3%20cret"})[0] == 200
    assert home.post(ping, path="/rpc?token=s3%20cret")[0] == 200


def test_a_public_address_needs_a_token(home):
    assert "SKILLSCRIPT_DASHBOARD_AUTH_TOKEN" in home.cli("serve", "--host", "0.0.0.0", "--port", "0", status=1).stderr


def test_each_revision_with_a_handshake_is_spoken(home):
    home.serve()
    for revision, is_structured in [("2024-11-05", 0), ("2025-03-26", 0), ("2025-06-18", 1), ("2025-11-25", 1)]:
        assert home.post(request("initialize", protocolVersion=revision))[1]["result"]["protocolVersion"] == revision
        _, reply = home.post(request("tools/call", name="list_triggers"), {"MCP-Protocol-Version": revision})
        assert reply["result"].get("structuredContent") == ({"result": []} if is_structured else None)
    assert home.post(request("initialize", protocolVersion="1999"))[1]["result"]["protocolVersion"] == "2025-11-25"
    notification = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    assert home.post(notification) == (202, None)
    assert home.post([request("ping"), notification]) == (200, [{"jsonrpc": "2.0", "id": 1, "result": {}}])


@pytest.mark.parametrize(
    ("method", "meta", "headers", "status", "code"),
    [
        ("tools/call", META, {"Mcp-Name": "=?base64?aGVscA==?="}, 200, None),
        ("tools/call", META, {"Mcp-Name": "skill_write"}, 400, -32020),
        ("tools/call", META, {"Mcp-Method": "tools/list"}, 400, -32020),
        ("tools/call", {}, {}, 400, -32602),
        ("tools/call", dict(list(META.items())[:1]), {}, 400, -32602),
        ("tools/call", dict.fromkeys(META, "2031-01-01"), {"MCP-Protocol-Version": "2031-01-01"}, 400, -32022),
        ("ping", META, {"Mcp-Method": "ping"}, 404, -32601),
    ],
)
def test_the_rules_of_the_stateless_revision(home, method, meta, headers, status, code):
    home.serve()
    got, reply = home.post(request(method, name="help", _meta=meta), MODERN | headers)
    assert (got, reply.get("error", {}).get("code")) == (status, code)


def test_a_wrong_argument_is_named(home):
    home.serve()
    assert "`inputs`" in home.refused("execute_skill", name="s", input={})["error"]
    assert (
        "`overwrite` takes true or false" in home.refused("skill_write", name="s", source="x", overwrite="no")["error"]
    )
    assert "Draft, Approved" in home.refused("skill_list", filter={"status": "draft"})["error"]


def test_the_server_outlives_bad_requests(home):
    home.serve()
    for body in ["[" * 100_000, b"\xff\xfe", "", "[]", "7", '{"id": {}, "method": "ping"}', '{"method": "tools/call"}']:
        assert home.post(body)[0] == 400
    with socket.create_connection(("127.0.0.1", home.port)) as link:
        link.sendall(b"POST /rpc HTTP/1.1\r\nHost: localhost\r\nContent-Length: 50000000\r\n\r\n")
        assert link.recv(12) == b"HTTP/1.1 413"
    assert home.post(request("ping"))[0] == 200


def test_stdio_answers_all_that_was_sent_before_the_end(home):
    lines = ["not json", "", "x" * (33 << 20), json.dumps(request("ping"))]
    done = subprocess.run([BIN, "mcp"], env=home.env, input="\r\n".join(lines), capture_output=True, text=True)
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32700, -32600, None]


def test_a_cancelled_call_stops_its_run(home):
    home.set(SHELL_ALLOWLIST="sh", FS_ALLOWLIST=home.files)
    started = home.files / "started"
    home.install("s", f'shell(argv=["sh", "-c", ": > {started}; sleep 600"])')
    with subprocess.Popen(
        [BIN, "mcp"], env=home.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        call = request("tools/call", name="execute_skill", arguments={"name": "s"})
        print(json.dumps(call), file=server.stdin, flush=True)
        wait_for(started.exists)
        cancel = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}}
        assert server.communicate(json.dumps(cancel), timeout=30)[0] == ""
    [record] = home.fires("s")
    assert classes(record) == ["RunInterrupted"]
    assert [effect["op"] for effect in record["uncertain_effects"]] == ["shell"]
