"""The tools for authors: `test`, `fmt`, `lint --fix`, previews, and what `diagram` and `compile` say."""

import json

import pytest
from support import skill

FETCH = (
    'http(url="${U}/stock") -> R (retry: 1)',
    'notify(agent="ops", message="${R.json.left} left")',
    'emit(text="${R.json.left}")',
)


def test_a_recorded_run_becomes_a_test_that_touches_nothing_and_catches_an_edit(home, web):
    answers = [(200, {"left": 3}), (503, {})]
    web.answer = lambda request: answers.pop()
    home.install("job", *FETCH, headers=["Vars: U"])
    home.cli("test", "--record", home.execute("job", U=web.url)["trace_id"])
    assert "1 test, 0 failed" in home.cli("test", "job").stdout
    home.install("job", *(op.replace(" left", " gone") for op in FETCH), headers=["Vars: U"])
    assert "3 gone" in home.cli("test", status=1).stdout
    assert (len(web.requests), len(home.fires("job"))) == (2, 1)


def test_an_agent_tests_a_draft_and_an_effect_with_no_result_fails(home, web):
    home.serve()
    source = skill(
        "job",
        FETCH[0] + ' (fallback: "none")',
        'emit(text="${R.json.left|fallback:"?"}")',
        headers=["Vars: U"],
        status="Draft",
    )
    case = {"name": "one", "inputs": {"U": web.url}, "expect": {"transcript": ["3"]}}
    canned = {"effects": [{"op": "http", "result": {"json": {"left": 3}}}]}
    assert home.tool("test_skill", source=source, tests=json.dumps([case | canned]))["passed"] == 1
    [test] = home.refused("test_skill", source=source, tests=json.dumps([case | {"expect": {}}]))["tests"]
    assert f"{web.url}/stock" in test["failures"][0]
    assert web.requests == []


def test_a_preview_has_no_effect_of_any_kind(home, web, ledger):
    alerts = {"type": "webhook", "config": {"url": web.url, "format": "slack"}}
    model = {"type": "ollama", "config": {"defaultModelTag": "m", "baseUrl": web.url}}
    home.wire(ledger=ledger.connector, substrate={"agent_connector": alerts, "local_model": model})
    home.set(FS_ALLOWLIST=home.files, SHELL_ALLOWLIST="touch")
    ops = [
        f'http(url="{web.url}", body="x")',
        f'shell(argv=["touch", "{home.files}/touched"])',
        f'file_write(path="{home.files}/written", content="x")',
        '$ llm prompt="?" choices=[a, b] -> PICK (fallback: "a")',
        "$ ledger.write key=k",
        '$ data_write content="x"',
        'notify(agent="ops", message="${PICK}")',
        "$set KEPT = 1 scope=skill-local",
        'emit(text="done")',
    ]
    headers = ["Autonomous: true", f"Output: agent: ops, file: {home.files}/out"]
    home.install("child", *ops, headers=headers)
    home.install("job", *ops, "parallel foreach N in [1, 2]:", '    execute_skill(name="child")', headers=headers)

    def traces():
        return (
            len(web.requests),
            len(ledger.calls),
            len(list(home.files.iterdir())),
            len(json.loads(home.cli("state", "job").stdout)),
        )

    home.install("asks", 'confirm(message="Go?")', 'execute_skill(name="job")')
    assert home.execute("asks", "--mechanical")["errors"] == []
    assert (traces(), home.fires("asks"), (home.path / "data.db").exists()) == ((0, 0, 0, 0), [], False)
    home.execute("job")
    assert all(traces())


def test_fixing_and_formatting_keep_the_file_as_it_was_saved(home):
    file = home.root / "a.skill.md"
    file.write_bytes('\ufeff# Vars: A=1\r\nmain:\r\n  if $(A) = 1:  # why\r\n    emit( text: "é" )\r\n'.encode())
    home.cli("fmt", file, status=1)
    home.cli("lint", file, "--fix")
    home.cli("fmt", file, "--check", status=1)
    home.cli("fmt", file)
    home.cli("fmt", file, "--check")
    lines = [
        "\ufeff# Vars: A=1",
        "main:",
        "    if ${A} == 1:  # why",
        '        emit(text="é")',
        "",
        "default: main",
        "",
    ]
    assert file.read_bytes().decode() == "\r\n".join(lines)


def test_diagram_and_compile_tell_of_each_addition(home):
    ops = [
        "parallel foreach N in [1, 2] limit=2:",
        '    http(url="https://a.test/${N}") -> R (retry: 3)',
        'confirm(message="Go on?")',
        "$set LAST = 1 scope=skill-local",
    ]
    home.install("job", *ops)
    assert "parallel foreach, http, retry, confirm, state" in home.cli("diagram", "job").stdout
    text = home.cli("compile", "job").stdout
    assert [it for it in ("at once", "a.test", "3 more", "Go on?", "STATE.LAST") if it not in text] == [], text


def test_a_preview_gets_through_every_example_and_hides_no_branch(home):
    home.set(SECRET_SHOP="shop-key-123456")
    for name in ("watch-urls", "nightly-report"):
        home.example(name)
    assert "Would send GET" in home.cli("execute", "nightly-report", "--mechanical").stdout
    assert "Would send GET" in home.cli("execute", "watch-urls", "--mechanical").stdout
    ops = "$ llm prompt=x choices=[a, b] -> V", 'if ${V} == "a":', '    notify(agent="ann", message="a")'
    home.install("job", *ops, "else:", '    notify(agent="bob", message="b")', 'emit(text="${V|length|add:"${V}"}")')
    assert home.execute("job", "--mechanical")["transcript"][1:3] == [
        'Might, under `if ${V} == "a":` notify(agent="ann", message="a")',
        "Would notify bob: b",
    ]


@pytest.mark.parametrize(
    ("guess", "way"),
    [
        ("$set T = ${T} + 1", '$set T = ${T|add:"1"}'),
        ("$set T = ${T} + 1 scope=skill-local", '${T|add:"1"} scope=skill-local'),
        ("$set T = T + 1", '|add:"1"'),
        ("$set T += 1", '|add:"1"'),
        ("$set N = len(${L})", "|length"),
        ("$set B = ${T} > 5", "`if`"),
        ("$set L = ${L} + [3]", "$append"),
        ('$set T = ${T} scope="skill-local"', "`scope=skill-local`"),
        ("$set T = 1 (scope: global)", "`scope=skill-local`"),
        ('emit(text="${L|where:"s=a and q=1"}")', '"|where:"'),
        ("while ${T} < 3:\n        emit(text=x)", "(retry:"),
        ("for X in ${L}:\n        emit(text=x)", "foreach"),
        ("foreach X in range(3):\n        emit(text=x)", "[1, 2, 3]"),
        ("try:\n        emit(text=x)", "else:"),
    ],
)
def test_a_guess_is_shown_the_way_that_works(home, guess, way):
    home.serve()
    found = home.call("lint_skill", source=skill("job", guess, headers=["Vars: T=0, L=[]"]))[1]["diagnostics"]
    assert any(way in finding["remediation"] for finding in found), found


def test_a_dry_run_goes_past_a_fail_only_where_it_has_guessed(home):
    guard = ['if ${R} != "ok":', '    fail(message="got ${R}")']
    home.install("guessed", 'file_read(path="/a") -> R', *guard, 'file_read(path="/after")')
    lines = home.execute("guessed", "--mechanical")["transcript"]
    assert "/after" in lines[-1]
    home.install("known", '$set R = "no"', *guard)
    assert home.error("known", "--mechanical") == "got no"
    assert "Stop, and report this error" in home.cli("compile", "known").stdout
    assert "fail" in home.cli("diagram", "known").stdout
