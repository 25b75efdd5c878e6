"""Dispatch skills: Python modules, executables and connectors' tools."""

import json
import shutil

import pytest
from support import EXAMPLES, TOOL_SERVER, classes, is_alive, wait_for

DOOR = {"name": "door_open", "parameters": {"properties": {"n": {"type": "integer"}}, "required": ["n"]}}


def module(home, body, folder="door", definitions=None, **keys):
    """A skill `door`, whose one action runs `body` and replies with what that returns."""
    home.define(f"{folder}/skill.json", {"name": folder, "dispatch": "store"} | keys)
    lines = [
        "import os, sys, time",
        f"DEFINITIONS = {definitions or [{'type': 'function', 'function': DOOR}]}",
        f"async def run(args):\n    {body}",
        "EXECUTORS = {'door_open': run}",
        "async def DISPATCH(params, call):\n    return {'status': 'success', 'reply': await call('door_open', params)}",
    ]
    return home.define(f"{folder}/scripts/store.py", "\n".join(lines) + "\n")


def test_no_script_runs_for_listing_linting_routing_or_a_dry_run(home):
    home.set(FS_ALLOWLIST=home.files)
    script = module(home, "return 'open'")
    script.write_text(f"open({str(home.files / 'ran')!r}, 'w')\n" + script.read_text())
    home.define("door/scripts/unlisted.py", "raise SystemExit(3)")
    for command in (["list"], ["lint"], ["review", "door"], ["route", "door"], ["export", "door"]):
        home.cli(*command)
    home.execute("door", "--mechanical", action="open", n=1)
    [tool] = json.loads(home.cli("tools", "--format", "anthropic").stdout)
    assert tool["input_schema"]["properties"]["action"]["enum"] == ["open"]
    assert "no action `paint`" in home.error("door", action="paint")
    assert "`n` is missing" in home.error("door", action="open")
    assert not (home.files / "ran").exists()
    assert home.reply("door", action="open", n=0) == "open"
    assert (home.files / "ran").exists()


def test_two_skills_keep_scripts_of_one_name_apart_and_injected_values_win(home):
    module(home, "print('noise'); return f\"{args['n'] + 1} {args['_timezone']}\"")
    module(home, "return 'other'", folder="gate")
    run = home.execute("door", "--timezone", "+08:00", action="open", n=1, _timezone="Mars")
    assert (run["outputs"]["text"], home.reply("gate", action="open", n=1)) == ("2 +08:00", "other")
    assert home.replays(run["trace_id"])
    assert "no time zone" in home.error("door", "--timezone", "Mars", action="open", n=1)


def test_definitions_that_are_computed_are_asked_for_when_the_skill_runs(home):
    module(home, "return 'open'", definitions=f"[{{'function': it}} for it in [{DOOR}]]")
    assert "`n` is missing" in home.error("door", action="open")
    assert home.reply("door", action="open", n=1) == "open"


@pytest.mark.parametrize(
    ("top", "cause"), [("raise SystemExit(0)", "exits when it is loaded"), ("1 / 0", "store.py:1: ZeroDivisionError")]
)
def test_a_script_that_cannot_be_loaded_fails_its_own_run(home, top, cause):
    script = module(home, "return 'open'")
    script.write_text(f"{top}\n{script.read_text()}")
    assert cause in home.error("door", action="open", n=1)


def test_a_script_is_sandboxed_gets_only_its_secrets_and_cannot_print_them(home):
    home.set(SECRET_KEY="hunter2-hunter2", SECRET_OTHER="never-given-away")
    module(home, "return str(sorted(os.environ.items()))", secrets=["KEY"])
    reply = home.reply("door", action="open", n=1)
    assert "('KEY', '{{secret.KEY}}')" in reply
    assert "OTHER" not in reply
    assert "given to its scripts" in home.cli("review", "door").stdout
    for attempt in (
        f"open({str(home.path / 'skillfile.db')!r}, 'rb')",
        "open(__file__, 'a')",
        f"open({str(home.files / 'x')!r}, 'w')",
    ):
        module(home, f"return str({attempt})")
        assert "Permission denied" in home.reply("door", action="open", n=1)
    home.define("door/hours.txt", "9 to 6")
    module(home, "return open(os.path.dirname(__file__) + '/../hours.txt').read()")
    assert home.reply("door", action="open", n=1) == "9 to 6"


def test_a_script_past_its_time_is_killed_and_reported_as_uncertain(home):
    home.set(FS_ALLOWLIST=home.files)
    pid = home.files / "pid"
    module(home, f"open({str(pid)!r}, 'w').write(str(os.getpid())); time.sleep(60)", timeout=3)
    result = home.execute("door", action="open", n=1, status=1)
    assert (classes(result), len(result["uncertain_effects"])) == (["RunDeadlineExceeded"], 1)
    wait_for(lambda: not is_alive(int(pid.read_text())))


def test_a_changed_script_needs_approval_again(home):
    script = module(home, "return 'one'")
    home.serve()
    assert "Approved" in home.cli("approve", "door").stdout
    assert home.run("door", action="open", n=1)["outputs"]["text"] == "one"
    script.write_text(script.read_text().replace("'one'", "'two'"))
    assert "`scripts/store.py` has changed" in home.run("door", action="open", n=1)["errors"][0]["message"]
    assert "+|     return 'two'" in home.cli("approve", "door").stdout
    assert home.run("door", action="open", n=1)["outputs"]["text"] == "two"
    home.define("door/scripts/_helper.py", "")
    assert classes(home.run("door", action="open", n=1)) == ["ApprovalRejectedError"]


@pytest.mark.parametrize(
    "keys", [{"pre_process": "../../outside"}, {"dispatch": "../outside.py"}, {"dispatch": "scripts/link.py"}]
)
def test_no_file_outside_the_folder_runs(home, keys):
    module(home, "return 'open'", **keys)
    (home.path / "skills/door/scripts/link.py").symlink_to(home.define("outside.py", "raise SystemExit"))
    assert classes(home.execute("door", action="open", n=1, status=1)) == ["LintFailureError"]


def test_the_example_keeps_each_users_reminders(home):
    shutil.copytree(EXAMPLES / "definitions", home.path / "skills")
    assert home.cli("lint").stdout == "3 skills: no findings\n"
    home.cli("handle", 'add the reminder "read about subprocess"', "--user", "ana", status=0)
    assert home.cli("handle", "list my reminders", "--user", "ana").stdout == "read about subprocess\n"
    assert home.cli("handle", "list my reminders").stdout == "There are no reminders.\n"


def test_an_executable_takes_json_and_gives_json(home):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    home.define("echo/skill.json", {"name": "echo", "dispatch": "./run", "parameters": schema})
    home.define("echo/run", "#!/bin/sh\ncat\n", 0o755)
    big = 10**30
    fields = home.execute("echo", "--user", "ana", n=big, _user_id="bo", text="$(id)")["final_vars"]
    assert (fields["n"], fields["_user_id"], fields["text"]) == (big, "ana", "$(id)")
    assert "does not fit" in home.error("echo", n="many")
    for script, cause in [
        ("echo words", "printed no JSON"),
        ("echo no >&2; exit 3", "exited with code 3: no"),
        ("""echo '{"status": "error", "reply": "stuck"}'""", "stuck"),
    ]:
        home.define("echo/run", f"#!/bin/sh\n{script}\n", 0o755)
        assert cause in home.error("echo", n=1)
    home.define("echo/run", """#!/bin/sh\necho '{"reply": "done"}'\n""", 0o755)
    assert home.reply("echo", n=1, text="x" * 100_000) == "done"


def test_a_connectors_tools_are_actions_and_a_change_waits_for_a_person(home):
    home.wire(tools=TOOL_SERVER)
    home.define("d.json", {"name": "d", "dispatch": True, "tools": ["tools.kinds", "tools.tidy"]})
    assert json.loads(home.reply("d", action="kinds", text="007", count="3")) == ["007", 3, None, None]
    assert "`count` is missing" in home.error("d", action="kinds", text="a")
    assert "no action `forecast`" in home.error("d", action="forecast")
    waiting = home.execute("d", action="tidy", status=75)
    home.cli("confirm", waiting["trace_id"])
    assert home.show(waiting["trace_id"])["outputs"]["text"] == "tidied"
    home.define("d.json", {"name": "d", "dispatch": "tools.tidy", "autonomous": True})
    assert home.reply("d") == "tidied"
    home.define("d.json", {"name": "d", "dispatch": "tools.tdy"})
    assert "Did you mean `tidy`" in home.cli("lint", "d", status=1).stdout


def test_a_tools_own_action_is_passed_on(home):
    home.wire(tools=TOOL_SERVER)
    home.define("d.json", {"name": "d", "dispatch": "tools.lamp"})
    assert home.reply("d", action="on") == "turned on"
    home.define("d.json", {"name": "d", "dispatch": True, "tools": ["tools.lamp", "tools.tidy"]})
    assert "`action` of its own" in home.error("d", action="lamp")


WEATHER = {
    "name": "sky",
    "dispatch": "./run",
    "triggers": ["weather"],
    "examples": ["weather in {city}"],
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}


def test_a_script_that_is_declared_read_only_runs_on_a_guess_and_is_journaled_as_before(home):
    request, risks = "what is the weather like in Rome", []
    home.define("sky/run", """#!/bin/sh\necho '{"reply": "Mild"}'\n""", 0o755)
    for keys in ({}, {"mutates": True}):
        home.define("sky/skill.json", WEATHER | keys)
        assert "only a guess" in home.handle(request, status=1)["held"]
    home.define("sky/skill.json", WEATHER | {"mutates": False})
    assert home.handle(request)["result"]["outputs"]["text"] == "Mild"
    home.define("sky/run", "#!/bin/sh\nsleep 30\n", 0o755)
    for keys in ({}, {"mutates": False}):
        home.define("sky/skill.json", WEATHER | keys | {"timeout": 0.5})
        risks.append(len(home.execute("sky", city="Rome", status=1)["uncertain_effects"]))
    assert risks == [1, 1]


def test_declaring_a_script_read_only_is_wider_than_a_standing_approval(home):
    home.define("sky/run", "#!/bin/sh\necho 1\n", 0o755)
    home.define("sky/skill.json", WEATHER)
    assert "on a guess" not in home.cli("approve", "sky", "--standing").stdout
    home.serve()

    def write(**keys):
        return home.tool("skill_write", name="sky", source=json.dumps(WEATHER | keys), overwrite=True)["status"]

    assert (write(version="2"), write(mutates=False)) == ("Approved", "Draft")
    [added] = json.loads(home.cli("review", "sky", "--json").stdout)["added"]
    assert "may run on a guess" in added["what"]
    assert "mutates: false" in home.cli("review", "sky").stdout
