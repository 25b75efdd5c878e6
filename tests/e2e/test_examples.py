"""The example automations, from end to end against loopback servers."""

import json
import sys
import threading
from collections import Counter
from pathlib import Path

from mocks import ollama
from support import EXAMPLES, wait_for
from test_alerts import webhook
from test_events import SECRET, signed


def alerts_go_to(home, mock):
    webhook(home, url=mock.url, secret=SECRET)
    return lambda: [(it.json["agent_id"], it.json["content"]) for it in mock.requests]


def test_the_examples_pass_their_own_tests_and_are_in_good_form(home):
    result = json.loads(home.cli("test", EXAMPLES, "--json").stdout)
    assert (len({test["skill"] for test in result["tests"]}), result["failed"]) == (6, 0)
    home.cli("fmt", "--check", EXAMPLES)


def test_fifty_urls_are_polled_at_once_and_only_a_change_alerts(home, web, mock):
    alerts, urls, down = alerts_go_to(home, mock), [f"{web.url}/{number}" for number in range(50)], {"/7"}
    home.example("watch-urls")
    together = threading.Barrier(50, timeout=30)

    def answer(request):
        if len(web.requests) <= 50:
            together.wait()
        return 500 if request.path in down else 200, {}

    web.answer = answer
    first = home.execute("watch-urls", URLS=urls)
    assert first["outputs"]["text"] == "50 checked, 1 down, 0 changed"
    home.execute("watch-urls", URLS=urls)
    assert alerts() == []
    down = {"/30", "/4"}
    for _ in range(2):
        home.execute("watch-urls", URLS=urls)
    assert alerts() == [("ops", f"{urls[4]} is down\n{urls[7]} is back\n{urls[30]} is down")]
    assert home.replays(first["trace_id"])


def test_tickets_are_sorted_by_a_model(home, mock):
    log, server = home.files / "escalated", Path(__file__).with_name("ticket_server.py")
    config = {"command": sys.executable, "args": [str(server), str(log)]}
    model = {"type": "ollama", "config": {"defaultModelTag": "m", "baseUrl": mock.url}}
    home.wire(substrate={"local_model": model}, tickets={"class": "RemoteMcpConnector", "config": config})
    answers = {"down": "Urgent.", "typo": "not urgent", "asdf": "Who can say?", "twice": "```\nURGENT\n```"}
    mock.answer = lambda request: ollama(next(it for word, it in answers.items() if word.encode() in request.body))
    home.example("triage-tickets")
    assert home.cli("execute", "triage-tickets").stdout == "Escalated: 1, 4\nFor a person to read: 3\n"
    assert sorted(log.read_text().split()) == ["1=high", "4=high"]


def test_a_signed_push_becomes_a_file_and_an_alert(home, mock):
    alerts = alerts_go_to(home, mock)
    home.configure(hooks={"github": {"scheme": "github", "secret": SECRET}})
    home.set(FS_ALLOWLIST=home.files)
    home.example("log-pushes")
    home.file("log-pushes").write_text(home.file("log-pushes").read_text().replace("/srv/pushes", str(home.files)))
    home.serve()
    push = {"ref": "refs/heads/main", "after": "a1", "pusher": {"name": "zoë"}, "repository": {"full_name": "o/r"}}
    body = json.dumps(push | {"commits": [{"message": "One"}, {"message": "Two"}]})
    assert home.post(body, signed("github", body, "d0", secret="other"), "/hooks/github")[0] == 401
    home.reaches(home.post(body, signed("github", body, "d1"), "/hooks/github")[1]["run_id"], "finished")
    assert (home.files / "a1.txt").read_text() == "zoë pushed 2 to o/r\nOne\nTwo\n"
    assert wait_for(alerts) == [("ops", "zoë pushed 2 to o/r")]
    assert "NotInvocable" in json.dumps(home.run("log-pushes"))


def test_a_report_has_exact_totals_from_a_flaky_api(home, web, mock):
    alerts, tries = alerts_go_to(home, mock), Counter()
    home.set(SECRET_SHOP="shop-key-123456", BOUND_SECRETS=f"SHOP={web.host}")
    paid = {"north": [0.1, 0.2], "south": [19.99]}

    def answer(request):
        region = request.path.split("=")[1]
        tries[region] += 1
        if request.headers["Authorization"] != "Bearer shop-key-123456" or tries[region] < 3:
            return (429, 502)[tries[region] % 2], {}
        return 200, {
            "orders": [{"state": "paid", "amount": it} for it in paid[region]] + [{"state": "open", "amount": 5}]
        }

    web.answer = answer
    home.example("nightly-report")
    run = home.execute("nightly-report", API=web.url)["trace_id"]
    assert alerts() == [("finance", "north: 0.3\nsouth: 19.99\nTotal: 20.29 in 3 orders; the largest was 19.99")]
    assert home.replays(run)
    assert tries == {"north": 3, "south": 3}


def test_a_change_waits_for_a_person_across_a_restart(home, web, mock):
    alerts = alerts_go_to(home, mock)
    web.answer = lambda request: (200, {"id": 8, "old_price": 10})
    home.example("change-price")
    home.serve()
    waiting = home.tool("execute_skill", name="change-price", inputs={"SKU": "A1", "PRICE": 12.5, "API": web.url})
    run = waiting["run_id"]
    assert (waiting["status"], waiting["waiting"]["message"]) == ("waiting", "Change A1 from 10 to 12.5?")
    assert wait_for(alerts) == [("ops", f"Change A1 from 10 to 12.5? Answer with: skillfile confirm {run}")]
    wait_for(lambda: home.show(run)["messages"][0]["state"] == "delivered")
    home.stop()
    home.serve()
    assert home.tool("run_read", run_id=run)["status"] == "waiting"
    assert "A1 now costs 12.5" in home.cli("confirm", run).stdout
    assert [(it.command, it.path, it.json) for it in web.requests] == [
        ("POST", "/drafts", {"sku": "A1", "price": 12.5}),
        ("PUT", "/drafts/8", {"live": True}),
    ]
    assert (len(alerts()), home.replays(run)) == (1, True)
