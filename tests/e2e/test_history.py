"""Looking back at runs, and how much of them is kept."""

import json
import resource
import signal
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.openmetrics.parser import text_string_to_metric_families
from support import classes, skill, wait_for

READ, WRITE = "$ ledger.read key=stock -> STOCK", '$ ledger.write key="${STOCK}" approved="test"'
EMIT = 'emit(text="had ${STOCK}")'


def test_show_has_each_effect_with_its_request_result_and_time(home, ledger):
    home.install("job", READ, WRITE, EMIT)
    run = json.loads(home.cli("execute", "job", "--json").stdout)["trace_id"]
    lines = [" ".join(line.split()) for line in home.cli("show", run).stdout.splitlines()]
    [at] = [index for index, line in enumerate(lines) if line.startswith("+") and READ in line and " ms)" in line]
    assert lines[at + 1 : at + 3] == [
        'asked {"effect":"tool","connector":"ledger","tool":"read","arguments":{"key":"stock"}}',
        'got "stock#1"',
    ]
    assert lines[-1] == "emitted had stock#1"


@pytest.mark.parametrize(
    ("ops", "departure"),
    [
        (["$ json_parse 1 -> UNUSED", READ, WRITE, EMIT], None),
        ([READ, WRITE.replace('"${STOCK}"', "other"), EMIT], ("effect", 2, "stock#1", "other")),
        ([READ, EMIT], ("effect", 2, "stock#1", None)),
        ([READ, WRITE, "$ ledger.read key=more", EMIT], ("effect", 3, None, "more")),
        ([READ, WRITE, EMIT.replace("had", "has")], ("outcome", "transcript", ["had stock#1"], ["has stock#1"])),
    ],
)
def test_replay_against_an_edit_shows_where_it_first_departs(home, ledger, ops, departure):
    home.install("job", READ, WRITE, EMIT)
    run = json.loads(home.cli("execute", "job", "--json").stdout)["trace_id"]
    (home.files / "edit.skill.md").write_text(skill("job", *ops, status="Draft"))
    done = home.cli("replay", run, "--against", home.files / "edit.skill.md", status=int(bool(departure)))
    found = json.loads(done.stdout)["departure"]
    assert departure == (
        found and tuple(it["request"]["arguments"]["key"] if isinstance(it, dict) else it for it in found.values())
    )
    assert sum(ledger.calls.values()) == 2


def test_metrics_probe_and_log_are_in_the_formats_that_tools_read(home, ledger):
    home.set(DASHBOARD_AUTH_TOKEN="operator")
    home.install("job", READ, headers=["Triggers: event: job"])
    home.serve()
    token, base = {"Authorization": "Bearer operator"}, f"http://127.0.0.1:{home.port}"
    run = home.send("job", token)[1]["run_id"]
    home.send("nobody", token)
    home.reaches(run, "finished")
    assert json.load(urllib.request.urlopen(f"{base}/healthz")) == {"status": "ok"}
    with pytest.raises(OSError, match="401"):
        urllib.request.urlopen(f"{base}/metrics")
    text = urllib.request.urlopen(urllib.request.Request(f"{base}/metrics", headers=token)).read().decode()
    samples = {
        (it.name, *it.labels.values()): it.value for f in text_string_to_metric_families(text) for it in f.samples
    }
    assert samples["skillfile_runs_total", "job", "event", "finished"] == 1
    assert samples["skillfile_effects_total", "tool", "ok"] == 1
    assert samples["skillfile_event_requests_total", "event", "404"] == 1
    assert samples["skillfile_open_runs", "uncertain"] == 0
    [line] = wait_for(lambda: [json.loads(line) for line in home.log.read_text().splitlines() if run in line])
    assert (line["level"], line["skill"], line["status"]) == ("INFO", "job", "finished")


@pytest.mark.embedded
def test_the_disk_stays_bounded_and_an_uncertain_run_is_kept(home, ledger):
    home.set(KEEP_RUNS=100)
    home.install("hangs", '$ ledger.write key=held approved="test"', headers=["Triggers: event: hangs"])
    home.install("job", 'notify(agent="a", message="${TEXT}")', headers=["Vars: TEXT", "Triggers: event: job"])
    ledger.held.add("held")
    home.serve()
    uncertain = home.event("hangs")
    wait_for(lambda: ledger.calls)
    home.stop()
    home.serve()
    with ThreadPoolExecutor(8) as pool:
        last = list(pool.map(lambda number: home.event("job", TEXT=f"{number} " * 800), range(10_000)))[-1]
    wait_for(lambda: home.sql("SELECT count(*) FROM open_runs") == [(1,)])
    for number in range(200):
        home.tool("execute_skill", source=skill("draft", f'emit(text="{number}")'))
    home.reaches(last := home.event("job", TEXT=last), "finished")

    assert 100 < home.sql("SELECT count(*) FROM runs")[0][0] <= 117
    # Of the pruned runs' messages, the last stays, so that `health` still tells of them.
    assert home.sql("SELECT (SELECT count(*) FROM effects), (SELECT count(*) FROM outbox)") == [(2, 2)]
    # Unpruned, these runs take 180 MB.
    assert sum(file.stat().st_size for file in home.path.glob("skillfile.db*")) < 40e6
    assert home.sql("SELECT count(*) FROM sources")[0][0] < 190
    home.install("hangs", 'emit(text="edited")')
    home.cli("resume", uncertain, "--skip")


def test_old_runs_go_by_age(home):
    home.install("job", 'emit(text="x")')
    for _ in range(3):
        home.cli("execute", "job")
    home.sql("UPDATE runs SET started_ms = started_ms - ?1, ended_ms = ended_ms - ?1 WHERE rowid < 3", 91 * 86_400_000)
    home.serve()
    wait_for(lambda: len(home.fires("job")) == 1)


@pytest.mark.embedded
def test_a_full_disk_refuses_new_runs_and_loses_no_accepted_one(home, ledger):
    home.install(
        "job", "$ ledger.read key=held", "$ ledger.write key=after", headers=["Triggers: event: job", "Autonomous: on"]
    )
    ledger.held.add("held")
    home.serve(preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN), restore_signals=False)
    run = home.event("job")
    wait_for(lambda: ledger.calls)
    # No file may grow, which is what a full disk is to a process.
    resource.prlimit(home.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    status, reply = home.send("job")
    assert (status, "cannot be recorded" in reply["reason"]) == (503, True)
    ledger.held.clear()
    assert classes(home.run("job")) == ["JournalError"]
    with pytest.raises(OSError, match="503"):
        urllib.request.urlopen(f"http://127.0.0.1:{home.port}/healthz")
    assert ledger.calls == {("read", "held"): 1}

    resource.prlimit(home.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    home.reaches(run, "finished")
    home.reaches(home.event("job"), "finished")
    assert ledger.calls == {("read", "held"): 2, ("write", "after"): 2}
    assert home.sql("PRAGMA integrity_check") == [("ok",)]


def test_skillscripts_traces_are_taken_over_once(home):
    home.install("job", 'emit(text="new")')
    home.cli("execute", "job")
    now, folder = home.fires("job")[0]["fired_at_ms"], home.path / "traces" / "job"
    folder.mkdir(parents=True)
    for name, age, errors in [
        ("b", 2000, []),
        ("a", 1000, [{"class": "OddError", "message": "no", "opKind": "shell"}]),
    ]:
        op = {"op_kind": "shell", "target": "main", "body": "df -h", "started_at_ms": now - age, "duration_ms": 4}
        trace = {"version": 1, "trace_id": name, "skill_name": "job", "skill_version": "0123456789ab", "identity": {}}
        trace |= {"trigger": {"source": "cron", "name": "0 8 * * *"}, "ops": [op | {"errored": bool(errors)}]}
        trace |= {
            "emissions": [name],
            "outputs": {},
            "errors": errors,
            "fired_at_ms": now - age,
            "completed_at_ms": now,
        }
        (folder / f"{name}.json").write_text(json.dumps(trace))
    (folder / "cut.json").write_text('{"version": 1, "tra')
    (folder.parent / "observed-shapes.json").write_text("{}")

    for _ in range(2):
        assert [it["emissions"] for it in json.loads(home.cli("runs", "--json").stdout)] == [["new"], ["a"], ["b"]]
    record = home.show("a")
    assert (record["status"], record["errors"][0]["message"]) == ("failed", "OddError: no")
    assert (record["trigger"]["name"], record["ops"][0]["body"]) == ("0 8 * * *", "df -h")
    assert (home.health()["totalFires"], len(list(folder.iterdir()))) == (3, 3)
    assert "from Skillscript" in home.cli("replay", "a", status=1).stderr
