"""A2A, with the official client and on the wire."""

import asyncio
import uuid
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.compat.v0_3 import types as legacy
from a2a.types import AgentCard, CancelTaskRequest, GetTaskRequest, SendMessageRequest, Task, TaskState
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError
from google.protobuf.json_format import ParseDict
from support import request, wait_for

WRITE = '$ ledger.write key="${KEY}" approved="test" -> R'
ADA, BOB = {"X-User": "ada"}, {"X-User": "bob"}


@pytest.fixture(autouse=True)
def published(home, ledger):
    home.set(A2A_SKILLS="weather,book,ship,broken,draft,absent", MCP_CALLER_IDENTITY_HEADER="X-User")
    about = ["Description: Tells the weather.", "Vars: CITY", "Keywords: forecast", "Example: weather in {CITY}"]
    home.install("weather", '$set SKY = "sun"', 'emit(text="sun in ${CITY}")', headers=[*about, "Returns: SKY"])
    about = ["Vars: KEY", "Keywords: reservation", "Example: reserve table {KEY}"]
    home.install("book", WRITE, 'emit(text="${R}")', headers=about)
    about = ["Vars: KEY=parcel", "Keywords: send the parcel"]
    home.install("ship", 'confirm(message="Really?")', WRITE, 'emit(text="${R}")', headers=about)
    home.install("broken", 'shell(argv=["id"])', headers=["Keywords: misbehave"])
    home.install("draft", 'emit(text="x")', status="Draft", headers=["Keywords: unfinished"])
    home.install("private", 'emit(text="x")', headers=["Keywords: payroll"])


def url(home, path=""):
    return f"http://127.0.0.1:{home.port}{path}"


def rpc(home, method, headers=None, **params):
    reply = home.post(request(method, **params), {"A2A-Version": "1.0"} | (headers or {}), "/a2a")[1]
    if "error" in reply:
        return reply["error"]["code"]
    task = reply["result"].get("task", reply["result"])
    ParseDict(task, Task())
    return task


def message(*parts, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    return {"messageId": str(uuid.uuid4()), "role": "ROLE_USER", "parts": parts} | fields


def send(home, *parts, headers=None, waits=True, **fields):
    configuration = {"returnImmediately": not waits}
    return rpc(home, "SendMessage", headers, message=message(*parts, **fields), configuration=configuration)


def gist(task):
    """Its state, and its answer or else the reason."""
    parts = (task.get("artifacts") or [task["status"].get("message", {"parts": [{"text": ""}]})])[0]["parts"]
    return task["status"]["state"].removeprefix("TASK_STATE_"), parts[0]["text"]


@pytest.mark.parametrize("version", ["1.0", "0.3"])
def test_the_official_client_finds_the_card_sends_gets_and_cancels(home, ledger, version):
    home.set(DASHBOARD_AUTH_TOKEN="s3cret")
    home.serve()
    ledger.held.add("7")

    async def converse():
        async with httpx.AsyncClient(trust_env=False, timeout=60) as http:
            card = await A2ACardResolver(http, url(home)).get_agent_card()
            assert [skill.id for skill in card.skills] == ["book", "broken", "ship", "weather"]
            assert card.security_schemes["bearer"].http_auth_security_scheme.scheme == "Bearer"
            [interface] = [it for it in card.supported_interfaces if it.protocol_version == version]
            card.supported_interfaces.remove(next(it for it in card.supported_interfaces if it != interface))
            http.headers["Authorization"] = "Bearer s3cret"
            client = await create_client(card, ClientConfig(httpx_client=http))

            async def ask(text, **configuration):
                sent = {"message": message(text, contextId="talk"), "configuration": configuration}
                [reply] = [it async for it in client.send_message(ParseDict(sent, SendMessageRequest()))]
                return reply.task

            done = await ask("weather in Lima")
            text, data = done.artifacts[0].parts
            assert (done.status.state, done.context_id) == (TaskState.TASK_STATE_COMPLETED, "talk")
            assert (text.text, data.data.struct_value["SKY"]) == ("sun in Lima", "sun")
            assert await client.get_task(GetTaskRequest(id=done.id)) == done
            assert home.show(done.id)["trigger"]["name"] == "a2a"
            with pytest.raises(TaskNotCancelableError):
                await client.cancel_task(CancelTaskRequest(id=done.id))
            with pytest.raises(TaskNotFoundError):
                await client.get_task(GetTaskRequest(id="none"))
            assert (await ask("forecast")).status.state == TaskState.TASK_STATE_INPUT_REQUIRED

            slow = await ask("reserve table 7", returnImmediately=True)
            assert slow.status.state == TaskState.TASK_STATE_WORKING
            wait_for(lambda: ledger.calls)
            stopped = await client.cancel_task(CancelTaskRequest(id=slow.id))
            assert stopped.status.state == TaskState.TASK_STATE_CANCELED
            assert "`ledger.write` may have taken place" in stopped.status.message.parts[0].text
            assert home.show(slow.id)["status"] == "cancelled"

    asyncio.run(converse())


def test_the_card_fits_each_version_and_only_it_needs_no_token(home):
    home.set(DASHBOARD_AUTH_TOKEN="s3cret", ALLOWED_HOSTS="skills.example")
    home.serve()

    def card(name="agent-card", headers=None):
        return httpx.get(url(home, f"/.well-known/{name}.json"), headers=headers, trust_env=False)

    assert legacy.AgentCard.model_validate(card("agent").json()).url == url(home, "/a2a")
    assert card().json() == card("agent").json()
    proxied = card(headers={"A2A-Version": "1.0", "Host": "skills.example", "X-Forwarded-Proto": "https"})
    strict = ParseDict(proxied.json(), AgentCard())
    assert strict.supported_interfaces[0].url == "https://skills.example/a2a"
    assert all(skill.description and skill.tags for skill in strict.skills)
    assert card(headers={"Host": "other.example"}).status_code == 403
    call, token = request("SendMessage", message=message("weather in Lima")), {"Authorization": "Bearer s3cret"}
    attempts = [{}, token | {"Origin": "http://pages.example"}, token]
    assert [home.post(call, headers, "/a2a")[0] for headers in attempts] == [401, 403, 200]
    home.cli("revoke", "book")
    assert "book" not in card().text

    home.set(A2A_SKILLS="")
    home.serve()
    assert (card().status_code, card(headers=token).json()["skills"]) == (401, [])
    assert gist(send(home, "weather in Lima", headers=token))[0] == "REJECTED"


def test_a_call_without_a_version_is_answered_as_0_3(home):
    home.serve()
    for text, state in [("weather in Lima", "completed"), ("forecast", "input-required")]:
        sent = message({"kind": "text", "text": text}, role="user")
        result = home.post(request("message/send", message=sent), path="/a2a")[1]["result"]
        assert (result["kind"], legacy.Task.model_validate(result).status.state.value) == ("task", state)


def test_what_is_unpublished_unapproved_or_a_risky_guess_does_not_run(home, ledger):
    home.serve()
    for text in ["payroll", "unfinished", " "]:
        task = send(home, text)
        assert (gist(task)[0], "private" in str(task)) == ("REJECTED", False)
        assert rpc(home, "GetTask", id=task["id"]) == task
    for parts in [["could you book that"], ["could you book that", {"data": {"KEY": "1"}}]]:
        assert gist(send(home, *parts)) == ("REJECTED", "`book` can change things, and it is only a guess.")
    assert (home.fires("private"), ledger.calls) == ([], {})
    state, reason = gist(send(home, "misbehave"))
    assert (state, "`id`" in reason) == ("FAILED", True)


def test_a_missing_input_is_asked_for(home, ledger):
    home.serve()
    for answer in ["Lima", "weather in Lima", {"data": {"CITY": "Lima"}}]:
        asking = send(home, "forecast")
        assert (gist(asking)[0], "CITY" in gist(asking)[1]) == ("INPUT_REQUIRED", True)
        done = send(home, answer, taskId=asking["id"])
        assert (gist(done), done["id"]) == (("COMPLETED", "sun in Lima"), asking["id"])

    task = send(home, "reservation")["id"]
    assert gist(send(home, "never mind", taskId=task))[0] == "INPUT_REQUIRED"
    assert send(home, "4", taskId=task, contextId="another") == -32602
    for _ in range(2):
        assert gist(send(home, {"data": {"KEY": "4"}}, taskId=task, messageId="answer")) == ("COMPLETED", "4#1")
    assert send(home, {"data": {"KEY": "5"}}, taskId=task) == -32004
    dropped = send(home, "reservation")["id"]
    assert gist(rpc(home, "CancelTask", id=dropped))[0] == "CANCELED"
    assert send(home, {"data": {"KEY": "6"}}, taskId=dropped) == -32004
    assert ledger.calls == {("write", "4"): 1}


def test_a_repeated_message_runs_once_also_across_a_restart(home, ledger):
    home.serve()
    with ThreadPoolExecutor(8) as pool:
        tasks = list(pool.map(lambda _: send(home, "reserve table 1", messageId="m", contextId="talk"), range(32)))
    assert (gist(tasks[0]), tasks) == (("COMPLETED", "1#1"), tasks[:1] * 32)
    ledger.held.add("2")
    cut = send(home, "reserve table 2", messageId="cut", waits=False)
    wait_for(lambda: ledger.calls["write", "2"])
    home.stop()
    home.serve()
    assert send(home, "reserve table 1", messageId="m") == rpc(home, "GetTask", id=tasks[0]["id"]) == tasks[0]
    assert send(home, "reserve table 3", messageId="m") == -32602
    assert gist(send(home, "reserve table 2", messageId="cut"))[0] == "AUTH_REQUIRED"
    assert home.show(cut["id"])["status"] == "uncertain"
    assert ledger.calls == {("write", "1"): 1, ("write", "2"): 1}


def test_a_caller_has_only_its_own_tasks(home, ledger):
    home.serve()
    ledger.held.add("1")
    working = send(home, "reserve table 1", headers=ADA, waits=False, messageId="m")["id"]
    own = [working, *(send(home, it, headers=ADA)["id"] for it in ["weather in Lima", "forecast", "send the parcel"])]
    over_mcp = home.call("execute_skill", ADA, name="ship")[1]["run_id"]
    for task, headers in [(over_mcp, ADA), *((task, other) for task in own for other in (BOB, None))]:
        assert [rpc(home, method, headers, id=task) for method in ("GetTask", "CancelTask")] == [-32001] * 2
        assert send(home, "Lima", headers=headers, taskId=task) == -32001
    assert gist(send(home, "reserve table 2", headers=BOB, messageId="m")) == ("COMPLETED", "2#1")
    ledger.held.clear()
    wait_for(lambda: gist(rpc(home, "GetTask", ADA, id=working)) == ("COMPLETED", "1#1"))


def test_only_the_operator_answers_a_confirm(home, ledger):
    home.serve()
    waiting, dropped = send(home, "send the parcel"), send(home, "send the parcel")
    assert gist(waiting) == ("AUTH_REQUIRED", "It waits for the operator's yes: Really?")
    assert (send(home, "yes", taskId=waiting["id"]), ledger.calls) == (-32004, {})
    home.stop()
    home.serve()
    assert [gist(rpc(home, "CancelTask", id=dropped["id"]))[0] for _ in range(2)] == ["CANCELED"] * 2
    home.cli("confirm", waiting["id"])
    assert gist(rpc(home, "GetTask", id=waiting["id"])) == ("COMPLETED", "parcel#1")


def test_a_task_that_is_still_being_routed_can_be_cancelled(home, ledger, mock):
    ledger.held.add("model")
    mock.answer = lambda _: (wait_for(lambda: not ledger.held), (500, {}))[1]
    model = {"type": "ollama", "config": {"defaultModelTag": "m", "baseUrl": mock.url}}
    home.wire(ledger=ledger.connector, substrate={"local_model": model})
    home.serve()
    task = send(home, "xyzzy", waits=False)["id"]
    wait_for(lambda: mock.requests)
    assert gist(rpc(home, "GetTask", id=task))[0] == "WORKING"
    assert gist(rpc(home, "CancelTask", id=task))[0] == gist(rpc(home, "GetTask", id=task))[0] == "CANCELED"


def test_bad_requests_get_the_codes_of_the_specification(home):
    home.serve()
    assert [rpc(home, method) for method in ("SendMessage", "GetTask", "Other")] == [-32602, -32602, -32601]
    assert [rpc(home, method) for method in ("SendStreamingMessage", "GetTaskPushNotificationConfig")] == [
        -32004,
        -32003,
    ]
    assert [send(home), send(home, "x", messageId=""), send(home, "x", taskId=7), send(home, "x" * 300_000)] == [
        -32602
    ] * 4
    assert send(home, "forecast", {"raw": "eA=="}) == -32005
    assert send(home, "forecast", headers={"A2A-Version": "2.0"}) == -32009
    assert [home.post(body, path="/a2a")[1]["error"]["code"] for body in ("{", "[]")] == [-32700, -32600]
