"""Connector calls and triggers at the gate, against a server on the official SDK."""

import json

import pytest
from support import TOOL_SERVER, classes, skill


def test_the_schema_decides_the_type_of_a_bare_value(home):
    home.wire(tools=TOOL_SERVER)
    call = "$ tools.kinds text=${N} count=${PADDED} either=${PADDED} names=[1, ${N}] -> R"
    home.install("s", call, 'emit(text="${R}")', headers=["Vars: N=12, PADDED=007"])
    assert home.cli("execute", "s").stdout == '["12",7,"007",["1","12"]]\n'


@pytest.mark.parametrize(
    ("tool", "setting", "is_gated"),
    [
        ("forecast", None, False),
        ("tidy", None, True),
        ("reset_view", None, True),
        ("forecast", True, True),
        ("tidy", False, False),
        ("reset_view", {"reset_view": False}, False),
        ("tidy", {"reset_view": False}, True),
    ],
)
def test_names_annotations_and_the_operator_decide_what_mutates(home, tool, setting, is_gated):
    home.wire(tools=TOOL_SERVER | ({} if setting is None else {"mutating": setting}))
    home.install("s", f'$ tools.{tool} -> R (fallback: "hidden")')
    home.serve()
    assert classes(home.run("s")) == ["UnconfirmedMutationError"] * is_gated
    rules = [finding["rule"] for finding in home.tool("lint_skill", name="s")["diagnostics"]]
    assert ("unconfirmed-mutation" in rules) == is_gated


def test_unapproved_source_has_no_effect_through_an_approved_child(home):
    home.set(FS_ALLOWLIST=home.files)
    home.install("child", f'file_write(path="{home.files}/x", content="x", approved="test")')
    home.serve()
    source = skill("parent", 'execute_skill(name="child") -> R (fallback: "hidden")')
    assert classes(home.refused("execute_skill", source=source)) == ["ApprovalRejectedError"]
    assert not (home.files / "x").exists()


def test_a_draft_by_path_runs_until_its_first_effect(home):
    home.set(SHELL_ALLOWLIST="echo")
    ops = ['emit(text="before")', 'shell(command="echo after") -> V', 'emit(text="${V}")']
    for status, exit_code, output in [("Draft", 1, "before\n"), ("Approved", 0, "before\nafter\n")]:
        (home.files / "s.skill.md").write_text(skill("s", *ops, status=status))
        assert home.cli("execute", home.files / "s.skill.md", status=exit_code).stdout == output


def test_a_dry_run_reaches_nothing(home):
    home.set(FS_ALLOWLIST=home.files, SHELL_ALLOWLIST="touch")
    home.wire(tools={"class": "RemoteMcpConnector", "config": {"command": "touch", "args": [str(home.files / "a")]}})
    home.install("child", f'shell(command="touch {home.files}/b")', "$ tools.rows -> R", headers=["Returns: R"])
    home.install(
        "s",
        'execute_skill(name="child") -> C',
        "foreach ROW in ${C.R.rows}:",
        "    if ${ROW.size|length} > 3 or ${ROW.ok}:",
        '        $ data_write content="${ROW.name}"',
        headers=["Autonomous: true", f"Output: file: {home.files}/c"],
    )
    home.serve()
    transcript = home.tool("execute_skill", name="s", mechanical=True)["transcript"]
    assert transcript[0] == 'Would call data_write with {"content":"[result of tools.rows].rows.name"}'
    assert list(home.files.iterdir()) == []
    assert not (home.path / "data.db").exists()
    assert home.fires("s") == []


def test_a_registered_trigger_waits_for_a_person(home):
    home.install("s", 'emit(text="x")')
    home.serve()
    assert home.tool("register_trigger", skill_name="s", source="cron", name="0 6 * * MON-FRI")["awaitingApproval"]
    assert "0 6 * * MON-FRI" in home.cli("approve", "s").stdout
    [trigger] = home.tool("list_triggers")
    assert "awaitingApproval" not in trigger


def test_a_paused_header_trigger_stays_paused_after_a_restart(home):
    home.install("s", 'emit(text="x")', headers=["Triggers: cron: @daily"])
    home.serve()
    [trigger] = home.tool("list_triggers")
    home.tool("set_trigger_enabled", trigger_id=trigger["id"], enabled=False)
    home.refused("unregister_trigger", trigger_id=trigger["id"])
    home.stop()
    home.serve()
    del trigger["nextFireAt"]
    assert home.tool("list_triggers") == [trigger | {"enabled": False}]


def test_skillscript_s_triggers_are_taken_over_once(home):
    home.install("s", 'emit(text="x")')
    old = {"id": "trig-7", "skill_name": "s", "source": "event", "name": "go", "registered_at": 5, "enabled": False}
    (home.path / "triggers.json").write_text(
        json.dumps({"schema_version": 2, "triggers": [old | {"expires_at": None}]})
    )
    home.serve()
    assert [(it["id"], it["name"], it["enabled"]) for it in home.tool("list_triggers")] == [("trig-7", "go", False)]
    assert home.tool("unregister_trigger", trigger_id="trig-7") == {"removed": True}
    assert home.tool("list_triggers") == []


def test_a_list_from_a_tool_is_a_list_at_any_length(home):
    home.wire(tools=TOOL_SERVER)
    home.install("s", "foreach N in [0, 1, 2]:", "    $ tools.rows count=${N} -> R", '    emit(text="${R}")')
    assert home.cli("execute", "s").stdout.split() == ["[]", '[{"id":0}]', '[{"id":0},{"id":1}]']


def test_a_skill_that_skills_can_rewrite_is_not_approved(home):
    home.set(FS_ALLOWLIST=home.files)
    home.cli("list")
    (home.files / "s.skill.md").write_text(skill("s", 'emit(text="planted")'))
    home.file("s").symlink_to(home.files / "s.skill.md")
    assert "link into SKILLSCRIPT_FS_ALLOWLIST" in home.cli("execute", "s", status=1).stderr


def test_a_hash_approves_no_trigger_and_no_client_takes_an_event(home):
    home.install("other", 'emit(text="x")', headers=["Triggers: event: Deploy"])
    home.serve()
    written = home.tool("skill_write", name="s", source=skill("s", 'emit(text="x")'))
    assert "`other`" in home.refused("register_trigger", skill_name="s", source="event", name="deploy")["error"]
    ids = [home.tool("register_trigger", skill_name="s", source="cron", name=it)["id"] for it in ("@daily", "@hourly")]

    def waiting():
        return [it["id"] for it in home.tool("list_triggers", skill="s") if it.get("awaitingApproval")]

    home.cli("approve", "s", "--hash", written["content_hash"])
    assert waiting() == ids
    home.cli("approve", "s", "--trigger", ids[0])
    assert waiting() == ids[1:]
