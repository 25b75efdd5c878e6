"""Homes as released versions stored them. They are never made again: a new format adds a home beside them."""

import json
import shutil
from pathlib import Path

import pytest


@pytest.mark.parametrize("stored", sorted(Path(__file__).with_name("homes").iterdir()), ids=lambda path: path.name)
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
