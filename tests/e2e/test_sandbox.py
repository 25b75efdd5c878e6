"""What a command can and cannot touch. It needs a kernel with Landlock."""

import os
import socket
import sys
from pathlib import Path

import pytest
from support import wait_for

SECRET = "only-the-server-knows"


@pytest.fixture(autouse=True)
def shell(home):
    home.set(SHELL_ALLOWLIST=f"sh,bash,{sys.executable}", FS_ALLOWLIST=home.files)
    for program in ["sh", "bash", sys.executable]:
        op = f'shell(argv=["{program}", "-c", "${{S}}"]) -> R'
        home.install(Path(program).stem, op, 'emit(text="${R}")', headers=["Vars: S"])
    (home.path / ".env").write_text("NOTE=private\n")


def output(home, script, program="sh"):
    return home.execute(Path(program).stem, S=script)["transcript"][0].strip()


def failure(home, script, program="sh"):
    return home.execute(Path(program).stem, S=script, status=1)["errors"][0]


def allowed(home, *scripts):
    """Those of the scripts that succeed."""
    tries = "\n".join(f"if ({script}) >/dev/null 2>&1; then echo {n}; fi" for n, script in enumerate(scripts))
    return [scripts[int(n)] for n in output(home, tries + "\necho end").split()[:-1]]


def configure(home, **programs):
    home.configure(sandbox={"programs": programs})


def test_a_command_reads_the_system_and_writes_only_where_it_may(home):
    (home.root / "beside").write_text("x")
    fine = ["cat /etc/passwd beside /proc/self/status", "mkdir files/d && echo > files/d/f && mv files/d/f files/g"]
    fine += ["echo > /dev/null", "echo > /dev/stderr", "ls /usr files", "mktemp"]
    assert allowed(home, *fine, "echo > new", "echo > beside", "rm beside", "truncate -s0 beside") == fine


@pytest.mark.parametrize("way", ["plain", "allowlisted", "widened", "linked"])
def test_the_home_and_the_keys_are_out_of_reach(home, way):
    home.set(SECURED_MODE="true")
    home.cli("init")
    home.set(SECURED_MODE="false")
    key = ".config/skillscript/approval.key"
    if way == "widened":
        configure(home, sh={"write": [str(home.root), str(home.path)]})
    elif way != "plain":
        home.set(FS_ALLOWLIST=home.root)
    if way == "linked":
        home.path.symlink_to(home.path.rename(home.files / "real"))
    (home.files / "work").mkdir()
    os.link(home.root / key, home.root / "hard-link")

    reads = ["cat home/.env", "ls home/", "cat home/skills/sh.skill.md", f"cat {key}", "cat hard-link"]
    writes = ["echo >> home/.env", "echo > home/skills/new.skill.md", "rm home/.env", f"rm {key}", f"echo > {key}"]
    moves = ["mv home files/work/", "mv home gone", "rm home", f"ln {key} files/work/key", "mv .config files/work/"]
    assert allowed(home, *reads, *writes, *moves, "echo > files/work/fine") == ["echo > files/work/fine"]


def test_a_database_outside_the_home_is_protected_before_it_exists(home):
    home.configure(dataDbPath=str(home.files / "db" / "data.db"))
    assert allowed(home, "mkdir files/db") == []
    (home.files / "db").mkdir()
    for name in ["data.db-wal", "other"]:
        (home.files / "db" / name).write_text("x")
    assert allowed(home, "cat files/db/data.db-wal", "echo > files/db/data.db", "cat files/db/other") == [
        "cat files/db/other"
    ]


def test_no_thread_of_the_server_shows_its_environment_or_memory(home):
    home.set(SECRET_KEY=SECRET)
    script = "for t in /proc/$PPID /proc/$PPID/task/*; do cat $t/comm; for f in environ mem; do"
    said = output(home, script + " (true < $t/$f) 2>/dev/null && echo opened $t/$f; done; done; true")
    assert "sandbox" in said
    assert "opened" not in said
    home.set(SANDBOX="off")
    assert "opened" in output(home, script + " (true < $t/$f) && echo opened; done; done; true")


def test_a_server_notices_what_appears_beside_the_home(home):
    later = home.root / "later"
    home.set(FS_ALLOWLIST=later / "out")
    home.serve()
    assert home.run("sh", S=f"cat {later}/in")["errors"]
    later.mkdir()
    (later / "in").write_text("here")
    assert home.run("sh", S=f"cat {later}/in")["transcript"][0].strip() == "here"
    (later / "out").mkdir()
    assert home.run("sh", S=f"cp {later}/in {later}/out")["errors"] == []


def test_a_link_that_a_command_could_replace_opens_nothing(home):
    (home.root / "elsewhere").mkdir()
    (home.files / "inner").symlink_to(home.root / "elsewhere")
    home.set(FS_ALLOWLIST=f"{home.files},{home.files}/inner")
    assert allowed(home, "echo > elsewhere/f") == []


def test_a_run_has_one_temporary_directory_which_goes_with_it(home):
    base = home.root / "tmp"
    (base / "skillfile-commands-abandoned").mkdir(parents=True)
    os.utime(base / "skillfile-commands-abandoned", (0, 0))
    home.env["TMPDIR"] = str(base)
    write = 'shell(argv=["sh", "-c", "echo $TMPDIR > $TMPDIR/f"])'
    home.install("two", write, 'shell(argv=["sh", "-c", "cat $TMPDIR/f"]) -> R', 'emit(text="${R}")')
    assert home.execute("two")["transcript"][0].startswith(str(base))
    assert list(base.iterdir()) == []

    home.serve()
    first, second = (Path(home.run("two")["transcript"][0].strip()) for _ in range(2))
    assert first != second
    assert not first.exists()
    first.parent.rmdir()
    assert home.run("two")["errors"] == []
    home.process.terminate()
    wait_for(lambda: not list(base.iterdir()))


def test_paths_and_variables_are_widened_for_one_program(home):
    (home.root / "cache").mkdir()
    home.env |= {"REGION": "north", "API_TOKEN": SECRET}
    configure(home, bash={"write": ["~/cache"], "env": ["REGION", "API_TOKEN"], "list": True})
    said = output(home, "echo > cache/f && ls && echo $REGION $API_TOKEN && ! cat home/.env", "bash")
    assert "cache" in said
    assert "north" in said
    assert SECRET not in said
    assert allowed(home, "echo > cache/g", "printenv REGION", "ls") == []


def test_the_network_is_denied_to_one_program(home):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"import socket; socket.create_connection({server.getsockname()}); print('in')"
        configure(home, sh={"network": False})
        assert output(home, script, sys.executable) == "in"
        configure(home, **{sys.executable: {"network": False}})
        assert "denies it the network" in failure(home, script, sys.executable)["remediation"]


def test_only_a_failure_that_looks_like_a_refusal_names_the_sandbox(home):
    error = failure(home, "echo > new")
    assert "the sandbox may have caused this" in error["message"]
    assert "sandbox.programs.sh.write" in error["remediation"]
    assert "sandbox" not in failure(home, "cat missing")["message"]


def test_it_can_be_turned_off_and_the_server_says_so(home):
    configure(home, bash={"enabled": False})
    assert output(home, "cat home/.env", "bash") == "NOTE=private"
    assert allowed(home, "cat home/.env") == []
    home.configure(sandbox={"enabled": False})
    assert output(home, "cat home/.env") == "NOTE=private"
    home.serve()
    wait_for(lambda: "Commands are not confined" in home.log.read_text())


@pytest.mark.parametrize(
    ("sandbox", "complaint"),
    [
        ({"program": {}}, "did you mean `programs`"),
        ({"programs": {"bsah": {}}}, "did you mean `bash`"),
        ({"programs": {"sh": {"netwrok": False}}}, "did you mean `network`"),
        ({"programs": {"sh": {"write": "/x"}}}, "`sandbox.programs.sh.write` must be an array"),
        ({"programs": {"sh": {"env": ["SKILLSCRIPT_SECRET_KEY"]}}}, "never inherit"),
        ({"programs": {"sh": {"enabled": False, "network": False}}}, "cannot be denied the network"),
    ],
)
def test_a_bad_setting_is_named(home, sandbox, complaint):
    home.configure(sandbox=sandbox)
    assert complaint in home.cli("list", status=1).stderr
