"""Cron, /event and /hooks, through a real server."""

import hashlib
import hmac
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from urllib.parse import urlencode

import pytest
import slack_sdk.signature
import standardwebhooks
import stripe
from support import wait_for

SECRET = "whsec_ZXhhbXBsZS1zZWNyZXQtZm9yLXRlc3Rz"


def signed(scheme, body, delivery, secret=SECRET, age=0):
    """The headers that the sender would put on this body, by its own library where it has one."""
    now = int(time.time()) - age

    def digest(text):
        return hmac.new(secret.encode(), text.encode(), hashlib.sha256).hexdigest()

    if scheme == "github":
        return {
            "X-Hub-Signature-256": f"sha256={digest(body)}",
            "X-GitHub-Delivery": delivery,
            "X-GitHub-Event": "push",
        }
    if scheme == "standard":
        signature = standardwebhooks.Webhook(secret).sign(delivery, datetime.fromtimestamp(now, UTC), body)
        return {"webhook-id": delivery, "webhook-timestamp": str(now), "webhook-signature": signature}
    if scheme == "slack":
        signature = slack_sdk.signature.SignatureVerifier(secret).generate_signature(timestamp=str(now), body=body)
        return {"X-Slack-Request-Timestamp": str(now), "X-Slack-Signature": signature}
    header = f"t={now},v1={digest(f'{now}.{body}')}"
    stripe.WebhookSignature.verify_header(body, header, secret)
    return {"Stripe-Signature": header}


def serve_hook(home, scheme, text="${EVENT.type} ${EVENT.id} ${EVENT.payload.who} ${TRIGGER_TYPE}"):
    home.configure(hooks={"Inbound": {"scheme": scheme, "secret": "${HOOK_SECRET}"}})
    home.env["HOOK_SECRET"] = SECRET
    home.install("job", f'emit(text="{text}")', headers=["Triggers: event: inbound"])
    home.serve()


@pytest.mark.parametrize("scheme", ["github", "standard", "stripe", "slack"])
def test_a_delivery_gives_one_run_however_often_it_comes(home, scheme):
    home.set(DASHBOARD_AUTH_TOKEN="not-for-senders", EVENT_INGRESS_ENABLED="true")
    serve_hook(home, scheme)

    def deliver(delivery, tamper=str, **how):
        body = json.dumps({"type": "push", "id": delivery, "event_id": delivery, "who": "Zoë ${NOW}"})
        headers = signed(scheme, body, delivery, **how) | {"Host": "tunnel.example"}
        return home.post(tamper(body), headers, "/hooks/inbound")

    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(deliver, ["d1"] * 10))
    home.stop()
    home.serve()
    replies.append(deliver("d1"))
    [(status, run)] = {(status, reply["run_id"]) for status, reply in replies}
    assert (status, [reply.get("duplicate") for _, reply in replies].count(None)) == (200, 1)
    assert home.reaches(run, "finished")["emissions"] == ["push d1 Zoë ${NOW} webhook"]
    assert json.loads(home.cli("replay", run).stdout)["matches"]

    assert deliver("d2", secret="whsec_b3RoZXI=")[0] == 401
    assert deliver("d2", tamper=lambda body: body + " ")[0] == 401
    assert home.post("{}", None, "/hooks/inbound")[0] == 401
    assert home.post("{}", None, "/hooks/other")[0] == 404
    assert home.send("inbound", {"Authorization": "Bearer not-for-senders"})[0] == 403
    assert len(home.fires("job")) == 1
    assert deliver("d2", age=400)[0] == (200 if scheme == "github" else 401)
    assert deliver("d3")[1]["run_id"] != run


def test_handshakes_and_forms_are_taken_as_their_senders_send_them(home):
    serve_hook(home, "github", "${EVENT.payload.ref}")
    assert home.post("{}", signed("github", "{}", "p") | {"X-GitHub-Event": "ping"}, "/hooks/inbound")[0] == 200
    form = urlencode({"payload": json.dumps({"ref": "a b&c"})})
    headers = signed("github", form, "f") | {"Content-Type": "application/x-www-form-urlencoded"}
    run = home.post(form, headers, "/hooks/inbound")[1]["run_id"]
    assert home.reaches(run, "finished")["emissions"] == ["a b&c"]
    assert home.post("oops", signed("github", "oops", "o"), "/hooks/inbound")[0] == 400

    serve_hook(home, "slack")
    body = json.dumps({"type": "url_verification", "challenge": "abc"})
    assert home.post(body, signed("slack", body, ""), "/hooks/inbound") == (200, {"challenge": "abc"})
    assert len(home.fires("job")) == 1


@pytest.mark.embedded
def test_accepted_events_outlive_a_kill_and_a_full_queue_says_so(home, ledger):
    home.set(MAX_CONCURRENT_RUNS=1, MAX_QUEUED_RUNS=119)
    home.install("job", '$ ledger.read key="${N}"', headers=["Vars: N", "Triggers: event: job"])
    ledger.held.add("0")
    home.serve()
    first = home.send("job", {"Idempotency-Key": "k"}, N=0)[1]["run_id"]
    wait_for(lambda: ledger.calls)
    runs = [first] + [home.event("job", N=number) for number in range(1, 120)]
    assert home.send("job", N=120)[0] == 429
    assert home.send("job", {"Idempotency-Key": "k"}, N=0)[1]["run_id"] == first
    assert home.send("job", {"Idempotency-Key": "k"}, N=1)[0] == 422
    home.stop()
    ledger.held.clear()
    home.serve()
    home.reaches(runs[-1], "finished")
    assert [(it["trace_id"], it["status"]) for it in reversed(home.fires("job"))] == [(run, "finished") for run in runs]


def test_a_wrong_event_is_told_what_is_wrong(home, ledger):
    home.set(DASHBOARD_AUTH_TOKEN="operator")
    home.install("job", 'emit(text="${CRATE}")', headers=["Vars: CRATE, QTY=1", "Triggers: event: job"])
    home.serve()
    assert home.send("job", CRATE="figs")[0] == 401
    token = {"Authorization": "Bearer operator"}
    status, reply = home.send("JOB", token, CRATES="figs")
    assert (status, reply["declared"], reply["missing"], reply["extra"]) == (
        400,
        ["CRATE", "QTY"],
        ["CRATE"],
        ["CRATES"],
    )
    assert "go in `params`" in home.post({"event_name": "job", "inputs": {}}, token, "/event")[1]["reason"]
    assert home.send("job", token | {"Origin": "https://evil.example"}, CRATE="figs")[0] == 403
    assert home.fires("job") == []


@pytest.mark.embedded
def test_each_skill_that_listens_runs_and_a_slow_one_holds_up_no_other(home, ledger):
    home.set(MAX_CONCURRENT_RUNS=4)
    home.install("slow", "$ ledger.read key=held", headers=["Vars: A", "Triggers: event: both"])
    home.install("quick", 'emit(text="${B}")', headers=["Vars: B", "Triggers: event: both"])
    home.install(
        "serial", "$ ledger.put key=held", headers=["Overlap: queue", "Autonomous: true", "Triggers: event: both"]
    )
    ledger.held.add("held")
    home.serve()
    for number in range(6):
        assert len(home.send("both", A=1, B=number)[1]["run_ids"]) == 3
    wait_for(lambda: [it["status"] for it in home.fires("quick")] == ["finished"] * 6)
    wait_for(lambda: ledger.calls == {("read", "held"): 2, ("put", "held"): 1})
    ledger.held.clear()
    wait_for(lambda: ledger.calls == {("read", "held"): 6, ("put", "held"): 6})


def test_a_trigger_from_a_client_waits_for_approval_and_stays_paused(home, ledger):
    home.install("job", 'emit(text="ran")')
    home.serve()
    event = home.tool("register_trigger", skill_name="job", source="event", name="Go")
    cron = home.tool("register_trigger", skill_name="job", source="cron", name="0 8 * * MON-FRI")
    assert (home.send("go")[0], cron.get("nextFireAt")) == (404, None)
    home.cli("approve", "job")
    home.reaches(home.event("go"), "finished")
    assert home.tool("list_triggers", source="cron")[0]["nextFireAt"] > time.time()
    home.cli("triggers", "--pause", event["id"])
    home.tool("set_trigger_enabled", trigger_id=cron["id"], enabled=False)
    home.stop()
    home.serve()
    assert home.send("go")[0] == 404
    assert home.cli("triggers").stdout.count("paused") == 2


def test_triggers_shows_the_next_fires_in_the_zone_of_each(home):
    home.install("local", 'emit(text="x")', headers=['Triggers: cron: "@daily"'])
    home.install("zoned", 'emit(text="x")', headers=["Triggers: cron: 30 2 * * *", "Timezone: America/New_York"])
    home.env["TZ"] = "Asia/Tokyo"
    listed = json.loads(home.cli("triggers", "--json", "--next", 2, "--after", "2027-03-13T12:00Z").stdout)
    assert [it["nextFires"] for it in listed] == [
        ["2027-03-14T00:00:00+09:00", "2027-03-15T00:00:00+09:00"],
        ["2027-03-14T03:00:00-04:00", "2027-03-15T02:30:00-04:00"],
    ]
    home.install("zoned", 'emit(text="x")', headers=["Timezone: new york"])
    assert "America/New_York" in home.cli("lint", "zoned", status=1).stdout


def test_two_servers_fire_a_new_schedule_once_on_the_real_clock(home):
    home.serve()
    home.serve()
    text = "${TRIGGER_TYPE} ${TRIGGER_PAYLOAD} ${EVENT.scheduled_at_unix}"
    home.install("job", f'emit(text="{text}")', headers=["Triggers: cron: * * * * *", "Overlap: allow"])
    [(marked_ms,)] = wait_for(lambda: home.sql("SELECT done_ms FROM schedules"))
    instant = (marked_ms // 60_000 + 1) * 60
    time.sleep(max(0, instant + 1 - time.time()))
    wait_for(lambda: [it["emissions"] for it in home.fires("job")] == [[f"cron * * * * * {instant}"]])


def test_a_repeat_is_still_answered_after_its_skill_is_disabled(home, ledger):
    home.install("job", 'emit(text="x")', headers=["Triggers: event: job"])
    home.serve()
    _, first = home.send("job", {"Idempotency-Key": "k"})
    home.cli("disable", "job")
    status, again = home.send("job", {"Idempotency-Key": "k"})
    assert (status, again["run_id"], home.send("job")[0]) == (200, first["run_id"], 404)


def test_a_secret_that_was_not_filled_in_is_refused(home):
    home.configure(hooks={"inbound": {"scheme": "github", "secret": "${hook_secret}"}})
    assert "looks like a variable" in home.cli("serve", "--port", "0", status=1).stderr
