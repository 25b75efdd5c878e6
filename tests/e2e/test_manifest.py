"""Generated skills, run for real on awkward inputs, do nothing that their manifest does not show."""

import json
import re
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from support import classes

VALUES = ["a", "b/c", "..", "../other/x", "../../x", "/x", "out/x", "a b", "a?b#c", "@x", "${B}", "'; x", "%2e%2e", ""]


def is_instance(written, actual, value=".*"):
    return re.fullmatch(value.join(map(re.escape, re.split(r"\$\{\w+\}", written))), actual, re.DOTALL)


def generate(random, home, web, children):
    def text():
        return "".join(random.choices(["${A}", "${B}", "n", "/"], [3, 3, 2, 1], k=random.randint(1, 3)))

    ops = [
        lambda: f'file_write(path="{home.files}/{random.choice(["one", "two"])}/{text()}", content="x")',
        lambda: f'http(url="{web.url}/{random.choice("pq")}/{text()}", method="{random.choice(["GET", "PUT"])}")',
        lambda: f'shell(command="{home.root}/note {random.choice("xy")} {text()}")',
        lambda: f'$set B = "{text()}"',
        lambda: f'execute_skill(name="{random.choice(children)}", A="{text()}", B="${{A}}")',
    ]
    lines = ["# Status: Approved", "# Autonomous: true", "# Vars: A, B"]
    for number in range(4):
        opening = random.choice(['if ${A} != "a":', 'foreach A in ["${B}", "${A}"]:'])
        body = [f"        {random.choice(ops if children else ops[:-1])()}" for _ in range(2)]
        lines += [f"t{number}:", f"    {opening}", *body, "else:", '    emit(text="refused")']
    return "\n".join([*lines, "all: t0 t1 t2 t3", "default: all", ""])


def test_no_generated_skill_has_an_effect_outside_its_manifest(home, web):
    random, log, note = Random(5), home.files / "commands", home.root / "note"
    note.write_text(f'#!/bin/sh\necho "$#:$0 $*" >> {log}\n')
    note.chmod(0o755)
    for folder in ("one", "two", "other"):
        (home.files / folder).mkdir()
    (home.files / "one/out").symlink_to(home.files / "other")
    home.set(FS_ALLOWLIST=home.files, SHELL_ALLOWLIST=note)
    home.serve()
    seen = {"write": 0, "request": 0, "program": 0, "refusal": 0}
    for number in range(40):
        name = f"s{number}"
        home.file(name).parent.mkdir(exist_ok=True)
        home.file(name).write_text(generate(random, home, web, [f"s{it}" for it in range(min(number, 3))]))
        manifest = json.loads(home.cli("review", name, "--json").stdout)["manifest"]
        listed = {kind: [it["spelt"] for it in manifest if it["kind"] == kind] for kind in seen}
        log.write_text("")
        for _ in range(2):
            seen["refusal"] += "FilePathNotAllowedError" in classes(
                home.run(name, A=random.choice(VALUES), B=random.choice(VALUES))
            )

        for file in [it for it in home.files.rglob("*") if it.is_file() and it != log]:
            folders = [Path(it.split("${")[0].rpartition("/")[0]) for it in listed["write"]]
            assert any(file.resolve().is_relative_to(folder) for folder in folders), (name, file)
            file.unlink()
            seen["write"] += 1
        while web.requests:
            request = web.requests.pop()
            actual = f"{request.command} {web.url}{request.path}"
            assert not urlsplit(request.path).query
            assert any(is_instance(it, actual, "[^/]*") for it in listed["request"]), (name, actual)
            seen["request"] += 1
        for count, _, actual in (line.partition(":") for line in log.read_text().splitlines()):
            assert (count, any(is_instance(it, actual) for it in listed["program"])) == ("2", True), (name, actual)
            seen["program"] += 1
    assert min(seen.values()) >= 10, seen


def test_a_value_cannot_leave_the_directory_that_the_author_wrote(home):
    (home.files / "reports").mkdir()
    (home.files / "payroll").write_text("private")
    home.set(FS_ALLOWLIST=home.files)
    home.install("read", f'file_read(path="{home.files}/reports/${{X}}") -> R (fallback: "none")', headers=["Vars: X"])
    output = f"Output: file: {home.files}/reports/${{X}}"
    home.install("write", 'emit(text="x")', headers=["Vars: X", "Autonomous: true", output])
    home.set(SHELL_ALLOWLIST="rm")
    home.install("remove", f'shell(command="rm -f {home.files}/reports/${{X}}", approved="test")', headers=["Vars: X"])
    for name in ("read", "write", "remove"):
        assert classes(home.execute(name, status=1, X="../payroll")) == ["FilePathNotAllowedError"]
        home.execute(name, X="2027/../today")
    assert (home.files / "payroll").read_text() == "private"
