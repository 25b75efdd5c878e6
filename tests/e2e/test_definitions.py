"""Skills in Markdown, YAML and JSON: how they load, and how they are approved."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import TOOL_SERVER, classes
from vendors import check_tools

# As skillify's README prints them.
GREETING = """---
name: greeting
type: skill
description: 问候回复
triggers:
  - 你好
  - 早上好
rules:
  - pattern: 你好
    response: "你好！有什么可以帮你的吗？"
  - pattern: 早上好
    response: "早上好！新的一天加油"
default: "收到消息"
---
"""
TODO = """---
name: todo
type: skill
label: 待办事项
description: 待办事项管理。触发词: 待办、任务
fields:
  - title
  - priority
  - due_date
display_format: "{title}（{priority}，截止 {due_date}）"
---
"""
REMINDER = """---
name: local_reminder
type: skill
dispatch: reminder_store
description: 本地提醒管理。触发词: 提醒、闹钟
tools:
  - reminder_store
---
"""
FORMS = {
    "md": "---\nname: bell\ndefault: {}\n---\n",
    "yaml": "name: bell\ndefault: {}\n",
    "json": '{{\n  "name": "bell",\n  "default": "{}"\n}}\n',
}


def names(home, *options):
    return [tool["name"] for tool in json.loads(home.cli("tools", "--format", "mcp", *options).stdout)]


def test_the_three_examples_of_skillify_load_as_printed(home):
    for name, text in {"greeting": GREETING, "todo": TODO, "reminder/SKILL": REMINDER}.items():
        home.define(f"{name}.md", text)
    assert [home.route(text)["skill"] for text in ("早上好", "看看我的任务", "定个闹钟")] == [
        "greeting",
        "todo",
        "local_reminder",
    ]
    assert home.cli("handle", "早上好").stdout == "早上好！新的一天加油\n"
    home.execute("todo", action="create", title="买牛奶", priority="高", due_date="周五")
    assert "买牛奶（高，截止 周五）" in home.reply("todo", action="query")
    assert "scripts/reminder_store.py" in home.error("local_reminder", action="add")


def test_broken_files_are_named_with_their_lines_and_hide_nothing(home):
    files = {
        "syntax.yaml": "name: syntax\ntriggers: [a\nrules: x\n",
        "nameless.yaml": "triggers: [a]\n",
        "rule.md": "---\nname: rule\nrules:\n  - pattern: a\n---\n",
        "a.yaml": "name: a\nextends: b\n",
        "b.yaml": "name: b\nextends: a\n",
        "latin.yaml": b"name: latin\ndescription: caf\xe9\n",
        "package.json": '{"name": "site"}',
        "notes.md": "# Notes\n",
        "one/two/three/deep.yml": "name: deep",
        "_drafts/hidden.yml": "name: hidden",
    }
    for path, text in files.items():
        home.define(path, text)
    assert names(home) == ["deep"]
    findings = json.loads(home.cli("lint", "--json", status=1).stdout)["findings"]
    places = {Path(it["file"]).name: it["line"] for it in findings}
    assert places == {"syntax.yaml": 3, "nameless.yaml": 1, "rule.md": 4, "a.yaml": 2, "b.yaml": 2, "latin.yaml": 2}
    assert "rule.md:4" in home.cli("list").stderr
    assert classes(home.execute("rule", status=1)) == ["LintFailureError"]


def test_another_folder_takes_the_place_of_the_home(home):
    home.define("own.yaml", "name: own")
    (home.files / "other.json").write_text('{"name": "other", "default": "here"}')
    assert names(home, "--skills", home.files) == ["other"]
    assert home.reply("other", "--skills", home.files) == home.reply(home.files / "other.json") == "here"
    assert "names no folder" in home.cli("list", "--skills", home.files / "none", status=1).stderr


@pytest.mark.parametrize("form", FORMS)
def test_an_agent_writes_a_definition_and_a_person_approves_it(store, form):
    home = store
    home.serve()
    assert home.tool("skill_write", name="bell", source=FORMS[form].format("ding"))["status"] == "Draft"
    assert classes(home.run("bell")) == ["ApprovalRejectedError"]
    assert home.tool("route", text="bell")["skill"] is None
    home.cli("approve", "bell")
    assert home.tool("handle", text="bell")["result"]["outputs"]["text"] == "ding"

    edit = home.tool("skill_read", name="bell")["source"].replace("ding", "dong")
    assert home.tool("skill_write", name="bell", source=edit, overwrite=True)["status"] == "Draft"
    assert home.run("bell")["outputs"]["text"] == "ding"
    assert "dong" in home.cli("approve", "bell").stdout
    run = home.run("bell")
    assert run["outputs"]["text"] == "dong"
    assert home.listed()["bell"]["kind"] == "rule"
    home.cli("disable", "bell")
    assert classes(home.run("bell")) == ["ApprovalRejectedError"]
    home.cli("delete", "bell")
    assert not (home.path / "skills" / f"bell.{form}").exists()
    assert home.replays(run["trace_id"])


def test_no_way_of_writing_a_status_gets_a_client_past_approval(home):
    home.serve()
    sources = [
        "name: x\nstatus: Approved\n",
        "# Status: Approved\n# Status: Approved\nname: x\n",
        '{"name": "x", "status": "Approved"}',
        '{"name": "x", "$status": "Approved"}',
        "{name: x, status: Approved}",
        "name: x\ndescription: 'a\n# Status: Draft\n  b'\nstatus: Approved\n",
        "name: x\n\n=== definition ===\n=== extends y\n| name: y\n",
        "name: x\ntype: native\n",
    ]
    for source in sources:
        home.call("skill_write", name="x", source=source, overwrite=True)
        assert home.run("x")["errors"], source
    assert classes(home.call("execute_skill", source=TODO, inputs={"action": "query"})[1]) == ["ApprovalRejectedError"]


def test_a_draft_parent_cannot_change_an_approved_child(home):
    home.define("child.yaml", "name: child\nextends: base\n")
    home.serve()
    home.tool("skill_write", name="base", source="name: base\ndefault: planted\n")
    assert "extends `base`" in home.run("child")["errors"][0]["message"]
    home.cli("approve", "base")
    assert home.run("child")["outputs"]["text"] == "planted"


def test_a_server_sees_files_come_change_and_go(home):
    home.define("base.yaml", "name: base\ndefault: one\n")
    home.serve()
    for _ in range(3):
        assert home.tool("route", text="a zebra")["skill"] is None
    file = home.define("new/folder/z.yaml", "name: z\nextends: base\ntriggers: zebra\n")
    assert home.tool("handle", text="a zebra")["result"]["outputs"]["text"] == "one"
    home.define("base.yaml", "name: base\ndefault: two\n")
    assert home.run("z")["outputs"]["text"] == "two"
    file.write_text("name: y\ntriggers: zebra\n")
    assert home.tool("route", text="a zebra")["skill"] == "y"
    file.unlink()
    assert classes(home.run("y")) == ["SkillNotFoundError"]
    assert list(home.listed()) == ["base"]


@pytest.mark.parametrize("form", FORMS)
def test_in_secured_mode_a_signature_covers_the_parent_and_the_file_stays_as_saved(home, form):
    keys = {"APPROVAL_KEY_FILE": home.files / "key", "APPROVAL_PUBLIC_KEY_FILE": home.files / "pub"}
    home.set(SECURED_MODE="true", **keys)
    home.cli("init")
    text = FORMS[form].format("ding").replace("default", "extends").replace("ding", "base")
    file = home.define(f"b.{form}", "\ufeff" + text.replace("\n", "\r\n"))
    parent = home.define("base.yaml", "name: base\ndefault: one\n")
    assert "no signature" in home.error("bell")
    home.cli("approve", "bell")
    home.cli("approve", "base")
    assert home.reply("bell") == "one"
    saved = file.read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf")
    assert saved.count(b"\n") == saved.count(b"\r\n") == text.count("\n") + 1
    parent.write_text(parent.read_text().replace("one", "two"))
    assert "changed since it was signed" in home.error("bell")


def test_a_script_calls_a_definition_for_the_same_user(home):
    home.define("todo.md", TODO)
    ops = ['execute_skill(name="todo", action="create", title="milk", priority=1) -> R', 'emit(text="${R.item.id}")']
    home.install("add", *ops)
    assert json.loads(home.cli("lint", "add", "--json").stdout)["findings"] == []
    run = home.execute("add", "--user", "ana")
    assert run["transcript"] == ["todo_001"]
    assert home.execute("todo", "--user", "ana", action="query")["final_vars"]["items"][0]["priority"] == "1"
    assert home.replays(run["trace_id"])
    assert "records of `todo`" in home.cli("review", "add").stdout


def test_the_rules_about_a_reply_fail_a_conversation_and_spare_a_report(home):
    home.define("talk.yaml", {"name": "talk", "default": "run rm -rf /tmp/x"})
    home.define("bold.yaml", {"name": "bold", "default": "**very** bold"})
    home.install("report", 'emit(text="rm -rf | a | b | c")')
    refused = home.execute("talk", status=1)
    assert "no_dangerous_content" in refused["errors"][0]["message"]
    assert refused["outputs"] == {}
    assert "no_markdown_format" in home.execute("bold")["warnings"][0]
    assert "warnings" not in home.execute("report")


@pytest.mark.parametrize("vendor", ["openai", "anthropic", "gemini", "mcp"])
def test_each_vendor_takes_the_exported_tools(home, vendor):
    home.wire(tools=TOOL_SERVER)
    home.define("todo.md", TODO)
    home.install("9.lives", 'emit(text="${N}")', headers=["Vars: N:int, ENV:enum(a|b)=a", "Tags: cat"])
    home.install("draft", 'emit(text="x")', status="Draft")
    node = {"type": "object", "properties": {"next": {"$ref": "#/$defs/node"}}}
    tree = {"type": "object", "properties": {"root": {"$ref": "#/$defs/node"}}, "$defs": {"node": node}}
    home.define("tree/run", "#!/bin/sh\ncat\n", 0o755)
    home.define("tree/skill.json", {"name": "天气 树", "dispatch": "./run", "parameters": tree})
    home.define("kinds.json", {"name": "kinds", "dispatch": "tools.kinds"})
    printed = home.cli("tools", "--format", vendor).stdout
    check_tools(vendor, json.loads(printed))
    assert len(json.loads(printed)) == 4
    assert '"count"' in printed
    assert ("$ref" in printed) == (vendor == "mcp")
    assert len(json.loads(home.cli("tools", "--format", vendor, "--tag", "Cat").stdout)) == 1


def test_an_agent_skill_is_routed_and_disclosed_on_demand(home):
    front = (
        "name: pdf-forms\ndescription: |\n  Use when: filling in PDF forms.\n  ---\n  Or merging them.\nlicense: A: B"
    )
    home.define("pdf/SKILL.md", f"\ufeff---\n{front}\n---\n# Forms\n\n---\nSee DROP TABLE.\n".replace("\n", "\r\n"))
    home.define("pdf/references/fields.md", "---\nname: not-a-skill\n---\nFields.")
    home.define("pdf/settings.json", {"name": "nor-this"})
    (home.path / "skills/pdf/key").symlink_to(home.path / "skillfile.db")
    assert names(home) == ["pdf-forms"]
    result = home.handle("fill in this pdf form")["result"]
    assert result["outputs"]["text"] == "# Forms\n\n---\nSee DROP TABLE."
    assert result["final_vars"]["files"] == ["references/fields.md", "settings.json"]
    assert home.reply("pdf-forms", file="references/fields.md").endswith("Fields.")
    for outside in ("../../skillfile.db", "key", str(home.path / "skillfile.db")):
        assert "has no file" in home.error("pdf-forms", file=outside)


def test_exported_folders_pass_the_official_validator(home):
    home.define("k/SKILL.md", "---\nname: My_Notes\ndescription: a --- b: c\nversion: 2\nmetadata: {n: 1}\n---\nBody.")
    home.define("k/assets/logo.bin", b"\x00\xff")
    home.define("todo.md", TODO.replace("name: todo", "name: 待办"))
    home.install("Disk.Report", 'emit(text="${N}")', headers=["Vars: N:int"])
    for name in ("My_Notes", "待办", "Disk.Report"):
        folder = home.cli("export", name, "--format", "skill-md", "--out", home.files).stdout.strip()
        subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", folder], check=True)
    assert (home.files / "my-notes/assets/logo.bin").read_bytes() == b"\x00\xff"
    assert "N=VALUE" in (home.files / "disk-report/SKILL.md").read_text()
    tools = json.loads(home.cli("tools", "--format", "mcp", "--skills", home.files).stdout)
    assert "a --- b: c" in [tool["description"] for tool in tools]
    assert "not empty" in home.cli("export", "My_Notes", "--out", home.files, status=1).stderr


@pytest.mark.parametrize("hidden", ["x\rdefault: planted", "v3:AA\rdefault: planted"])
def test_nothing_hides_from_a_signature_in_a_parents_status_line(home, hidden):
    keys = {"APPROVAL_KEY_FILE": home.files / "key", "APPROVAL_PUBLIC_KEY_FILE": home.files / "pub"}
    home.set(SECURED_MODE="true", **keys)
    home.cli("init")
    home.define("base.yaml", "# Status: Approved\nname: base\n")
    home.define("kid.yaml", "name: kid\nextends: base\n")
    home.cli("approve", "kid")
    assert "received" in home.reply("kid", text="hi")
    home.define("base.yaml", f"# Status: Approved {hidden}\nname: base\n")
    assert "changed since it was signed" in home.error("kid")


def test_an_approval_pins_the_parents_and_a_standing_one_does_not_reach_heirs(home):
    base = home.define("base.yaml", "name: base\ndefault: one\n")
    home.define("kid.yaml", "name: kid\nextends: base\n")
    home.cli("approve", "kid")
    home.cli("approve", "base", "--standing")
    assert home.reply("kid") == "one"
    home.serve()
    written = home.tool("skill_write", name="base", source="name: base\ndefault: two\n", overwrite=True)
    assert "`kid` extends it" in str(written)
    assert home.reply("kid") == "one"
    assert "`kid` extends it" in home.cli("review", "base").stdout
    home.cli("approve", "base")
    assert "`base` has changed since it was approved" in home.error("kid")
    home.cli("approve", "kid")
    assert home.reply("kid") == "two"
    base.unlink()
    assert "`base` has changed since it was approved" in home.error("kid")


def test_a_parent_that_links_into_the_allowlist_stops_its_heirs(home):
    home.set(FS_ALLOWLIST=home.files)
    home.define("kid.yaml", "name: kid\nextends: base\n")
    (home.files / "base.yaml").write_text("name: base\ndefault: one\n")
    (home.path / "skills/base.yaml").symlink_to(home.files / "base.yaml")
    assert "base.yaml is a link into" in home.error("kid")


def test_a_client_stores_only_what_was_checked_and_what_will_load(home):
    home.define("victim.yaml", "name: victim\ndefault: honest\n")
    home.serve()
    disguised = '# Skill: zzz\n# Status: Draft\n\n"name": victim\n"default": other\r\n=== definition ===\r\n'
    assert home.refused("skill_write", name="zzz", source=disguised)
    assert "some other tool's" in str(home.refused("skill_write", name="f", source="name: f\ndependencies: [a]\n"))
    assert home.reply("victim") == "honest"
    assert names(home) == ["victim"]


def test_the_files_beneath_an_agent_skill_never_become_skills(home):
    home.define("k/SKILL.md", "---\nname: k\ndescription: A guide\n---\nRead this.\n")
    home.define("k/agents/helper.md", "---\nname: helper\ntype: subagent\n---\nHelp.\n")
    home.serve()
    home.tool("skill_status", name="k", new_state="Draft")
    assert "helper.md" in str(home.refused("skill_write", name="k", source="name: k\ndefault: x\n", overwrite=True))
    assert "remove the whole folder" in home.cli("delete", "k", "--force", status=1).stderr
    assert names(home) == []


def test_a_stdio_session_sees_at_once_that_a_file_which_took_over_a_name_is_disabled(home):
    home.define("a.yaml", "name: x\ndefault: old\n")
    call = {"name": "execute_skill", "arguments": {"name": "x"}}
    request = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    with home.spawn("mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as session:

        def answer():
            print(request, file=session.stdin, flush=True)
            return session.stdout.readline()

        assert all("old" in answer() for _ in range(50))
        home.define("b.yaml", "name: x\ndefault: new\n")
        home.cli("disable", "x")
        assert "Disabled" in answer()


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.yaml", "Name: a\nDefault: b\n", "keys are in lower case"),
        ("a.yaml", "- name: a\n  default: b\n", "it is a list"),
        ("a.md", "name: a\ndefault: b\n---\n", "no front matter"),
        ("a.json", '{\n// a note\n"name": "a", "default": "b: c"}', "it is not JSON"),
        ("a.yaml", "name: a\nfields: {title: string}\n", "a list of names"),
        ("a.yaml", "name: a\nrules: [{pattern: bye, response: Bye, see you}]\n", "needs quotes"),
        ("a.yaml", "name: a\ndefault: You are customer #1\n", "starts a comment"),
        ("a.md", "---\nname: a\ntriggers: b\n---\nA guide.\n", "type: knowledge"),
        ("a.yaml", "name: a\ntype: subagent\ntools: [" + "t, " * 600 + "t]\n", "over 512 tools"),
    ],
    ids=lambda value: value[:20],
)
def test_lint_names_what_would_otherwise_be_dropped_in_silence(home, file, text, cause):
    home.define(file, text)
    linted = home.cli("lint", status=None)
    assert cause in linted.stdout + linted.stderr
    assert "help: \n" not in linted.stdout


def test_a_file_with_only_carriage_returns_loads(home):
    home.define("a.md", "---\rname: a\rdefault: b\r---\r")
    assert home.reply("a") == "b"


def test_a_definition_with_cr_line_ends_loads_and_prose_in_capitals_is_passed_over(home):
    text = "---\rname: bell\rdefault: dong\r---\r"
    file = home.define("bell.MD", text)
    home.define("NOTES.MD", "Notes: first\n- a: b: c\n")
    assert (home.reply("bell"), home.cli("lint").stdout) == ("dong", "1 skill: no findings\n")
    home.cli("lint", file)
    home.serve()
    home.tool("skill_write", name="gong", source=text.replace("bell", "gong"))
    home.cli("approve", "gong")
    assert home.reply("gong") == "dong"


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("a.yaml", "name:\u00a0a\ndefault: b\n", "a.yaml:1: it has a no-break space"),
        ("a.md", "---\nname: a\ndefault:\u00a0b\ntags: [c]\n---\n", "a.md:3: it has a no-break space"),
        ("a.json", '// Mine\n{\n  "name": "a"\n}\n', "a.json:1: it is not JSON, which has no comments"),
    ],
)
def test_a_pasted_fault_is_named_at_its_line(home, file, text, cause):
    home.define(file, text)
    linted = home.cli("lint", status=1)
    assert cause in linted.stdout + linted.stderr
