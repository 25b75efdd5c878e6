"""Messages for agents, and the supervisor."""

import json

import standardwebhooks
from support import wait_for

SECRET = "whsec_ZXhhbXBsZS1zZWNyZXQtZm9yLXRlc3Rz"
FACTS = "FAILED_SKILL, TRACE_ID, OUTCOME, TRIGGER, UNCERTAIN_EFFECTS, SUPERVISOR_AGENT"


def webhook(home, **config):
    home.wire(substrate={"agent_connector": {"type": "webhook", "config": config}})


def test_a_command_delivers_signed_messages_in_order(home, mock):
    webhook(home, url=f"{mock.url}/in", secret=SECRET, headers={"X-Team": "blue"})
    ops = ['notify(agent="ops", message="one", correlation_id="c7") -> ACK', 'emit(text="${ACK.dispatched.0.ok}")']
    home.install("job", *ops, headers=["Output: agent: desk, template: clerk@1", "Event-type: stock"])
    done = home.cli("execute", "job")
    assert (done.stdout, done.stderr) == ("true\n", "")
    verify = standardwebhooks.Webhook(SECRET).verify
    sent = {message["agent_id"]: message for message in (verify(it.body, dict(it.headers)) for it in mock.requests)}
    assert (sent["ops"]["content"], sent["desk"]["content"], sent["clerk@1"]["prompt"]) == ("one", "true", "true")
    meta, [record] = sent["ops"]["meta"], home.fires("job")
    assert (meta["event_type"], meta["correlation_id"], meta["run_id"]) == ("stock", "c7", record["trace_id"])
    assert [it["state"] for it in record["messages"]] == ["delivered"] * 3
    assert mock.requests[0].headers["X-Team"] == "blue"

    mock.requests.clear()
    home.install("many", f"foreach N in {list(range(30))}:", '    notify(agent="ops", message="${N}")')
    home.cli("execute", "many")
    home.cli("execute", "many", "--mechanical")
    home.cli("replay", record["trace_id"])
    assert [it.json["content"] for it in mock.requests] == [str(number) for number in range(30)]


def test_slack_gets_its_own_shape_with_text_that_stays_text(home, mock):
    webhook(home, agents={"ops": {"url": f"{mock.url}/services/T0/B0/abcdefghijklmnopqrstuvwx", "format": "slack"}})
    home.install("job", 'notify(agent="ops", message="<!channel> & more")', 'notify(agent="sales", message="lost")')
    assert "nothing was delivered to `sales`" in home.cli("execute", "job").stderr
    assert [it.json for it in mock.requests] == [{"text": "&lt;!channel&gt; &amp; more"}]


def test_a_message_is_retried_under_one_id_until_it_arrives(home, mock):
    path = "/hook/abcdefghijklmnopqrstuvwx"
    webhook(home, url=mock.url + path, secret=SECRET)
    home.install("job", 'notify(agent="ops", message="disk full")')
    mock.answer = lambda request: (503, {"error": f"nobody at {request.path}"})
    warning = home.cli("execute", "job").stderr
    assert "stays in the outbox" in warning
    [waiting] = home.health()["undeliveredMessages"]
    assert (waiting["state"], "503" in waiting["lastError"]) == ("pending", True)

    home.serve()
    wait_for(lambda: "will be sent again" in home.log.read_text())
    assert path not in warning + waiting["lastError"] + home.log.read_text()
    home.stop()
    mock.answer = lambda request: (204, b"")
    home.serve()
    wait_for(lambda: home.fires("job")[0]["messages"][0]["state"] == "delivered")
    assert len(mock.requests) >= 3
    assert len({it.headers["webhook-id"] for it in mock.requests}) == 1
    assert home.health()["undeliveredMessages"] == []

    mock.answer = lambda request: (410, b"")
    run = home.run("job")["trace_id"]
    wait_for(lambda: home.tool("run_read", run_id=run)["messages"][0]["state"] == "failed")


def test_a_message_with_nowhere_to_go_shows_in_the_run_and_in_health(home):
    home.install("job", 'notify(agent="ops", message="hello")')
    home.cli("execute", "job")
    [record] = home.fires("job")
    assert "to ops, unrouted: no agent connector" in home.cli("show", record["trace_id"]).stdout
    assert "1 message not delivered" in home.cli("runs").stdout
    assert [(it["agent"], it["state"]) for it in home.health()["undeliveredMessages"]] == [("ops", "unrouted")]
    assert "unrouted" in home.cli("health", "--human").stdout


def test_an_inbox_keeps_a_message_until_its_owner_acknowledges_it(home):
    home.wire(substrate={"agent_connector": "inbox"})
    home.set(MCP_CALLER_IDENTITY_HEADER="X-Agent")
    home.install("job", *(f'notify(agent="{agent}", message="to {agent}")' for agent in ("ann", "ann2", "ann@desk")))
    home.cli("execute", "job")
    home.serve()
    ann = {"headers": {"X-Agent": "ann"}, "agent": "ann"}
    messages = home.tool("inbox_read", **ann)["messages"]
    assert [it["content"] for it in messages] == ["to ann", "to ann@desk"]
    home.refused("inbox_read", agent="ann", headers={"X-Agent": "ann2"})
    home.refused("inbox_ack", agent="ann", ids=[messages[0]["id"]])
    assert (
        home.tool("inbox_ack", agent="ann2", headers={"X-Agent": "ann2"}, ids=[messages[0]["id"]])["acknowledged"] == 0
    )
    assert home.tool("inbox_ack", **ann, ids=[messages[0]["id"]])["acknowledged"] == 1
    home.stop()
    home.serve()
    assert home.tool("inbox_read", **ann) == {"messages": messages[1:], "unread": 1}


def test_the_supervisor_hears_once_of_each_bad_run_and_never_of_its_own(home, ledger):
    home.set(SUPERVISOR_SKILL="watch", SUPERVISOR_AGENT="ops")
    fail = "$ json_parse oops"
    home.install("watch", fail, headers=[f"Vars: {FACTS}"])
    home.install("fails", fail, headers=["Triggers: event: fails"])
    home.install("fine", "$ ledger.read key=fine", headers=["Triggers: event: fine"])
    home.install("hangs", '$ ledger.write key=held approved="test"', fail, headers=["Triggers: event: hangs"])
    home.install("yearly", 'emit(text="x")', headers=["Triggers: cron: @yearly", "Catchup: none"])
    ledger.held.add("held")
    home.serve()
    failed, uncertain = home.event("fails"), home.event("hangs")
    home.reaches(home.event("fine"), "finished")
    home.run("fails")
    wait_for(lambda: ledger.calls["write", "held"] and home.sql("SELECT 1 FROM schedules"))
    home.stop()
    home.sql("UPDATE schedules SET done_ms = done_ms - ?", 366 * 86_400_000)
    home.serve()
    home.serve()
    wait_for(lambda: [it["status"] for it in home.fires("watch")] == ["failed"] * 3)
    assert json.loads(home.cli("resume", uncertain, "--skip", "--json", status=1).stdout)["status"] == "failed"
    wait_for(lambda: [it["status"] for it in home.fires("watch")] == ["failed"] * 4)
    wait_for(lambda: not home.sql("SELECT 1 FROM incidents WHERE NOT is_handled"))

    [missed] = home.fires("yearly")
    assert sorted(list(it["inputs"].values()) for it in home.fires("watch")) == [
        ["fails", failed, "errored", "event:fails", "", "ops"],
        ["hangs", uncertain, "errored", "event:hangs", "", "ops"],
        ["hangs", uncertain, "uncertain-effects", "event:hangs", "$ ledger.write", "ops"],
        ["yearly", missed["trace_id"], "missed", "cron:@yearly", "", "ops"],
    ]
    assert home.health()["perSkill"]["yearly"]["missedCount"] == 1


def test_an_incident_waits_for_a_supervisor_that_cannot_run_yet(home, ledger):
    home.set(SUPERVISOR_SKILL="watch")
    home.install("watch", 'emit(text="${OUTCOME}")', headers=["Vars: OUTCOME"], status="Draft")
    home.install("fails", "$ json_parse oops", headers=["Triggers: event: fails"])
    home.serve()
    home.reaches(home.event("fails"), "failed")
    home.stop()
    home.cli("approve", "watch")
    home.serve()
    wait_for(lambda: [it["emissions"] for it in home.fires("watch")] == [["errored"]])
