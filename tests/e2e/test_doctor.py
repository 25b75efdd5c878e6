"""`skillfile doctor`"""

import json

from support import TOOL_SERVER


def findings(home, status=0):
    """What is not ok, as `status area: message`."""
    report = json.loads(home.cli("doctor", "--json", status=status).stdout)
    assert report["ok"] == (status == 0)
    return "\n".join(f"{it['status']} {it['area']}: {it['message']}" for it in report["checks"] if it["status"] != "ok")


def test_a_new_home_is_well(home):
    home.set(SECURED_MODE="true")
    home.cli("init")
    said = home.cli("doctor").stdout
    assert all(area in said for area in ["configuration", "connectors", "keys", "files", "sandbox", "skills"])
    assert said.endswith("All is well.\n")


def test_a_broken_configuration_is_a_finding(home):
    home.set(PORT="70000")
    home.configure(skillDir="x")
    found = findings(home, 1)
    assert "error configuration: environment: `SKILLSCRIPT_PORT`" in found
    assert "`skillsDir`" in found
    assert "2 errors" in home.cli("doctor", status=1).stdout


def test_each_connector_is_asked_and_a_hung_one_is_given_up(home):
    def command(*argv):
        return {"class": "RemoteMcpConnector", "config": {"command": argv[0], "args": argv[1:]}}

    home.wire(
        good=TOOL_SERVER | {"allowed_tools": ["no_such_tool"]},
        hung=command("sleep", "600"),
        absent=command("no-such-program"),
        substrate={"local_model": {"type": "ollama", "config": {"defaultModelTag": "m"}}},
    )
    found = findings(home, 1)
    assert "warning connectors: `good` does not offer `no_such_tool`" in found
    assert "`hung` does not work: no answer" in found
    assert "`absent` does not work" in found
    assert "error connectors: The model's provider" in found


def test_keys_must_exist_match_and_be_private(home):
    home.set(SECURED_MODE="true")
    assert "error keys: there is no approval key" in findings(home, 1)
    home.cli("init")
    key = home.root / ".config/skillscript/approval.key"
    key.chmod(0o644)
    assert f"error files: Other users can reach {key} (mode 644)" in findings(home, 1)
    key.chmod(0o600)
    home.set(APPROVAL_PUBLIC_KEY_FILE=home.root / "other.pub", APPROVAL_KEY_FILE=home.root / "other.key")
    home.cli("init")
    home.set(APPROVAL_KEY_FILE=key)
    assert "it is not the key of" in findings(home, 1)


def test_what_the_sandbox_cannot_do_is_a_warning(home):
    home.set(FS_ALLOWLIST=f"{home.root},{home.root}/missing,{home.path}/out", SHELL_ALLOWLIST="no-such-program")
    home.configure(sandbox={"programs": {"git": {}}})
    found = findings(home)
    for words in ["holds the home", "missing does not exist", "out is part of the home", "names `git`", "not found"]:
        assert words in found
    home.set(SANDBOX="off")
    assert "warning sandbox: Commands are not confined" in findings(home)


def test_it_names_what_approved_skills_lack(home):
    home.install("disk", 'shell(command="df")')
    home.install("draft", 'shell(command="tac")', status="Draft")
    found = findings(home, 1)
    assert "error skills: Missing for `disk`" in found
    assert "df" in found
    assert "SKILLSCRIPT_SHELL_ALLOWLIST" in found
    assert "tac" not in found
    home.set(SHELL_ALLOWLIST="df")
    assert findings(home) == ""
