"""Homes as released versions stored them. They are never made again: a new format adds a home beside them."""

import json
import shutil
from pathlib import Path

import pytest

HOMES = sorted(Path(__file__).with_name("homes").iterdir())


@pytest.mark.parametrize("stored", HOMES, ids=lambda path: path.name)
def test_a_stored_home_opens_whole(home, stored):
    shutil.copytree(stored, home.path)
    [record] = home.fires("note")
    assert (record["inputs"], record["emissions"]) == ({"TEXT": "milk"}, ["kept milk"])
    assert json.loads(home.cli("replay", record["trace_id"]).stdout)["matches"]

    home.serve()
    assert home.tool("data_read", id=record["ops"][0]["result"]["id"])["summary"] == "milk 天气"
    [trigger] = home.tool("list_triggers")
    assert (trigger["name"], trigger.get("awaitingApproval")) == ("@daily", None)
    versions = home.tool("skill_preflight", name="note")["versions"]
    read = [home.tool("skill_read", name="note", version=version["version"]) for version in versions]
    assert [(it["status"], "edited" in it["source"]) for it in read] == [("Draft", 0), ("Approved", 0), ("Draft", 1)]
    assert home.run("note", TEXT="eggs")["transcript"] == ["kept eggs"]
    home.cli("approve", "note")
    assert home.run("note", TEXT="eggs")["transcript"] == ["edited eggs"]


@pytest.mark.parametrize("stored", [it for it in HOMES if not it.name.startswith("v1")], ids=lambda path: path.name)
def test_a_waiting_run_its_state_its_message_and_a_standing_approval_are_kept(home, stored):
    shutil.copytree(stored, home.path)
    home.serve()
    assert [it["content"] for it in home.tool("inbox_read", agent="ops")["messages"]] == ["run 1", "run 2"]
    [run] = [it["trace_id"] for it in home.fires("count") if it["status"] == "waiting"]
    home.cli("confirm", run)
    assert json.loads(home.cli("state", "count").stdout) == {"N": 2}
    assert [it["action"] for it in json.loads(home.cli("decisions", "count", "--json").stdout)] == ["confirmed"] * 2 + [
        "approved"
    ]
    edit = home.tool("skill_read", name="count")["source"].replace("Go?", "Go on?")
    assert home.tool("skill_write", name="count", source=edit, overwrite=True)["status"] == "Approved"


@pytest.mark.parametrize("stored", [it for it in HOMES if it.name[:2] not in ("v1", "v2")], ids=lambda path: path.name)
def test_a_definitions_approval_its_records_and_a_runs_context_are_kept(home, stored):
    shutil.copytree(stored, home.path)
    [greeted], [created] = home.fires("greet"), home.fires("todo")
    assert all(home.replays(run["trace_id"]) for run in (greeted, created))
    assert "Hello ana, in Oslo" in json.dumps(home.show(greeted["trace_id"]))
    [item] = home.execute("todo", "--user", "ana", action="query")["final_vars"]["items"]
    assert (item["title"], item["due"]) == ("milk 天气", "Friday")
    assert home.execute("todo", "--user", "bo", action="query")["final_vars"]["items"] == []
    assert home.reply("greet", "--user", "bo", "--context", "location=Rome") == "Hello bo, in Rome"
    home.define("base.yaml", "name: base\ndefault: other\n")
    assert "`base` has changed since it was approved" in home.error("greet")
