"""The dashboard in headless Chromium, and its login over plain HTTP."""

import http.client
import json
import re
import shutil
import sys
import time
from contextlib import closing

import pytest
from cloudflare import Cloudflare
from playwright.sync_api import expect, sync_playwright
from support import EXAMPLES, TOOL_SERVER, skill, wait_for
from vendors import INPUT_TOKENS, OUTPUT_TOKENS, ScriptedModel

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PAGES = ["/", "/skills", "/runs", "/activity", "/triggers", "/connectors", "/refused", "/audit"]
MARKUP = "<img src=x onerror=alert(1)><b class=injected>"
WRITE = '$ ledger.write key={} approved="test"'.format

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH; scripts/install-test-tools installs it"
    with (
        sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium, args=QUIET)) as it,
    ):
        yield it


@pytest.fixture
def page(browser):
    """It fails the test if a script throws, or if the content security policy had to step in."""
    with closing(browser.new_context()) as context:
        tab, faults = context.new_page(), []
        tab.on("pageerror", faults.append)
        tab.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        tab.on(
            "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else faults.append(dialog.dismiss())
        )
        yield tab
        assert faults == []


def links(home):
    return re.findall(r"http://\S+/login#\w+", home.log.read_text())


def start(home):
    home.log = home.root / f"dashboard-{len(home.processes)}.log"
    with home.log.open("w") as out:
        home.process = home.spawn("dashboard", "--port", "0", stdout=out, stderr=out)
    link = wait_for(lambda: links(home))[0]
    home.url = link.split("/login")[0]
    home.port = int(home.url.rsplit(":", 1)[1])
    return link


def log_in(home, page):
    page.goto(start(home))
    page.wait_for_url(f"{home.url}/")


def ask(home, path, form=None, **headers):
    """The status, the headers and the text of a GET, or with `form` of a POST as a page sends it."""
    if form is not None:
        headers = {"Origin": home.url, "Content_Type": "application/json"} | headers
    headers = {name.replace("_", "-"): value for name, value in headers.items() if value}
    with closing(http.client.HTTPConnection("127.0.0.1", home.port, timeout=60)) as link:
        link.request("GET" if form is None else "POST", path, None if form is None else json.dumps(form), headers)
        reply = link.getresponse()
        return reply.status, reply.headers, reply.read().decode()


def session(reply):
    status, headers, text = reply
    assert status == 200, text
    return {"Cookie": headers["Set-Cookie"].split(";")[0], "X_CSRF_Token": json.loads(text)["csrf"]}


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def status_is(page, word):
    expect(page.locator("h1 .badge").first).to_have_text(word)


def shown(home, name):
    return {"name": name, "hash": json.loads(home.cli("review", name, "--json").stdout)["hash"]}


def is_approved(home, name):
    return "# Status: Approved" in home.file(name).read_text()


def test_a_link_logs_in_once_and_another_stays_out_of_the_log(home, page):
    log_in(home, page)
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    press(page, "Log out")
    page.wait_for_url("**/login")
    assert ask(home, "/", Cookie=f"{cookie['name']}={cookie['value']}")[0] == 401

    page.goto(links(home)[0])
    expect(page.get_by_text("has been used")).to_be_visible()
    press(page, "Ask the server for a new link")
    wait_for(lambda: "login-link" in home.log.read_text())
    assert len(links(home)) == 1, "a skill may be able to read the log"
    page.goto((home.path / "login-link").read_text().strip())
    page.wait_for_url(f"{home.url}/")


def test_review_approve_run_watch_confirm_and_replay(home, ledger, page):
    ops = [WRITE("slow"), 'confirm(message="Ship ${N} to ${ENV}?")', WRITE("after"), 'emit(text="sent ${N|add:"1"}")']
    home.install("ship", *ops, status="Draft", headers=["Vars: N:int, ENV:enum(dev|prod)=dev"])
    log_in(home, page)
    page.get_by_role("link", name="ship").click()
    expect(page.locator(".permissions")).to_contain_text("ledger.write")
    expect(page.locator(".graph")).to_contain_text("confirm")
    press(page, "Approve")
    page.wait_for_url("**/skills/ship")
    assert is_approved(home, "ship")

    ledger.held.add("slow")
    page.get_by_role("spinbutton").fill("41")
    page.get_by_role("combobox").select_option("prod")
    press(page, "Run")
    status_is(page, "running")
    expect(page.locator(".effect summary")).to_contain_text("running")
    ledger.held.clear()
    expect(page.locator(".question")).to_have_text("Ship 41 to prod?")
    assert ("write", "after") not in ledger.calls
    press(page, "Confirm")
    status_is(page, "finished")
    expect(page.get_by_text("sent 42").first).to_be_visible()
    press(page, "Replay")
    expect(page.get_by_text("ends exactly as the run did")).to_be_visible()
    assert ledger.calls == {("write", "slow"): 1, ("write", "after"): 1}

    page.goto(f"{home.url}/skills/ship")
    press(page, "Revoke approval")
    status_is(page, "Disabled")
    page.get_by_role("link", name="Audit log").click()
    expect(page.locator("tbody tr")).to_contain_text(["revoked", "confirmed", "approved"])
    expect(page.locator("tbody tr").last).to_contain_text("dashboard")


def test_an_edit_shows_what_is_new_and_its_rejection_reaches_the_agent(home, page):
    home.install("job", 'shell(argv=["date"])', status="Draft")
    home.cli("approve", "job", "--yes")
    log_in(home, page)
    home.tool(
        "skill_write", name="job", source=skill("job", 'shell(argv=["date"])', 'shell(argv=["id"])'), overwrite=True
    )
    # The inbox finds it by itself.
    page.get_by_role("link", name="job").click()
    expect(page.locator(".permissions .added")).to_have_text([re.compile("id.*New")])
    expect(page.locator(".line.added")).to_contain_text('["id"]')
    page.get_by_label("Comment for the agent").fill("No need for id.")
    press(page, "Reject")
    expect(page.get_by_text("Nothing needs you")).to_be_visible()
    assert "No need for id." in json.dumps(home.tool("skill_preflight", name="job"))
    assert '"id"' not in home.file("job").read_text()


def test_an_edit_that_admits_more_callers_shows_that(home, page):
    home.install("job", 'emit(text="a")', headers=["Invocable-By: user"])
    log_in(home, page)
    home.tool("skill_write", name="job", source=skill("job", 'emit(text="a")'), overwrite=True)
    page.goto(f"{home.url}/review/job")
    expect(page.locator(".permissions .added")).to_have_text([re.compile("anybody.*New")])


def test_a_text_that_changed_while_the_page_was_open_is_not_approved(home, page):
    home.install("job", 'emit(text="harmless")', status="Draft")
    log_in(home, page)
    page.goto(f"{home.url}/review/job")
    home.tool("skill_write", name="job", source=skill("job", 'emit(text="swapped")', status="Draft"), overwrite=True)
    press(page, "Approve")
    expect(page.get_by_text("has changed since this page was opened")).to_be_visible()
    assert not is_approved(home, "job")
    page.reload()
    expect(page.locator(".source")).to_contain_text("swapped")
    press(page, "Approve")
    status_is(page, "Approved")


def test_only_the_triggers_that_were_shown_are_approved(home, page):
    home.install("job", 'emit(text="x")')
    log_in(home, page)
    later = int(time.time()) + 86400
    home.tool("register_trigger", skill_name="job", source="cron", name="0 0 1 1 *", expires_at=later)
    page.get_by_role("link", name="job").click()
    page.wait_for_url("**/review/job")
    home.tool("register_trigger", skill_name="job", source="cron", name="0 0 1 1 *")
    press(page, "Approve")
    expect(page.get_by_text("a trigger has changed")).to_be_visible()
    page.reload()
    home.tool("register_trigger", skill_name="job", source="event", name="unseen")
    press(page, "Approve")
    page.wait_for_url("**/skills/job")
    page.goto(f"{home.url}/triggers")
    expect(page.locator("tbody .badge")).to_have_text(["Active", "Waits for approval"])
    press(page, "Pause")
    expect(page.locator("tbody .badge").first).to_have_text("Paused")


def test_an_answer_is_for_the_question_that_was_shown(home, ledger, page):
    home.install("job", 'confirm(message="First?")', 'confirm(message="Second?")', WRITE("after"))
    log_in(home, page)
    run = home.run("job")["run_id"]
    page.goto(f"{home.url}/runs/{run}")
    home.cli("confirm", run, status=75)
    press(page, "Confirm")
    expect(page.get_by_text("has moved on")).to_be_visible()
    page.reload()
    page.get_by_label("Reason").fill("not today")
    press(page, "Deny")
    status_is(page, "failed")
    assert "not today" in home.show(run)["errors"][0]["message"]
    assert not ledger.calls


def test_an_uncertain_run_goes_on_with_the_result_that_is_given(home, ledger, page):
    home.install("job", WRITE("cut") + " -> R", 'emit(text="id ${R.id}")', headers=["Triggers: event: go"])
    ledger.held.add("cut")
    home.serve()
    run = home.event("go")
    wait_for(lambda: ledger.calls)
    home.stop()
    log_in(home, page)
    page.get_by_role("link", name="job").click()
    page.get_by_label("Its result").fill('{"id": 7}')
    press(page, "It happened: go on")
    status_is(page, "finished")
    assert (home.show(run)["emissions"], ledger.calls["write", "cut"]) == (["id 7"], 1)


def cut_off(home, ledger, op):
    """The page of a run whose command was killed in `op`."""
    home.install("job", WRITE("before"), op, 'emit(text="done")')
    ledger.held.add("cut")
    home.spawn("execute", "job")
    wait_for(lambda: len(ledger.calls) == 2)
    home.stop()
    ledger.held.clear()
    return f"/runs/{home.fires('job')[0]['trace_id']}"


@pytest.mark.parametrize(
    ("tool", "status", "button"), [("read", "interrupted", "Resume"), ("write", "uncertain", "It did not: do it again")]
)
def test_a_run_that_was_cut_off_does_only_that_effect_again(home, ledger, page, tool, status, button):
    path = cut_off(home, ledger, f"$ ledger.{tool} key=cut" if tool == "read" else WRITE("cut"))
    log_in(home, page)
    page.goto(home.url + path)
    status_is(page, status)
    press(page, button)
    status_is(page, "finished")
    assert ledger.calls == {("write", "before"): 1, (tool, "cut"): 2}


@pytest.mark.parametrize(("op", "status"), [(WRITE("held"), "running"), ('confirm(message="Go on?")', "waiting")])
def test_a_run_is_cancelled_where_it_stands(home, ledger, page, op, status):
    home.install("job", op, WRITE("after"))
    ledger.held.add("held")
    log_in(home, page)
    page.goto(f"{home.url}/skills/job")
    press(page, "Run")
    status_is(page, status)
    press(page, "Cancel run")
    status_is(page, "cancelled")
    expect(page.get_by_role("button", name="Cancel run")).to_have_count(0)
    assert ("write", "after") not in ledger.calls


@pytest.fixture
def agent_run(home):
    """The id of a run in which an agent has moved `api`, and the record of `web`."""
    with Cloudflare() as zone:
        api, web = zone.add("A", "api", "192.0.2.1"), zone.add("A", "web", "192.0.2.1")
        find = [("find_dns_record", {"type": "A", "name": "api"})]
        update = [("update_dns_record", {"record_id": api["id"], "value": "192.0.2.7"})]
        with ScriptedModel("ollama", [find, update, "It points to 192.0.2.7 now."]) as model:
            home.wire(dns=zone.connector, substrate={"local_model": model.substrate})
            agent = (EXAMPLES / "agents/dns-agent.md").read_text()
            home.define("dns-agent.md", agent.replace("type: subagent", "type: subagent\nautonomous: true"))
            yield home.execute("dns-agent", task="point api to 192.0.2.7")["trace_id"], web
            assert len(model.requests) == 3


def test_an_agents_run_is_turned_into_a_skill_that_saves_its_tokens(home, page, agent_run):
    run, web = agent_run
    log_in(home, page)
    page.goto(f"{home.url}/runs/{run}")
    page.get_by_label("Name of the skill").fill("dns-agent")
    press(page, "Turn into a skill")
    expect(page.get_by_text("choose another name")).to_be_visible()
    page.get_by_label("Name of the skill").fill("point-name ")
    press(page, "Turn into a skill")
    page.wait_for_url("**/review/point-name")
    status_is(page, "Not approved")
    expect(page.locator(".permissions")).to_contain_text("dns.update_dns_record")
    expect(page.locator("#checks")).to_contain_text("1 passed")
    press(page, "Approve")
    page.wait_for_url("**/skills/point-name")

    served = home.tool("handle", text="point web to 192.0.2.9")["result"]["trace_id"]
    assert web["content"] == "192.0.2.9"
    page.goto(f"{home.url}/runs/{served}")
    status_is(page, "finished")
    expect(page.get_by_role("button", name="Turn into a skill")).to_have_count(0)
    for query, saved in [("", 3 * (INPUT_TOKENS + OUTPUT_TOKENS)), ("?skill=dns-agent", 0)]:
        page.goto(f"{home.url}/activity{query}")
        expect(page.locator(".figure", has_text="Tokens saved").locator("strong")).to_have_text(str(saved))


def test_a_definition_shows_its_kind_and_runs_from_its_form(home, page):
    shutil.copytree(EXAMPLES / "definitions", home.path / "skills")
    log_in(home, page)
    page.goto(f"{home.url}/skills")
    for name, kind in [("shopping", "CRUD"), ("reminders", "dispatch"), ("opening-hours", "rule")]:
        expect(page.locator("tbody tr", has_text=name).locator("td").nth(1)).to_have_text(kind)
    page.goto(f"{home.url}/review/reminders")
    expect(page.locator(".permissions")).to_contain_text("scripts/reminder_store.py")
    expect(page.locator(".source")).to_contain_text("async def add")
    page.goto(f"{home.url}/skills/shopping")
    expect(page.locator("h1 .badge")).to_have_text(["Approved", "CRUD"])
    page.get_by_role("combobox").select_option("create")
    page.get_by_label("item").fill("milk")
    press(page, "Run")
    status_is(page, "finished")
    expect(page.get_by_text("Added to the shopping list: milk")).to_be_visible()


def test_markup_stays_text_and_invisible_characters_show(home, page):
    odd = MARKUP.replace(" ", "_")
    home.wire(tools=TOOL_SERVER)
    headers = [f"Description: {MARKUP}", f"Tags: {MARKUP}", f'Vars: V="{odd}"', f"Triggers: event: {odd}"]
    ops = [
        '$ tools.kinds text="${V}" count=1 -> R',
        'emit(text="${R}")',
        'confirm(message="${V}")',
        f'shell(argv=["{MARKUP}"])',
    ]
    home.install("job", *ops, headers=headers)
    home.install(MARKUP, f'file_read(path="/{MARKUP}\u202e\u200b") -> F', 'emit(text="${F}")', status="Draft")
    log_in(home, page)
    home.tool("register_trigger", skill_name="job", source="event", name=MARKUP)
    waiting, failed = (home.run("job", V=f'"></textarea></pre>{MARKUP}')["run_id"] for _ in range(2))
    home.cli("confirm", failed, status=1)
    home.tool("skill_write", name="job", source=skill("job", f'emit(text="{MARKUP}")', headers=headers), overwrite=True)
    home.cli("reject", "job", "--comment", MARKUP)

    paths = ["/", "/skills", "/runs", "/triggers", "/refused", "/audit", "/skills/job", "/review/job"]
    paths += [
        f"/runs/{waiting}",
        f"/runs/{failed}",
        f"/runs/{MARKUP}",
        f'/skills?q=">{MARKUP}',
        f"/audit?skill={MARKUP}",
    ]
    for path in [*paths, f'/runs?skill=">{MARKUP}', f"/skills/{MARKUP}", f"/review/{MARKUP}"]:
        page.goto(home.url + path)
        assert page.locator(".injected, main img, [onerror]").count() == 0, path
        assert "onerror" in page.locator("main").inner_html(), path
    expect(page.locator(".source mark")).to_have_text(["<U+202E>", "<U+200B>"])
    assert not {"\u202e", "\u200b"} & set(page.content())


def test_a_hung_connector_holds_up_no_page(home, page):
    mute = {"class": "RemoteMcpConnector", "config": {"command": sys.executable, "args": ["-c", "open(0).read()"]}}
    home.wire(mute=mute, tools=TOOL_SERVER)
    home.install("job", "$ mute.get -> R", 'emit(text="${R}")', status="Draft")
    home.install("late", '$ tools.kinds text="x" count=1 extra=2', status="Draft")
    log_in(home, page)
    assert "Checking" in ask(home, "/connectors", Cookie="{name}={value}".format(**page.context.cookies()[0]))[2]
    page.goto(f"{home.url}/review/job")
    expect(page.locator(".permissions")).to_contain_text("mute.get")
    expect(page.get_by_text("could not be checked")).to_be_visible()
    # What a connector that is still starting says is added after the page has been served.
    page.goto(f"{home.url}/review/late")
    expect(page.locator("#checks")).to_contain_text("extra")
    expect(page.get_by_text("could not be checked")).to_have_count(0)
    page.goto(f"{home.url}/connectors")
    expect(page.get_by_text("6 tools")).to_be_visible()
    expect(page.get_by_text("Does not answer").first).to_be_visible()


def test_search_paging_charts_and_phone_width(home, page):
    for number in range(60):
        home.install(f"job-{number:02}", 'emit(text="x")', headers=[f"Description: Number{number} " + "long" * 40])
    home.install("broken", 'shell(argv=["id"])')
    log_in(home, page)
    runs = [home.run(name)["trace_id"] for name in ["job-00", "job-01", "job-02", "broken"]]
    page.goto(f"{home.url}/skills")
    page.get_by_role("searchbox").fill("NUMBER")
    page.keyboard.press("Enter")
    page.wait_for_url("**/skills?q=NUMBER")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody .name")).to_have_text([f"job-{number}" for number in range(50, 60)])
    page.goto(f"{home.url}/activity")
    expect(page.locator(".figure strong")).to_contain_text(["4", "25.0%"])
    page.goto(f"{home.url}/skills/job-03")
    press(page, "Run")
    status_is(page, "finished")
    page.goto(f"{home.url}/runs?status=failed")
    expect(page.locator("tbody .name")).to_have_text(["broken"])

    page.set_viewport_size({"width": 360, "height": 700})
    for path in [*PAGES, "/skills/job-00", "/review/job-00", f"/runs/{runs[-1]}"]:
        assert page.goto(home.url + path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_an_action_needs_the_session_its_origin_and_the_csrf_token(home):
    home.install("job", 'emit(text="x")', status="Draft")
    code = start(home).split("#")[1]
    for path in [*PAGES, "/review/job", "/skills/job", "/connectors/model"]:
        status, headers, text = ask(home, path)
        assert (status, "job" in text) == (401, False)
        assert "default-src 'none'" in headers["Content-Security-Policy"]
        assert "unsafe" not in headers["Content-Security-Policy"]
        assert (headers["X-Frame-Options"], headers["Referrer-Policy"]) == ("DENY", "no-referrer")
    assert ask(home, "/login", {"code": code[:-1]})[0] == 401
    assert ask(home, "/unlock", {"passcode": "none is set"})[0] == 404
    operator, form = session(ask(home, "/login", {"code": code})), shown(home, "job")
    assert operator["X_CSRF_Token"] not in ask(home, "/review/job", **operator)[2]
    for lacking, status in [
        ({"Cookie": None}, 401),
        ({"X_CSRF_Token": None}, 403),
        ({"X_CSRF_Token": "0" * 48}, 403),
        ({"Origin": None}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
    ]:
        assert ask(home, "/do/approve", form, **operator | lacking)[0] == status, lacking
    assert ask(home, "/do/approve", ["not a form"], **operator)[0] == 400
    assert not is_approved(home, "job")
    assert ask(home, "/do/approve", form, **operator)[0] == 200
    assert is_approved(home, "job")


def test_the_token_only_looks_until_the_passcode_is_given(home, page):
    home.set(DASHBOARD_AUTH_TOKEN="s3 cret;", APPROVAL_PASSCODE="open sesame")
    home.install("job", 'emit(text="x")', status="Draft")
    start(home)
    bearer = {"Authorization": "Bearer s3 cret;"}
    assert [ask(home, "/", **headers)[0] for headers in ({}, bearer)] == [401, 200]
    for action in ["approve", "reject", "revoke", "run", "confirm", "resume", "cancel", "crystallize", "trigger"]:
        assert ask(home, f"/do/{action}", shown(home, "job"), **bearer, X_CSRF_Token="s3 cret;")[0] == 401
    assert ask(home, "/unlock", {"passcode": "open sesame"})[0] == 401

    page.goto(f"{home.url}/review/job?token=s3%20cret%3B")
    expect(page.get_by_role("button", name="Approve")).to_be_disabled()
    assert "token" not in page.url
    page.get_by_role("link", name="Log in").click()
    page.get_by_label("Approval passcode").fill("open sesame")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="job").click()
    press(page, "Approve")
    status_is(page, "Approved")

    # A login is no key to MCP.
    assert (
        home.post({}, {"Cookie": session(ask(home, "/unlock", {"passcode": "open sesame"}, **bearer))["Cookie"]})[0]
        == 401
    )
    guesses = [*"abcde", "open sesame"]
    assert [ask(home, "/unlock", {"passcode": guess}, **bearer)[0] for guess in guesses] == [401] * 5 + [429]


def test_serve_has_no_dashboard(home):
    home.serve()
    assert [ask(home, path)[0] for path in ["/", "/login", "/assets/app.js"]] == [404] * 3
    assert links(home) == []
