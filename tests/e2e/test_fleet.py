"""Several nodes on one PostgreSQL, while nothing goes wrong."""

import json
import os
import re
import time
from contextlib import suppress
from pathlib import Path

import pytest
from nodes import EVENT, at_once
from support import classes, skill, wait_for
from test_dashboard import ask, session, start

# These tests bring their own database, so a second pass would only repeat them.
pytestmark = pytest.mark.embedded


def listening_ports(pid):
    held = set()
    for descriptor in Path(f"/proc/{pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            held.add(os.readlink(descriptor))
    rows = [line.split() for table in Path("/proc/net").glob("tcp*") for line in table.read_text().splitlines()[1:]]
    return [int(row[1].split(":")[1], 16) for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in held]


def test_nodes_that_start_at_once_on_an_empty_database_all_serve(fleet):
    homes = [fleet.home() for _ in range(5)]
    for home in homes:
        home.install("hello", 'emit(text="hello")')
    at_once(lambda home: home.serve(), homes)
    assert [home.run("hello")["transcript"] for home in homes] == [["hello"]] * 5
    assert len(fleet.desk.fires("hello")) == 5
    assert len(homes[0].tool("skill_preflight", name="hello")["versions"]) <= 1
    assert list(fleet.root.rglob("*.db")) == []


def test_an_approval_and_a_revocation_hold_on_all_nodes_within_a_second(fleet):
    nodes = fleet.nodes()

    def answers(after):
        fleet.desk.cli(after, "job")
        time.sleep(1)
        return at_once(lambda node: (node.send("job")[0], node.run("job").get("transcript") or None), nodes)

    nodes[0].tool("skill_write", name="job", source=skill("job", 'emit(text="one")', headers=EVENT))
    assert classes(nodes[0].run("job")) == ["ApprovalRejectedError"]
    assert answers(after="approve") == [(200, ["one"])] * 3
    nodes[1].tool("skill_write", name="job", source=skill("job", 'emit(text="two")', headers=EVENT), overwrite=True)
    assert answers(after="review") == [(200, ["one"])] * 3
    assert answers(after="approve") == [(200, ["two"])] * 3
    assert answers(after="revoke") == [(404, None)] * 3


def test_a_revocation_stops_a_run_on_another_node(fleet):
    fleet.install("job", "$ ledger.read key=middle", "$ ledger.write key=after", headers=EVENT)
    fleet.ledger.held.add("middle")
    run = fleet.nodes()[0].event("job")
    wait_for(lambda: fleet.ledger.calls)
    fleet.desk.cli("revoke", "job")
    time.sleep(1)
    fleet.ledger.held.clear()
    fleet.desk.reaches(run, "cancelled")
    assert fleet.ledger.calls == {("read", "middle"): 1}


def test_any_node_takes_an_event_and_knows_its_key(fleet):
    fleet.install("job", '$ ledger.write key="${ID}"', headers=[*EVENT, "Vars: ID"])
    nodes = fleet.nodes()
    for number, node in enumerate(nodes):
        key, other = {"Idempotency-Key": f"own{number}"}, nodes[number - 1]
        run = node.send("job", key, ID=f"own{number}")[1]["run_id"]
        status, again = other.send("job", key, ID=f"own{number}")
        assert (status, again["run_id"], again["duplicate"]) == (200, run, True)
        assert other.send("job", key, ID="different")[0] == 422
        assert other.tool("run_read", run_id=run)["inputs"] == {"ID": f"own{number}"}
    for key in map("raced{}".format, range(10)):
        replies = at_once(lambda node, key=key: node.send("job", {"Idempotency-Key": key}, ID=key), nodes)
        assert [status for status, _ in replies] == [200] * 3
        assert len({reply["run_id"] for _, reply in replies}) == 1
    fleet.drains()
    assert list(fleet.ledger.calls.values()) == [1] * 13


def test_a_worker_runs_jobs_and_listens_on_no_port(fleet):
    fleet.install("job", '$ ledger.read key="${ID}"', headers=[*EVENT, "Vars: ID"])
    fleet.ledger.held.add("0")
    [node] = fleet.nodes(1, MAX_CONCURRENT_RUNS=1, DRAIN_SECONDS=1)
    assert listening_ports(node.process.pid) == [node.port]
    runs = [node.event("job", ID=str(number)) for number in range(5)]
    wait_for(lambda: fleet.ledger.calls)
    node.process.terminate()
    assert node.process.wait(30) == 0
    assert fleet.ledger.calls == {("read", "0"): 1}

    fleet.ledger.held.clear()
    worker = fleet.worker()
    for run in runs:
        fleet.desk.reaches(run, "finished")
    assert listening_ports(worker.process.pid) == []
    worker.process.terminate()
    assert worker.process.wait(30) == 0


def test_runs_that_queue_go_in_order_and_one_at_a_time_across_nodes(fleet):
    ops = ['$ ledger.write key="${ID} in"', '$ ledger.write key="${ID} out"']
    fleet.install("job", *ops, headers=[*EVENT, "Vars: ID", "Overlap: queue"])
    fleet.ledger.delay = lambda: 0.005
    fleet.ledger.held.add("0 in")
    nodes = fleet.nodes()
    for number in range(30):
        nodes[number % 3].event("job", ID=str(number))
        # The first half meets a lane that is blocked, and the second one that moves.
        if number == 15:
            fleet.ledger.held.clear()
    fleet.drains()
    expected = [(("write", f"{number} {step}"), 1) for number in range(30) for step in ("in", "out")]
    assert list(fleet.ledger.calls.items()) == expected


def test_state_loses_no_update_across_nodes_and_doors(fleet):
    count = '$set N = ${STATE.N|fallback:"0"|add:"1"} scope=skill-local'
    fleet.install("job", count, '$ ledger.write key="${N}"', headers=EVENT)
    nodes = fleet.nodes()
    doors = [door for node in nodes for door in (node.event, node.run)] + [fleet.desk.execute]
    at_once(lambda door: [door("job") for _ in range(5)], doors)
    fleet.drains()
    assert json.loads(fleet.desk.cli("state", "job").stdout) == {"N": 35}
    assert fleet.ledger.calls == {("write", str(number)): 1 for number in range(1, 36)}


def test_the_dashboard_shows_the_nodes_and_the_depth_of_the_queue(fleet):
    fleet.install("job", "$ ledger.read key=held", headers=[*EVENT, "Overlap: queue"])
    fleet.ledger.held.add("held")
    home = fleet.home()
    link = start(home)
    machines = [home, *fleet.nodes(1), fleet.worker()]
    for _ in range(38):
        home.event("job")
    wait_for(lambda: fleet.ledger.calls)
    assert ask(home, "/fleet")[0] == 401
    status, _, page = ask(home, "/fleet", **session(ask(home, "/login", {"code": link.split("#")[1]})))
    assert status == 200
    words = re.findall(r"\w+", re.sub(r"<[^>]*>", " ", page))
    assert {"37", *(str(machine.process.pid) for machine in machines)} <= set(words)
