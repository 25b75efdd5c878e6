"""A fleet under kill -9, SIGSTOP and restarts of its database."""

import http.client
import itertools
import json
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest
from nodes import EVENT, at_once
from support import request, wait_for

# These tests bring their own database, so a second pass would only repeat them.
pytestmark = pytest.mark.embedded

STEPS = [
    "$ ledger.write key=before",
    "$ ledger.read key=middle -> SEEN",
    '$ ledger.write key="after ${SEEN}"',
    "$ ledger.read key=last",
    'emit(text="${SEEN}")',
]
TICKS = [f"tick{number}" for number in range(8)]


def held_on_one_node(fleet):
    """The node that has a run in the middle of STEPS, and that run."""
    fleet.install("job", *STEPS, headers=EVENT)
    fleet.ledger.held.add("middle")
    [node] = fleet.nodes(1)
    run = node.event("job")
    wait_for(lambda: fleet.ledger.calls["read", "middle"])
    # A fault before the first write's result is on record would leave the run uncertain.
    wait_for(lambda: fleet.sql("SELECT 1 FROM effects WHERE run = ? AND result IS NOT NULL", run))
    return node, run


def writes(fleet):
    return {key: count for (tool, key), count in fleet.ledger.calls.items() if tool == "write"}


def readiness(node):
    with closing(http.client.HTTPConnection("127.0.0.1", node.port, timeout=60)) as link:
        link.request("GET", "/healthz")
        return link.getresponse().status


@contextmanager
def away(cluster, mode):
    cluster.stop(mode)
    try:
        yield
    finally:
        cluster.start()


def test_a_dead_node_s_runs_go_on_elsewhere_unless_they_cannot_be_trusted_to(fleet):
    fleet.install("doubt", "$ ledger.write key=doubt", headers=["Triggers: event: doubt", "Autonomous: true"])
    fleet.install("fatal", "$ ledger.read key=fatal", headers=["Triggers: event: fatal"])
    fleet.ledger.held |= {"doubt", "fatal"}
    node, run = held_on_one_node(fleet)
    doubt, fatal = node.event("doubt"), node.event("fatal")
    wait_for(lambda: fleet.ledger.calls["write", "doubt"] and fleet.ledger.calls["read", "fatal"])
    fleet.nodes(2)
    # As if it had taken ten nodes with it already, each time before its first effect was recorded.
    fleet.sql("UPDATE open_runs SET deaths = 10 WHERE run = ?", fatal)
    node.stop()
    died = time.monotonic()
    fleet.ledger.held.clear()
    wait_for(lambda: fleet.ledger.calls["read", "middle"] == 2)
    assert time.monotonic() - died < 15

    assert fleet.desk.reaches(run, "finished")["emissions"] == ["middle#2"]
    assert fleet.desk.replays(run)
    fleet.desk.reaches(doubt, "uncertain")
    fleet.desk.reaches(fatal, "interrupted")
    assert {it["runId"] for it in fleet.desk.health()["stoppedRuns"]} == {doubt, fatal}
    assert fleet.ledger.calls["read", "fatal"] == 1
    fleet.desk.cli("resume", doubt, "--skip")
    fleet.desk.cli("resume", fatal)
    assert writes(fleet) == {"before": 1, "after middle#2": 1, "doubt": 1}


def test_a_stalled_node_that_wakes_after_it_was_replaced_is_fenced(fleet):
    def journal():
        return fleet.sql("SELECT * FROM effects WHERE result IS NOT NULL ORDER BY number")

    stalled, run = held_on_one_node(fleet)
    others = fleet.nodes(2)
    stalled.process.send_signal(signal.SIGSTOP)
    # Its answer is there when it wakes, and the next thing that it would do is a write.
    fleet.ledger.held.add("last")
    fleet.ledger.held.remove("middle")
    wait_for(lambda: fleet.ledger.calls["read", "last"])
    before = wait_for(lambda: len(rows := journal()) == 3 and rows)
    stalled.process.send_signal(signal.SIGCONT)
    wait_for(lambda: readiness(stalled) == 200)
    time.sleep(1.5)
    assert journal() == before
    assert fleet.desk.show(run)["status"] == "running"
    fleet.ledger.held.clear()
    assert fleet.desk.reaches(run, "finished")["emissions"] == ["middle#2"]
    assert writes(fleet) == {"before": 1, "after middle#2": 1}
    assert fleet.ledger.calls["read", "last"] == 1

    for node in others:
        node.process.terminate()
        node.process.wait(30)
    assert fleet.desk.reaches(stalled.event("job"), "finished")["emissions"] == ["middle#3"]


@pytest.mark.parametrize("mode", ["fast", "immediate"])
def test_while_the_database_is_away_nothing_starts_and_then_all_goes_on(fleet, cluster, mode):
    first, run = held_on_one_node(fleet)
    nodes = [first, *fleet.nodes(2)]
    call = request("tools/call", name="execute_skill", arguments={"name": "job"})
    with away(cluster, mode):
        wait_for(lambda: at_once(readiness, nodes) == [503] * 3)
        fleet.ledger.held.clear()
        assert at_once(lambda node: (node.send("job")[0], node.post(call)[0]), nodes) == [(503, 503)] * 3
        time.sleep(1)
        assert writes(fleet) == {"before": 1}
    wait_for(lambda: at_once(readiness, nodes) == [200] * 3)
    [seen] = fleet.desk.reaches(run, "finished")["emissions"]
    assert writes(fleet) == {"before": 1, f"after {seen}": 1}
    assert len(fleet.desk.fires("job")) == 1, "a refused request left a run"
    for node in nodes:
        fleet.desk.reaches(node.event("job"), "finished")
        assert node.run("job")["errors"] == []

    fleet.desk.cli("disable", "job")
    time.sleep(1)
    assert [node.send("job")[0] for node in nodes] == [404] * 3


def install_busy_skills(fleet):
    for name in TICKS:
        write = f'$ ledger.write key="{name} ${{EVENT.scheduled_at_unix}}"'
        fleet.desk.install(name, write, headers=["Triggers: cron: * * * * *", "Overlap: allow", "Autonomous: true"])
    fleet.desk.install("stored", '$ data_read query=" " limit=1000 -> FOUND', 'emit(text="${FOUND.items|json}")')
    fleet.install(
        "job",
        '$ ledger.read key="${ID}/read"',
        '$ ledger.write key="${ID}/first"',
        '$ data_write content="${ID}/data"',
        'notify(agent="ops", message="${ID}/message")',
        '$ ledger.write key="${ID}/second"',
        headers=[*EVENT, "Vars: ID"],
    )


def start_before_an_instant(fleet):
    """Three nodes, and the Unix time of their schedules' next instant."""
    instant = int(time.time()) + 4
    homes = [fleet.home() for _ in range(3)]
    for home in homes:
        # A zone that is some seconds behind UTC, so that its next minute starts soon.
        home.env["TZ"] = f"TST0:00:{instant % 60:02}"
    at_once(lambda home: home.serve(), homes)
    marks = wait_for(lambda: len(rows := fleet.sql("SELECT done_ms FROM schedules")) == len(TICKS) and rows)
    return homes, instant if max(marks)[0] < instant * 1000 else instant + 60


def send(nodes, first, is_over):
    """Gives the accepted runs by name. What a node does not accept goes to the next, under the same key."""
    accepted = {}
    while not is_over.wait(0.04):
        name = f"run{first}-{len(accepted)}"
        for node in itertools.cycle(nodes[first:] + nodes[:first]):
            with suppress(OSError, http.client.HTTPException):
                status, reply = node.send("job", {"Idempotency-Key": name}, ID=name)
                assert status in (200, 503), reply
                if status == 200:
                    accepted[name] = reply["run_id"]
                    break
            if is_over.wait(0.02):
                break
    return accepted


@pytest.mark.parametrize("fault", ["kill", "stall", "fast", "immediate"])
def test_a_busy_fleet_loses_no_run_repeats_no_write_and_fires_an_instant_once(fleet, cluster, fault):
    install_busy_skills(fleet)
    fleet.ledger.delay = lambda: 0.01
    nodes, instant = start_before_an_instant(fleet)
    time.sleep(max(0, instant - 1 - time.time()))
    is_over = threading.Event()
    with ThreadPoolExecutor() as pool:
        senders = [pool.submit(send, nodes, first, is_over) for first in range(3)]
        try:
            # The fault comes while the nodes race for the instant.
            time.sleep(max(0, instant + 0.005 - time.time()))
            match fault:
                case "kill":
                    nodes[0].stop()
                case "stall":
                    nodes[0].process.send_signal(signal.SIGSTOP)
                case mode:
                    cluster.restart(mode)
            time.sleep(1)
            is_over.set()
            wait_for(lambda: fleet.sql("SELECT count(*) FROM runs WHERE skill != 'job'")[0][0] >= len(TICKS))
            fleet.drains()
        finally:
            is_over.set()
            nodes[0].process.send_signal(signal.SIGCONT)
    accepted = {name: run for sender in senders for name, run in sender.result().items()}
    if fault == "kill":
        nodes[0].serve()
    # Time for the node that is back to do what it must not.
    time.sleep(1)
    fleet.drains()

    done = Counter(writes(fleet))
    done.update(it["content"] for it in nodes[1].tool("inbox_read", agent="ops", limit=1000)["messages"])
    done.update(it["detail"] for it in json.loads(fleet.desk.execute("stored")["transcript"][0]))
    assert [key for key, count in done.items() if count > 1] == [], "a write happened twice"
    records = fleet.desk.fires("job")
    runs = {record["inputs"]["ID"]: record["trace_id"] for record in records}
    assert len(runs) == len(records), "an event gave two runs"
    assert accepted.items() <= runs.items(), "a run was lost"
    assert any(record["status"] == "finished" for record in records)
    for record in records:
        keys = [f"{record['inputs']['ID']}/{step}" for step in ("first", "data", "message", "second")]
        assert is_done_or_in_doubt(record, keys, done), json.dumps(record)
    for name in TICKS:
        # On a slow machine, the next minute may have come as well.
        [record] = [it for it in fleet.desk.fires(name) if it["fired_at_ms"] < (instant + 60) * 1000]
        assert is_done_or_in_doubt(record, [f"{name} {instant}"], done), json.dumps(record)


def is_done_or_in_doubt(record, keys, done):
    if record["status"] == "uncertain":
        return [it["op"] for it in record["uncertain_effects"]] == ["ledger.write"]
    return record["status"] == "finished" and all(done[key] for key in keys)
