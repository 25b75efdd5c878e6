"""What is recorded of a run, and what a replay makes of it."""

import base64
import json
import signal
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import TOOL_SERVER, classes, skill, wait_for


def test_a_replay_has_no_effect_and_needs_nothing_but_the_journal(home):
    home.set(SHELL_ALLOWLIST="date,false", FS_ALLOWLIST=home.files)
    home.wire(tools=TOOL_SERVER)
    home.install("child", 'shell(command="date +%N") -> T', headers=["Returns: T"])
    home.install(
        "parent",
        "foreach N in [1, 2]:",
        '    execute_skill(name="child") -> R',
        '    emit(text="${N} ${R.T} ${NOW} ${BIG}")',
        f'file_write(path="{home.files}/out.txt", content="x")',
        'shell(command="false") -> F (fallback: "fell back")',
        "$ tools.forecast -> W",
        'emit(text="${F} ${W.high}")',
        headers=["Autonomous: true", "Vars: BIG", "Returns: BIG"],
    )
    home.serve()
    result = home.run("parent", BIG=2**80 + 1)
    assert result["transcript"][0].endswith(str(2**80 + 1))
    [record] = home.fires("parent")
    assert record["inputs"] == {"BIG": 2**80 + 1}
    assert [op["key"] for op in record["ops"][:4]] == ["main.0[0]", "main.0[0]/main.0", "main.0[1]", "main.0[1]/main.0"]
    assert record["ops"][-1]["result"] == {"high": 14, "low": 6}

    for gone in (home.file("parent"), home.file("child"), home.files / "out.txt", home.path / "connectors.json"):
        gone.unlink()
    replayed = json.loads(home.cli("replay", result["trace_id"]).stdout)["result"]
    assert (replayed["emissions"], replayed["finalVars"]) == (result["transcript"], {"BIG": 2**80 + 1})
    assert not (home.files / "out.txt").exists()
    assert len(home.fires("parent")) == 1


def test_a_deadline_strikes_a_replay_where_it_struck_the_run(home):
    loops = [f"{'    ' * depth}foreach V{depth} in ${{L}}:" for depth in range(4)]
    headers = ["Deadline: 0.2", "Vars: L", "Returns: AT"]
    copies = ['$ data_read query="x" -> R', "$set B = ${R.items}", "$set R = 1", "$append B 1", "$append L 1"]
    home.install("s", *copies, "$set AT = 0", *loops, " " * 16 + '$set AT = "${V1} ${V2} ${V3}"', headers=headers)
    home.serve()
    result = home.run("s", L=list(range(1000)))
    assert classes(result) == ["RunDeadlineExceeded"]
    assert json.loads(home.cli("replay", result["trace_id"], status=1).stdout)["matches"]


def test_every_acknowledged_run_outlives_a_kill(home):
    home.install("s", 'emit(text="${N}")', headers=["Vars: N"])
    home.serve()
    with ThreadPoolExecutor(16) as pool:
        ids = set(pool.map(lambda number: home.run("s", N=number)["trace_id"], range(200)))
    home.stop()
    assert {fire["trace_id"] for fire in home.fires("s")} == ids
    assert json.loads(home.cli("health").stdout)["perSkill"]["s"]["successCount"] == 200


def test_the_intent_of_a_command_is_on_record_before_it_starts(home):
    home.set(SHELL_ALLOWLIST="sh")
    home.install("s", 'shell(argv=["sh", "-c", "kill -9 $PPID"])')
    home.cli("execute", "s", status=-signal.SIGKILL)
    [record] = home.fires("s")
    assert record["completed_at_ms"] is None
    assert [(op["request"]["argv"][0], op["duration_ms"]) for op in record["ops"]] == [("sh", None)]
    assert json.loads(home.cli("health").stdout)["perSkill"]["s"]["unfinishedCount"] == 1


def test_a_stopping_server_finishes_the_run_under_way(home):
    home.set(SHELL_ALLOWLIST="sleep")
    home.install("s", 'shell(command="sleep 1")', 'emit(text="done")')
    home.serve()
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(home.run, "s")
        wait_for(lambda: home.fires("s"))
        home.process.terminate()
        assert running.result()["transcript"] == ["done"]
    assert home.process.wait(30) == 0


def test_no_file_of_the_home_holds_a_secret(home):
    secret = "plum/4471 otter"
    home.set(SHELL_ALLOWLIST="sh", FS_ALLOWLIST=home.files, SECRET_KEY=secret)
    home.wire(tools=TOOL_SERVER)
    (home.files / "leak.txt").write_text(secret)
    home.install(
        "s",
        'shell(argv=["sh", "-c", "printf %s \\"$0\\" | base64", "{{secret.KEY}}"]) -> A',
        'shell(argv=["sh", "-c", "echo $0 >&2; exit 1", "{{secret.KEY}}"]) -> B (fallback: "failed")',
        '$ tools.kinds text="{{secret.KEY}}" count=1 -> C',
        f'file_read(path="{home.files}/leak.txt") -> D',
        'emit(text="${A} ${B} ${C.0} ${D}")',
        headers=["Requires: secret.KEY"],
    )
    home.serve()
    result = home.run("s")
    assert result["transcript"] == ["{{secret.KEY}} failed {{secret.KEY}} {{secret.KEY}}"]
    everything = b"".join(path.read_bytes() for path in home.path.rglob("*") if path.is_file())
    assert b"{{secret.KEY}}" in everything
    for form in (secret.encode(), base64.b64encode(secret.encode())):
        assert form not in everything + json.dumps(result).encode()


def test_health_counts_failures_and_connector_calls(home):
    home.wire(tools=TOOL_SERVER)
    home.install("s", "$ tools.forecast", "$ tools.kinds")
    home.install("blocked", 'shell(command="uname -a")')
    home.serve()
    home.run("s")
    home.run("blocked")
    health = home.tool("health_metrics", skills=["s"])
    assert list(health["perSkill"]) == ["s"]
    assert health["perSkill"]["s"]["errorCategories"] == {"$": {"OpError": 1}}
    assert [health["perConnector"]["tools"][key] for key in ("callCount", "errorCount")] == [2, 1]
    assert home.tool("health_metrics", skills=["blocked"])["perConnector"] == {}
    assert home.tool("health_metrics", until_ms=1)["totalFires"] == 0
    [attempt] = home.tool("blocked_shell_attempts")["attempts"]
    assert (attempt["skill_name"], attempt["target"], attempt["binary"]) == ("blocked", "main", "uname")
    shape = home.tool("runtime_capabilities", tool="tools.forecast")["toolSchema"]["observed_output_shape"]
    assert shape == {"kind": "object", "keys": {"high": "number", "low": "number"}}


@pytest.mark.embedded
def test_a_journal_from_a_later_version_is_refused_and_nothing_runs(home):
    home.set(FS_ALLOWLIST=home.files)
    home.install("s", f'file_write(path="{home.files}/x", content="x", approved="test")')
    with closing(sqlite3.connect(home.path / "skillfile.db")) as db:
        db.execute("PRAGMA user_version = 99")
    assert "schema version 99" in home.cli("execute", "s", status=1).stderr
    assert not (home.files / "x").exists()


def test_a_skill_s_health_is_of_its_own_text(home):
    home.install("s", 'emit(text="fine")')
    home.serve()
    home.run("s")
    tried = home.refused("execute_skill", source=skill("s", "$ json_parse nope"))
    assert json.loads(home.cli("replay", tried["trace_id"], status=1).stdout)["matches"]
    home.install("s", 'emit(text="${BROKEN}")')
    home.run("s")
    assert [classes(fire) for fire in home.fires("s")] == [["LintFailureError"], []]
    assert [classes(fire) for fire in home.fires("(inline)")] == [["OpError"]]
