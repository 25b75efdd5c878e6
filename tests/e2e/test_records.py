"""CRUD skills and their storage."""

import json
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

TODO = {"name": "todo", "label": "Tasks", "fields": ["title", "note"]}
FAR = {"command": sys.executable, "args": [str(Path(__file__).with_name("record_server.py"))]}


def titles(home, *options, name="todo", **filters):
    return [item["title"] for item in home.execute(name, *options, action="query", **filters)["final_vars"]["items"]]


@pytest.mark.parametrize("kind", ["sqlite", "memory", {"type": "mcp", "config": {"connector": "far"}}])
def test_records_are_private_to_their_skill_and_their_user(home, kind):
    home.wire(substrate={"record_store": kind}, far={"class": "RemoteMcpConnector", "config": FAR})
    home.set(MCP_CALLER_IDENTITY_HEADER="X-User")
    home.define("todo.json", TODO | {"seed": [{"title": "welcome"}]})
    home.define("work.json", TODO | {"name": "todo_work"})
    home.serve()

    def ask(user, action, name="todo", **fields):
        inputs = {"action": action} | fields
        failed, result = home.call("execute_skill", {"X-User": user} if user else {}, name=name, inputs=inputs)
        found = result["final_vars"].get("items")
        return not failed if found is None else [(it["title"], it.get("note")) for it in found]

    assert ask("ana", "create", title="milk", note="subprocess {x} 100%")
    assert ask("ana", "create", name="todo_work", title="report")
    assert ask("ana", "query") == [("welcome", None), ("milk", "subprocess {x} 100%")]
    for other in ("bo", None):
        assert not ask(other, "update", title="milk", note="stolen")
        assert not ask(other, "delete", title="milk")
        assert ask(other, "delete", title="welcome")
        assert ask(other, "query") == []
    assert ask("ana", "update", title="milk", note="oat")
    assert ask("ana", "query", note="oat") == [("milk", "oat")]
    [hers] = home.call("skill_preflight", {"X-User": "ana"}, name="todo", fire_limit=1)[1]["recent_fires"]
    assert "oat" in str(home.call("run_read", {"X-User": "ana"}, run_id=hers["trace_id"])[1])
    assert "another user's" in home.refused("run_read", run_id=hers["trace_id"])["error"]
    assert "oat" not in str(home.tool("skill_preflight", name="todo")["recent_fires"])
    assert home.refused("execute_skill", name="todo", inputs={"action": "query"}, context={"user_id": "ana"})
    assert home.refused("execute_skill", name="todo", inputs={"action": "query", "user_id": "ana"})


def test_seeds_come_once_however_often_the_program_starts(home):
    home.define("todo.json", TODO | {"seed": [{"title": "welcome"}]})
    assert titles(home) == titles(home) == ["welcome"]
    home.execute("todo", action="delete", title="welcome")
    assert titles(home) == []


@pytest.mark.embedded
def test_a_file_of_skillify_opens_past_a_thousand_records_and_is_queried_by_an_index(home):
    old = home.files / "old.db"
    rows = [{"id": f"todo_{n:03}", "title": str(n), "note": f"n{n % 100}"} for n in range(1, 1001)]
    rows += [
        {"id": "todo_work_2000", "title": "other", "note": "n7"},
        {"id": "todo_1001", "title": "a", "user_id": "ana"},
    ]
    with closing(sqlite3.connect(old)) as database, database:
        database.execute("CREATE TABLE skill_items (id TEXT PRIMARY KEY, data TEXT NOT NULL)")
        database.executemany("INSERT INTO skill_items VALUES (?, ?)", [(it["id"], json.dumps(it)) for it in rows])
    home.wire(substrate={"record_store": {"type": "sqlite", "config": {"dbPath": str(old)}}})
    home.define("todo.json", TODO)
    assert titles(home, note="n7") == [str(n) for n in range(7, 1000, 100)]
    assert titles(home, "--user", "ana") == ["a"]
    with ThreadPoolExecutor(8) as pool:
        made = pool.map(lambda n: home.execute("todo", action="create", title=f"t{n}"), range(24))
    assert sorted(it["final_vars"]["item"]["id"] for it in made) == [f"todo_{n}" for n in range(1002, 1026)]
    home.execute("todo", action="delete", title=titles(home)[-1])
    assert home.execute("todo", action="create", title="last")["final_vars"]["item"]["id"] == "todo_1026"
    with closing(sqlite3.connect(old)) as database:
        assert any(
            "note" in sql
            for (sql,) in database.execute("SELECT sql FROM sqlite_schema WHERE type = 'index' AND sql > ''")
        )


def test_bad_requests_are_refused_and_change_nothing(home):
    home.define("todo.json", TODO)
    home.execute("todo", action="create", title="milk")
    for inputs, cause in [
        ({}, "`action` is missing"),
        ({"action": "drop"}, "drop"),
        ({"action": "create", "title": " "}, "Give a value"),
        ({"action": "delete"}, "title"),
        ({"action": "update", "title": "milk"}, "a field to change"),
        ({"action": "query", "titel": "x"}, "Did you mean `title`"),
    ]:
        assert cause in home.error("todo", "--user", "ana", **inputs)
    assert (
        "Would delete"
        in home.cli("execute", "todo", "--mechanical", "--input=action=delete", "--input=title=milk").stdout
    )
    assert (titles(home), titles(home, "--user", "ana")) == (["milk"], [])


def test_replies_follow_the_locale(home):
    home.define("todo.json", TODO | {"config": {"tone": "gentle"}})
    replies = [home.reply("todo", "--locale", it, action="create", title="x") for it in ("fr", "zh-CN", "es_MX")]
    assert replies == ["Of course. Added to Tasks: x", "好的，已添加Tasks：x", "Claro. Añadido a Tasks: x"]
    home.env["LANG"] = "es_ES.UTF-8"
    run = home.execute("todo", action="query")
    assert run["outputs"]["text"].startswith("Tasks: 3 registros")
    del home.env["LANG"]
    assert home.replays(run["trace_id"])


@pytest.mark.embedded
def test_storage_that_is_down_fails_the_call(home):
    far = {"class": "HttpMcpConnector", "config": {"endpoint": "http://127.0.0.1:1"}}
    home.wire(substrate={"record_store": {"type": "mcp", "config": {"connector": "far"}}}, far=far)
    home.define("todo.json", TODO)
    assert "storage is unavailable" in home.error("todo", action="query")


def test_a_field_called_user_id_changes_no_owner(home):
    home.define("todo.json", TODO)
    home.execute("todo", "--user", "ana", action="create", title="old")
    home.define("todo.json", TODO | {"fields": ["title", "user_id"]})
    home.execute("todo", "--user", "ana", action="update", title="old", user_id="bo")
    home.execute("todo", action="create", title="planted", user_id="ana")
    assert titles(home, "--user", "ana") == ["old"]
    assert titles(home) == ["planted"]
    home.define("todo.json", TODO)
    assert titles(home, "--user", "bo") == []
    assert "planted" not in titles(home, "--user", "ana")
