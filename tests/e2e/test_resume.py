"""Runs that are cut off: by kill -9, by SIGTERM and by `cancel`."""

import json
import shutil
import signal
import threading
from contextlib import suppress

import pytest
from crash_drill import drill
from support import classes, is_alive, wait_for

EVENT = ["Triggers: event: job", "Autonomous: true"]


def install(home, middle, headers=EVENT):
    ops = ["$ ledger.write key=before -> FIRST", f"$ ledger.{middle} key=middle -> SECOND", "$ ledger.write key=after"]
    home.install("job", *ops, 'emit(text="${FIRST} ${SECOND}")', headers=headers)


def first_writes_are_recorded(home):
    """A result follows its effect by some milliseconds, and a kill between the two leaves the run uncertain."""
    return not home.sql("SELECT 1 FROM effects WHERE number = 1 AND duration_us IS NULL")


def start_and_hold(home, ledger, tool):
    install(home, tool)
    ledger.held.add("middle")
    home.serve()
    run = home.event("job")
    wait_for(lambda: ledger.calls[tool, "middle"] and first_writes_are_recorded(home))
    return run


def cut_off(home, ledger, tool):
    run = start_and_hold(home, ledger, tool)
    home.stop()
    ledger.held.clear()
    return run


@pytest.mark.parametrize("seed", [1, 2])
def test_random_kills_lose_no_run_and_repeat_no_write(home, seed):
    assert drill(home, 8, seed)["finished"] > 0


@pytest.mark.parametrize("tool", ["read", "put"])
def test_a_repeatable_effect_is_done_again_on_the_source_that_the_run_began_with(home, ledger, tool):
    run = cut_off(home, ledger, tool)
    assert home.show(run)["status"] == "queued"
    home.install("job", 'emit(text="edited")', headers=EVENT)
    home.serve()
    assert home.reaches(run, "finished")["emissions"] == ["before#1 middle#2"]
    assert ledger.calls == {("write", "before"): 1, (tool, "middle"): 2, ("write", "after"): 1}
    assert json.loads(home.cli("replay", run).stdout)["matches"]


@pytest.mark.parametrize("edited", [False, True])
def test_a_run_of_a_skill_that_was_disabled_does_not_go_on(home, ledger, edited):
    run = cut_off(home, ledger, "read")
    home.cli("disable", "job")
    if edited:
        home.install("job", 'emit(text="mended")', status="Draft", headers=EVENT)
        home.cli("approve", "job")
    home.serve()
    assert classes(home.reaches(run, "failed")) == ["ApprovalRejectedError"]
    assert ("write", "after") not in ledger.calls


@pytest.mark.parametrize("by_server", [False, True])
@pytest.mark.parametrize(
    ("flags", "writes", "emitted"),
    [(["--retry"], 2, "before#1 middle#2"), (["--skip", "--result", "by hand"], 1, "before#1 by hand")],
)
def test_an_uncertain_run_waits_for_a_person(home, ledger, by_server, flags, writes, emitted):
    run = cut_off(home, ledger, "write")
    home.serve()
    wait_for(lambda: "run stopped" in home.log.read_text())
    assert [it["op"] for it in home.reaches(run, "uncertain")["uncertain_effects"]] == ["ledger.write"]
    assert [it["runId"] for it in home.health()["stoppedRuns"]] == [run]
    assert run in home.cli("runs", "--status", "uncertain").stdout
    assert f"skillfile resume {run} --skip" in home.cli("show", run).stdout
    assert "--skip or --retry" in home.cli("resume", run, status=1).stderr
    assert ("write", "after") not in ledger.calls
    if by_server:
        # Only the server has the connector now.
        home.wire()
    else:
        home.stop()

    assert emitted in home.cli("resume", run, *flags).stdout
    assert ledger.calls == {("write", "before"): 1, ("write", "middle"): writes, ("write", "after"): 1}
    assert "has ended" in home.cli("resume", run, *flags, status=1).stderr
    assert json.loads(home.cli("replay", run).stdout)["matches"]


def test_an_mcp_call_is_resumed_and_a_killed_command_is_left_to_its_user(home, ledger):
    install(home, "read")
    ledger.held.add("middle")
    home.serve()

    def call():
        with suppress(OSError):
            home.run("job")

    threading.Thread(target=call).start()
    home.spawn("execute", "job")
    wait_for(lambda: ledger.calls["read", "middle"] == 2 and first_writes_are_recorded(home))
    home.stop()
    ledger.held.clear()
    runs = {record["trigger"]["name"]: record["trace_id"] for record in home.fires("job")}
    home.serve()
    home.reaches(runs["mcp"], "finished")
    assert home.show(runs["cli"])["status"] == "interrupted"
    home.cli("resume", runs["cli"])
    assert (ledger.calls["write", "before"], ledger.calls["write", "after"]) == (2, 2)


def test_a_second_server_leaves_a_live_run_alone_and_takes_over_a_dead_one(home, ledger):
    run = start_and_hold(home, ledger, "read")
    first = home.process
    home.install("other", 'emit(text="ran")', headers=["Triggers: event: other"])
    home.serve()
    home.reaches(home.event("other"), "finished")
    assert ledger.calls["read", "middle"] == 1
    first.kill()
    first.wait()
    ledger.held.clear()
    assert home.reaches(run, "finished")["emissions"] == ["before#1 middle#2"]


def test_sigterm_lets_a_run_finish_and_keeps_the_queue(home, ledger):
    home.set(MAX_CONCURRENT_RUNS=1, DRAIN_SECONDS=60)
    run = start_and_hold(home, ledger, "write")
    queued = home.event("job")
    home.process.send_signal(signal.SIGTERM)
    wait_for(lambda: "draining" in home.log.read_text())
    ledger.held.clear()
    assert home.process.wait(30) == 0
    assert [home.show(it)["status"] for it in (run, queued)] == ["finished", "queued"]
    home.serve()
    home.reaches(queued, "finished")


def test_sigterm_stops_a_long_run_between_two_effects(home, ledger):
    home.set(DRAIN_SECONDS=2)
    ledger.delay = lambda: 0.02
    home.install("job", f"foreach N in {list(range(200))}:", '    $ ledger.write key="${N}"', headers=EVENT)
    home.serve()
    run = home.event("job")
    wait_for(lambda: ledger.calls)
    home.process.send_signal(signal.SIGTERM)
    assert home.process.wait(30) == 0
    assert home.show(run)["status"] == "queued"
    ledger.delay = lambda: 0
    home.serve()
    home.reaches(run, "finished")
    assert list(ledger.calls.values()) == [1] * 200


def test_cancel_stops_a_run_wherever_it_stands(home, ledger):
    home.set(MAX_CONCURRENT_RUNS=1)
    running = start_and_hold(home, ledger, "write")
    queued = home.event("job")
    home.cli("cancel", queued)
    assert "may have taken effect" in home.cli("cancel", running).stderr
    assert [classes(home.reaches(it, "cancelled")) for it in (running, queued)] == [["RunCancelled"]] * 2
    assert "already ended" in home.cli("cancel", running, status=1).stderr
    assert json.loads(home.cli("replay", running, status=1).stdout)["matches"]

    uncertain = home.event("job")
    wait_for(lambda: ledger.calls["write", "middle"] == 2)
    home.stop()
    assert "may have taken effect" in home.cli("cancel", uncertain).stderr
    assert ("write", "after") not in ledger.calls
    home.cli("cancel", "no-such-run", status=66)


@pytest.mark.parametrize("ending", ["exit", "timeout", "cancel", "cancel a command", "kill", "sigterm"])
def test_no_process_outlives_its_run(home, ledger, ending):
    script, pids = home.files / "family.sh", home.files / "pids"
    script.write_text(f"""
        trap '' TERM INT HUP
        sh -c 'echo $$ >> {pids}; exec sleep 600' &
        setsid sh -c 'echo $$ >> {pids}; exec sleep 600' > /dev/null 2>&1 &
        echo $$ >> {pids}
        until [ "$(wc -l < {pids})" = 3 ]; do sleep 0.01; done
        [ "{ending}" = exit ] || sleep 600
    """)
    home.set(SHELL_ALLOWLIST="sh", FS_ALLOWLIST=home.files, DRAIN_SECONDS=1)
    home.install("job", f'shell(argv=["sh", "{script}"], timeout={2 if ending == "timeout" else 600})', headers=EVENT)
    if ending == "cancel a command":
        home.spawn("execute", "job")
    else:
        home.serve()
        home.event("job")
    family = wait_for(lambda: pids.exists() and len(found := pids.read_text().split()) == 3 and found)
    if ending.startswith("cancel"):
        home.cli("cancel", home.fires("job")[0]["trace_id"])
    elif ending == "sigterm":
        home.process.send_signal(signal.SIGTERM)
    elif ending == "kill":
        home.stop()
        # The kernel ends the process group at once, and the next start finds the daemon.
        wait_for(lambda: sum(map(is_alive, family)) == 1)
        home.serve()
    wait_for(lambda: not any(map(is_alive, family)))


@pytest.mark.embedded
def test_a_live_run_is_not_taken_over_when_its_lock_files_are_deleted(home, ledger):
    ops = "$ ledger.read key=held", '$ ledger.write key=after approved="test"'
    home.install("job", *ops, headers=["Triggers: event: job"])
    ledger.held.add("held")
    home.serve()
    run = home.event("job")
    wait_for(lambda: ledger.calls)
    shutil.rmtree(home.path / "live")
    home.serve()
    ledger.held.clear()
    home.reaches(run, "finished")
    assert ledger.calls["write", "after"] == 1
