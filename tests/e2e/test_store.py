"""Writing skills, and seeing what others wrote."""

import hashlib
import json
import os
import sqlite3
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from support import BIN, classes, request, skill


def says(name, text, **options):
    return skill(name, f'emit(text="{text}")', **options)


def test_one_of_sixteen_concurrent_creates_succeeds(store):
    store.serve()

    def create(number):
        return store.call("skill_write", name="raced", source=says("raced", number))[0]

    with ThreadPoolExecutor(16) as pool:
        failed = list(pool.map(create, range(16)))
    assert failed.count(False) == 1
    assert store.tool("skill_read", name="raced")["source"] == says("raced", failed.index(False), status="Draft")


def test_the_text_of_every_version_is_kept(store):
    store.serve()
    versions = [store.tool("skill_write", name="s", source=says("s", n), overwrite=True)["version"] for n in range(3)]
    store.cli("approve", "s")
    for number, version in enumerate(versions):
        assert store.tool("skill_read", name="s", version=version)["source"] == says("s", number, status="Draft")
    assert "version" in store.refused("skill_read", name="s", version="0" * 12)["error"]


def test_an_edit_waits_beside_the_approved_version(store):
    store.serve()
    store.tool("skill_write", name="s", source=says("s", "one"))
    store.cli("approve", "s")
    edit = store.tool("skill_write", name="s", source=says("s", "two"), overwrite=True)
    assert store.run("s")["transcript"] == ["one"]
    assert store.listed()["s"]["pending_version"] == edit["version"]
    assert store.listed(status="Draft")["s"]["gate_ok"] is False
    assert store.tool("execute_skill", name="s", mechanical=True)["transcript"] == ["two"]
    store.cli("approve", "s")
    assert store.run("s")["transcript"] == ["two"]
    assert store.listed(status="Draft") == {}


def test_approval_names_the_hash_that_was_shown(store):
    store.serve()
    seen = store.tool("skill_write", name="s", source=says("s", "seen"))
    store.tool("skill_write", name="s", source=says("s", "swapped"), overwrite=True)
    store.cli("approve", "s", "--hash", seen["content_hash"], status=1)
    assert classes(store.run("s")) == ["ApprovalRejectedError"]


def test_a_client_cannot_bring_back_a_disabled_skill(store):
    store.serve()
    store.tool("skill_write", name="s", source=says("s", "one"))
    store.cli("approve", "s")
    store.cli("disable", "s")
    store.tool("skill_write", name="s", source=says("s", "two"), overwrite=True)
    assert list(store.listed(status="Disabled")) == ["s"]
    assert classes(store.run("s")) == ["ApprovalRejectedError"]


def test_a_name_cannot_leave_the_store(home):
    home.serve()
    (home.path / "outside.skill.md").write_text(says("outside", "x"))
    for name in ["../outside", "a/b", ".hidden", "", "x" * 300, "nul\0"]:
        home.refused("skill_write", name=name, source="Text ${NOW}\n")
        home.refused("skill_read", name=name)
    assert os.listdir(home.path / "skills") == []


def test_another_identity_cannot_replace_a_skill(home):
    home.set(MCP_CALLER_IDENTITY_HEADER="X-Agent")
    home.serve()
    home.tool("skill_write", headers={"X-Agent": "ada"}, name="s", source=says("s", "${USER}"))
    refusal = home.refused("skill_write", headers={"X-Agent": "eve"}, name="s", source=says("s", "x"), overwrite=True)
    assert "ada" in refusal["error"]
    home.cli("approve", "s")
    assert home.run("s")["transcript"] == ["ada"]


@pytest.mark.embedded
def test_an_editor_s_change_holds_for_the_very_next_call(home):
    home.install("s", 'emit(text="start")')
    home.serve()
    for number in range(10, 60):
        home.file("s").write_text(says("s", number, headers=[f"Description: {number}"]))
        if number % 2:
            assert home.run("s")["transcript"] == [str(number)]
        assert home.listed()["s"]["description"] == str(number)
    home.file("s").rename(home.file("t"))
    assert list(home.listed()) == ["t"]
    assert classes(home.run("s")) == ["SkillNotFoundError"]


@pytest.mark.embedded
def test_a_linked_skill_is_followed_and_stays_a_link(home):
    home.serve()
    target = home.files / "s.skill.md"
    target.write_text(says("s", "one", headers=["Description: one"]))
    assert [home.listed(), home.listed()] == [{}, {}]
    home.file("s").symlink_to(target)
    assert home.listed()["s"]["description"] == "one"
    target.write_text(says("s", "two", status="Draft"))
    assert home.listed() == {}
    home.cli("approve", "s")
    assert home.file("s").is_symlink()
    assert target.read_text() == says("s", "two")


def test_the_operator_s_own_edit_is_kept_and_supersedes_a_waiting_one(home):
    home.install("s", 'emit(text="first")')
    home.serve()
    home.tool("skill_write", name="s", source=says("s", "agent"), overwrite=True)
    home.file("s").write_text(says("s", "operator", status="Draft"))
    home.cli("approve", "s")
    assert home.run("s")["transcript"] == ["operator"]
    first = hashlib.sha256(says("s", "first").encode()).hexdigest()[:12]
    assert home.tool("skill_read", name="s", version=first)["source"] == says("s", "first")


@pytest.mark.embedded
def test_approving_keeps_a_bom_and_crlf(home):
    def saved(status):
        return b"\xef\xbb\xbf" + says("s", "é", status=status).replace("\n", "\r\n").encode()

    home.install("s")
    home.file("s").write_bytes(saved("Draft"))
    home.cli("approve", "s")
    assert home.file("s").read_bytes() == saved("Approved")


@pytest.mark.embedded
def test_broken_skills_hide_no_others(home):
    home.install("good", 'emit(text="fine")')
    home.install("syntax", 'emit(text="open')
    home.file("latin").write_bytes(says("latin", "caf\xe9").encode("latin-1"))
    home.file("folder").mkdir()
    os.mkfifo(home.file("pipe"))
    home.serve()
    listed = home.listed()
    assert "error" not in listed["good"]
    assert "UTF-8" in listed["latin"]["error"]
    assert "line 5" in home.run("syntax")["errors"][0]["message"]
    assert "directory" in home.run("folder")["errors"][0]["message"]
    home.refused("skill_status", name="latin", new_state="Disabled")
    assert b"caf\xe9" in home.file("latin").read_bytes()


def test_the_catalog_version_changes_with_the_catalog(store):
    store.serve()
    version = store.tool("skill_list")["catalog_version"]
    assert store.tool("skill_list", if_none_match=version)["not_modified"]
    store.cli("init")
    assert "hello-world" in [entry["name"] for entry in store.tool("skill_list", if_none_match=version)["skills"]]


def test_the_home_is_private(home):
    home.cli("list")
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700
    home.path.chmod(0o755)
    home.cli("list")
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


@pytest.mark.embedded
def test_a_skillscript_sqlite_store_opens(home):
    home.wire(substrate={"skill_store": "sqlite"})
    (home.path / "skills").mkdir()
    texts = [says("s", "old"), says("s", "new")]
    hashes = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
    with closing(sqlite3.connect(home.path / "skills" / "skills.db")) as db, db:
        db.executescript("""
            CREATE TABLE skills (name TEXT PRIMARY KEY, current_version, content_hash, status, source, description,
                metadata_json, created_at, updated_at, status_changed_at);
            CREATE TABLE skill_versions (name, version, content_hash, source, status, previous_status, changed_at,
                changed_by, PRIMARY KEY (name, version));
        """)
        current = (hashes[1][:12], hashes[1], texts[1])
        db.execute("INSERT INTO skills VALUES ('s', ?, ?, 'Approved', ?, NULL, NULL, 1, 2, 1)", current)
        for time, (text, digest) in enumerate(zip(texts, hashes, strict=True)):
            row = (digest[:12], digest, text, time)
            db.execute("INSERT INTO skill_versions VALUES ('s', ?, ?, ?, 'Approved', NULL, ?, 'ada')", row)
    home.serve()
    assert home.run("s")["transcript"] == ["new"]
    assert home.tool("skill_read", name="s", version=hashes[0][:12])["source"] == texts[0]
    assert home.listed()["s"]["author"] == "ada"


def test_a_waiting_edit_is_not_handed_on_to_be_followed(home):
    home.install("s", 'emit(text="approved")')
    home.install("reader", '$ skill_read name="s" -> S', 'emit(text="${S.source}")')
    home.serve()
    home.tool("skill_write", name="s", source=says("s", "unreviewed"), overwrite=True)
    for text in (
        home.tool("compile_skill", name="s")["rendered"],
        home.cli("compile", "s").stdout,
        home.run("reader")["transcript"][0],
    ):
        assert "approved" in text
        assert "unreviewed" not in text


def test_processes_that_start_at_once_on_a_new_home_agree(store):
    def create_and_run(number):
        calls = [
            request("tools/call", name="skill_write", arguments={"name": "raced", "source": says("raced", number)}),
            request("tools/call", name="execute_skill", arguments={"source": says("tried", number)}) | {"id": 2},
        ]
        lines = "\n".join(map(json.dumps, calls))
        done = subprocess.run([BIN, "mcp"], env=store.env, input=lines, capture_output=True, text=True, check=True)
        return {reply["id"]: reply["result"]["isError"] for reply in map(json.loads, done.stdout.splitlines())}

    with ThreadPoolExecutor(16) as pool:
        failed = list(pool.map(create_and_run, range(16)))
    assert [each[1] for each in failed].count(False) == 1
    assert sorted(int(fire["emissions"][0]) for fire in store.fires("tried")) == list(range(16))
