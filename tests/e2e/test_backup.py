"""`backup` and `restore`, between SQLite and PostgreSQL."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from nodes import EVENT
from support import skill

# These tests bring their own database, so a second pass would only repeat them.
pytestmark = pytest.mark.embedded

NOTE = [
    '$set N = ${STATE.N|fallback:"0"|add:"1"} scope=skill-local',
    '$ data_write content="note ${N} 天气"',
    'notify(agent="ops", message="message ${N}")',
    'emit(text="kept ${N}")',
]
SCRIPT = """#!/bin/sh
echo '{"reply": "from the script"}'
"""


def embedded(fleet):
    return fleet.home(DATABASE_URL="")


def fill(home):
    """Some of everything that a home keeps. Gives a run that waits for a person."""
    home.define("todo.json", {"name": "todo", "fields": ["title"]})
    home.define("tool/skill.json", {"name": "tool", "dispatch": "scripts/run"})
    home.define("tool/scripts/run", SCRIPT, 0o755)
    home.install("find", '$ data_read query="天气" -> FOUND', 'emit(text="${FOUND.items|json}")')
    home.install("asks", 'confirm(message="Go?")', 'emit(text="went on")')
    home.install("busy", '$ data_write content="busy"', headers=["Triggers: event: busy", "Autonomous: true"])
    home.serve()
    home.tool("skill_write", name="note", source=skill("note", *NOTE, headers=EVENT))
    home.tool("register_trigger", skill_name="note", source="cron", name="0 0 29 2 *")
    for name in ("note", "tool"):
        home.cli("approve", name)
    home.reaches(home.send("job", {"Idempotency-Key": "first"})[1]["run_id"], "finished")
    home.execute("todo", action="create", title="milk")
    home.tool(
        "skill_write", name="note", source=skill("note", *NOTE, 'emit(text="edited")', headers=EVENT), overwrite=True
    )
    return home.execute("asks", status=75)["trace_id"]


def contents(home):
    versions = home.tool("skill_preflight", name="note")["versions"]
    return {
        "skills": home.cli("list").stdout,
        "versions": versions,
        "texts": [home.tool("skill_read", name="note", version=it["version"])["source"] for it in versions],
        "edit": home.tool("skill_read", name="note"),
        # A header's trigger is as old as its file.
        "triggers": [it | {"registeredAt": 0} if it["declarative"] else it for it in home.tool("list_triggers")],
        "runs": home.fires("note") + home.fires("asks"),
        "state": json.loads(home.cli("state", "note").stdout),
        "data": [(it["id"], it["detail"]) for it in json.loads(home.execute("find")["transcript"][0])],
        "records": home.execute("todo", action="query")["final_vars"]["items"],
        "inbox": home.tool("inbox_read", agent="ops"),
        "decisions": json.loads(home.cli("decisions", "--json").stdout),
        "script": home.reply("tool"),
    }


def back_up_under_load(home, file):
    """Gives the runs that were accepted before the backup began."""
    accepted, is_over = [home.event("busy") for _ in range(5)], threading.Event()

    def send():
        while not is_over.wait(0.005):
            home.event("busy")

    with ThreadPoolExecutor() as pool:
        sender = pool.submit(send)
        try:
            home.cli("backup", file)
        finally:
            is_over.set()
        sender.result()
    return accepted


def test_a_live_home_moves_to_postgresql_and_back_whole(fleet):
    home = embedded(fleet)
    waiting = fill(home)
    for number, target in enumerate([fleet.home(), embedded(fleet)], start=1):
        before, file = contents(home), fleet.root / f"backup{number}"
        assert all(before.values())
        accepted = back_up_under_load(home, file)
        assert file.stat().st_mode & 0o077 == 0
        home.stop()
        home = target
        home.cli("restore", file)
        home.serve()
        assert contents(home) == before
        assert all(home.replays(record["trace_id"]) for record in home.fires("note"))
        for run in accepted:
            if home.show(run)["status"] == "interrupted":
                assert "when the backup was made" in home.show(run)["note"]
                home.cli("resume", run)
            home.reaches(run, "finished")
        assert home.send("job", {"Idempotency-Key": "first"})[1]["duplicate"]

        # Whatever is numbered goes on from where it was.
        assert home.reaches(home.event("job"), "finished")["emissions"] == [f"kept {number + 1}"]
        home.execute("todo", action="create", title=f"item {number}")
        home.tool("register_trigger", skill_name="note", source="event", name=f"more{number}")
        home.cli("approve", "note", "--current")

    assert "went on" in home.cli("confirm", waiting).stdout
    home.cli("approve", "note")
    assert home.execute("note")["transcript"] == ["kept 4", "edited"]
    home.define("tool/scripts/run", SCRIPT.replace("from", "not from"), 0o755)
    assert "approve" in json.dumps(home.execute("tool", status=1)["errors"])


@pytest.mark.parametrize("is_embedded", [True, False])
def test_nothing_is_overwritten_and_a_broken_file_restores_nothing(fleet, is_embedded):
    source, target, file = embedded(fleet), embedded(fleet) if is_embedded else fleet.home(), fleet.root / "backup"
    source.install("theirs", 'emit(text="theirs")')
    source.execute("theirs")
    source.cli("backup", file)
    whole = file.read_bytes()
    assert "exists" in source.cli("backup", file, status=1).stderr
    assert file.read_bytes() == whole

    for content in (b"", b"not a backup\n", whole[: len(whole) // 2]):
        (broken := fleet.root / "broken").write_bytes(content)
        assert str(broken) in target.cli("restore", broken, status=1).stderr
        assert "theirs" not in target.cli("list").stdout

    target.install("ours", 'emit(text="ours")')
    target.execute("ours")
    assert "empty" in target.cli("restore", file, status=1).stderr
    assert "theirs" not in target.cli("list").stdout
    assert len(target.fires("ours")) == 1


def test_a_text_that_is_not_utf8_moves_as_it_is_and_never_runs(fleet):
    source, target, file = embedded(fleet), fleet.home(), fleet.root / "backup"
    source.install("latin", 'emit(text="caf\xe9")')
    source.file("latin").write_bytes(source.file("latin").read_text().encode("latin-1"))
    source.cli("backup", file)
    target.cli("restore", file)
    assert target.file("latin").read_bytes() == source.file("latin").read_bytes()
    assert "not UTF-8" in target.error("latin")
