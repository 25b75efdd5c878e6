"""`confirm`, state and parallel work: what has to hold across processes and restarts."""

import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from support import BIN, classes, request, wait_for

COUNT = '$set N = ${STATE.N|fallback:"0"|add:"1"} scope=skill-local'
WRITE = '$ ledger.write key={} approved="test"'.format


def state(home, name):
    return json.loads(home.cli("state", name).stdout)


def test_waiting_runs_hold_no_thread_and_no_client_can_answer(home, ledger):
    home.install("job", 'confirm(message="Go?")', WRITE("after"))
    home.serve()
    runs = [home.run("job")["run_id"] for _ in range(100)]
    assert len(list(Path(f"/proc/{home.process.pid}/task").iterdir())) < 50
    tools = [tool["name"] for tool in home.post(request("tools/list"))[1]["result"]["tools"]]
    assert [name for name in tools if "confirm" in name or "resume" in name] == []

    home.cli("resume", runs[0], "--skip", status=1)
    denied = json.loads(home.cli("confirm", runs[0], "--deny", "--comment", "too risky", "--json", status=1).stdout)
    assert "too risky" in denied["errors"][0]["message"]
    home.cli("confirm", runs[0], status=1)
    home.cli("cancel", runs[1])
    home.cli("confirm", runs[1], status=1)
    home.cli("disable", "job")
    home.cli("confirm", runs[2], status=1)
    assert not ledger.calls


def test_a_question_times_out_also_after_a_restart(home, ledger):
    home.install("job", 'confirm(message="Go?", timeout=1)', WRITE("after"))
    run = home.execute("job", status=75)["trace_id"]
    home.serve()
    assert classes(home.reaches(run, "failed")) == ["OpTimeoutError"]
    assert not ledger.calls


@pytest.mark.parametrize(("typed", "status"), [(b"y\n", 0), (b"\n", 1)])
def test_a_terminal_is_asked(home, ledger, typed, status):
    home.install("job", WRITE("before"), 'confirm(message="Go on?")', WRITE("after"))
    ours, its = pty.openpty()
    with subprocess.Popen([BIN, "execute", "job"], env=home.env, stdin=its, stdout=its, stderr=its) as process:
        os.close(its)
        shown = b""
        while b"Go on?" not in shown:
            shown += os.read(ours, 1000)
        os.write(ours, typed)
        assert process.wait(30) == status
    os.close(ours)
    assert (ledger.calls["write", "before"], ledger.calls["write", "after"]) == (1, 1 - status)


def test_no_update_is_lost_among_servers_and_commands(home, ledger):
    home.install("job", COUNT, "$ ledger.read key=slow", 'emit(text="${N}")')
    home.serve()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda number: (home.run if number % 2 else home.execute)("job"), range(40)))
    assert sorted(int(result["transcript"][0]) for result in results) == list(range(1, 41))
    assert home.replays(results[0]["trace_id"])
    home.execute("job", "--mechanical")
    home.install("job", COUNT, "$ json_parse oops")
    home.execute("job", status=1)
    assert state(home, "job") == {"N": 40}


def test_a_run_that_waited_does_not_act_on_stale_state(home, ledger):
    home.install("job", COUNT, 'confirm(message="Go?")', WRITE('"invoice ${N}"') + ' -> R (fallback: "x")')
    first, second = (home.execute("job", status=75)["trace_id"] for _ in range(2))
    home.cli("confirm", second)
    assert classes(json.loads(home.cli("confirm", first, "--json", status=1).stdout)) == ["StateConflictError"]
    assert (state(home, "job"), ledger.calls) == ({"N": 1}, {("write", "invoice 1"): 1})


def test_a_copy_that_is_tried_out_has_state_of_its_own(home):
    home.install("job", COUNT)
    home.execute("job")
    copy = home.root / "copy.skill.md"
    copy.write_text(home.file("job").read_text().replace('add:"1"', 'add:"100"'))
    assert [home.cli("execute", copy).stdout for _ in range(2)] == ["100\n", "200\n"]
    assert state(home, "job") == {"N": 1}


def test_no_parallel_target_overtakes_a_question(home, ledger):
    ask = ["ask:", "    $ ledger.read key=slow", '    confirm(message="Go?")']
    lines = ["# Parallel: 4", *ask, "act:", "    " + WRITE("after"), "all: ask act", "default: all"]
    (home.root / "job.skill.md").write_text("\n".join(["# Skill: job", "# Status: Approved", *lines]))
    home.execute("./job.skill.md", status=75)
    assert ledger.calls == {("read", "slow"): 1}


def test_each_uncertain_effect_of_a_parallel_run_gets_its_own_decision(home, ledger):
    ops = "parallel foreach N in [a, b, c]:", "    " + WRITE('"${N}"') + " -> R", '    emit(text="${R}")'
    home.install("job", *ops, headers=["Triggers: event: job"])
    ledger.held |= set("abc")
    home.serve()
    run = home.event("job")
    wait_for(lambda: len(ledger.calls) == 3)
    home.stop()
    ledger.held.clear()
    assert "main.0[2]" in home.cli("resume", run, "--skip", "--result", "7", status=1).stderr
    home.cli("resume", run, "--skip", "--effect", "main.0[9]", status=1)
    home.cli("resume", run, "--retry", "--effect", "main.0[1]")
    home.cli("resume", run, "--skip", "--result", "first", "--effect", "main.0[0]")
    assert home.show(run)["status"] == "uncertain"
    home.cli("resume", run, "--skip", "--result", "last")
    assert (home.show(run)["emissions"], sum(ledger.calls.values())) == (["first", "b#2", "last"], 4)


def test_a_retry_does_not_make_a_declared_mutation_repeatable(home, ledger):
    home.set(SHELL_ALLOWLIST="sh", FS_ALLOWLIST=home.files)
    op = f'shell(argv=["sh", "-c", "echo x >> {home.files}/paid; sleep 60"], approved="pays") (retry: 1)'
    home.install("job", op, headers=["Triggers: event: job"])
    home.serve()
    run = home.event("job")
    wait_for((home.files / "paid").exists)
    home.stop()
    home.serve()
    home.reaches(run, "uncertain")


def test_a_parallel_run_resumes_with_no_write_repeated(home, ledger):
    loop = f"parallel foreach N in {list(range(12))} limit=12:"
    ops = (
        loop,
        "    " + WRITE('"w${N}"'),
        '    $ ledger.read key="r${N}"',
        '    emit(text="${N}")',
        COUNT.replace(" N ", " M "),
    )
    home.install("job", *ops, headers=["Triggers: event: job"])
    ledger.held |= {"r3", "r9"}
    home.serve()
    run = home.event("job")
    wait_for(lambda: len(ledger.calls) == 24 and len([op for op in home.show(run)["ops"] if "result" in op]) >= 22)
    home.stop()
    ledger.held.clear()
    home.serve()
    assert home.reaches(run, "finished")["emissions"] == [str(number) for number in range(12)]
    assert [count for (tool, _), count in ledger.calls.items() if tool == "write"] == [1] * 12
    assert (home.replays(run), state(home, "job")) == (True, {"M": 1})


def test_the_first_failure_in_item_order_is_reported_and_those_in_flight_are_recorded(home, web):
    def answer(request):
        wait_for(lambda: len(web.requests) == 3)
        if request.path != "/2":
            wait_for(lambda: any(op.get("errored") for run in home.fires("job") for op in run["ops"]))
        return {"/0": 200, "/1": 404, "/2": 500}[request.path], {}

    web.answer = answer
    loop = f"parallel foreach N in {list(range(9))} limit=3:"
    home.install("job", loop, f'    http(url="{web.url}/${{N}}")', '    emit(text="${N}")')
    result = home.execute("job", status=1)
    [error] = result["errors"]
    assert (result["transcript"], "404" in error["message"]) == (["0"], True)
    assert len(home.show(result["trace_id"])["ops"]) == len(web.requests) == 3
    assert home.replays(result["trace_id"], status=1)
