"""`http()` and `(retry:)`, through the gate."""

import json
import time

import pytest
from mocks import Mock
from support import classes

KEY = "key-abcdef-123456"
POST = 'http(url="${U}", json={"a": 1}, timeout=1, approved="test") (retry: 2)'


def run(home, *ops, headers=(), status=1, **inputs):
    home.install("job", *ops, headers=[f"Vars: {', '.join(inputs)}", *headers])
    return home.execute("job", status=status, **inputs)


def test_no_host_is_allowed_by_default_and_no_fallback_hides_that(home, mock):
    result = run(home, 'http(url="${U}") -> R (retry: 3) (fallback: "x")', U=mock.url)
    assert "SKILLSCRIPT_HTTP_ALLOWLIST" in result["errors"][0]["remediation"]
    home.set(HTTP_ALLOWLIST="*")
    assert "not a public address" in home.execute("job", status=1, U=mock.url)["errors"][0]["message"]
    assert mock.requests == []


def test_a_value_stays_inside_its_part_of_the_url(home, web):
    op = f'http(url="{web.url}/users/${{NAME}}/posts?q=${{NAME}}&n=1")'
    run(home, op, status=0, NAME="../a b?x=1&y#z@é")
    encoded = "..%2Fa%20b%3Fx%3D1%26y%23z%40%C3%A9"
    assert classes(run(home, op, NAME="..")) == ["InvalidInputError"]
    assert [it.path for it in web.requests] == [f"/users/{encoded}/posts?q={encoded}&n=1"]


def test_a_bound_secret_goes_to_its_host_and_nowhere_else(home, web, mock):
    home.set(HTTP_ALLOWLIST="127.0.0.1", SECRET_KEY=KEY, BOUND_SECRETS=f"KEY={web.host}", SHELL_ALLOWLIST="echo")
    needs, op = ["Requires: secret.KEY"], 'http(url="${U}", headers={"X-Key": "{{secret.KEY}}"}) -> R'
    web.answer = lambda request: (200, {"echo": request.headers["X-Key"]})
    result = run(home, op, 'emit(text="${R.json.echo}")', headers=needs, status=0, U=web.url)
    assert web.requests[0].headers["X-Key"] == KEY
    assert "KEY" in run(home, op, headers=needs, U=mock.url)["errors"][0]["message"]
    assert (
        "KEY"
        in run(home, 'shell(argv=["echo", "${U}", "{{secret.KEY}}"])', headers=needs, U="x")["errors"][0]["message"]
    )
    assert mock.requests == []

    web.answer = lambda request: (302, {}, {"Location": mock.url})
    run(home, op, headers=needs, status=0, U=web.url)
    assert [it.headers["X-Key"] for it in mock.requests] == [None]
    assert KEY not in json.dumps(result)
    assert not any(KEY.encode() in file.read_bytes() for file in home.path.glob("skillfile.db*"))


def test_a_status_fails_the_op_unless_it_is_not_checked_and_a_body_is_capped(home, web):
    web.answer = lambda request: (404, {"why": "gone"}, {"X-Trace": "t1"})
    assert "404" in run(home, 'http(url="${U}")', U=web.url)["errors"][0]["message"]
    ops = 'http(url="${U}", check=false) -> R', 'emit(text="${R.status} ${R.json.why} ${R.headers.x-trace}")'
    assert run(home, *ops, status=0, U=web.url)["transcript"] == ["404 gone t1"]
    web.answer = lambda request: (200, b"x" * (17 << 20))
    assert "16 MiB" in run(home, *ops, U=web.url)["errors"][0]["message"]


def test_a_retry_waits_as_long_as_it_is_asked_to_and_a_replay_does_not(home, web):
    times = []

    def answer(request):
        times.append(time.monotonic())
        return (429, {}, {"Retry-After": "2"}) if len(times) == 1 else (200, {})

    web.answer = answer
    result = run(home, POST, status=0, U=web.url)
    assert home.replays(result["trace_id"])
    assert (len(times), times[1] - times[0] >= 2) == (2, True)


@pytest.mark.parametrize("answer", [lambda request: (500, {}), lambda request: time.sleep(2) or (200, {})])
def test_a_mutation_that_may_have_happened_is_not_retried(home, answer):
    with Mock(answer) as server:
        home.set(HTTP_ALLOWLIST=server.host)
        assert len(run(home, POST, U=server.url)["uncertain_effects"]) == 1
        assert len(server.requests) == 1


@pytest.mark.parametrize("status", [404, 503])
def test_a_post_that_was_answered_with_a_redirect_is_not_sent_again(home, web, status):
    web.answer = lambda request: (303, {}, {"Location": "/done"}) if request.command == "POST" else (status, {})
    assert len(run(home, POST, U=web.url)["uncertain_effects"]) == 1
    assert [it.command for it in web.requests] == ["POST", "GET"]


@pytest.mark.parametrize("reply", [(403, {}), (429, {}, {"Retry-After": "999"})])
def test_what_is_turned_down_for_good_is_sent_once_and_still_makes_a_test(home, web, reply):
    web.answer = lambda request: reply
    home.cli("test", "--record", run(home, POST, U=web.url)["trace_id"])
    assert len(web.requests) == 1


def test_the_token_in_a_secret_url_is_neither_shown_nor_passed_on(home, web, mock):
    home.set(HTTP_ALLOWLIST="127.0.0.1", SECRET_HOOK=f"{web.url}/hook/{KEY}")
    for answer in (
        lambda request: (404, f"Cannot GET {request.path}".encode()),
        lambda request: (302, {}, {"Location": mock.url + request.path}),
    ):
        web.answer = answer
        assert KEY not in json.dumps(run(home, 'http(url="{{secret.HOOK}}")', headers=["Requires: secret.HOOK"], U="x"))
    assert (len(web.requests), mock.requests) == (2, [])


def test_a_body_that_is_not_text_is_left_out_rather_than_garbled(home, web):
    web.answer = lambda request: (200, bytes(range(256)), {"Content-Type": "image/png"})
    result = run(home, 'http(url="${U}") -> R', 'emit(text="${R.status}")', 'emit(text="${R.body}")', U=web.url)
    assert (result["transcript"], classes(result)) == (["200"], ["UnresolvedVariableError"])
