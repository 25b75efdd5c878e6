"""The way to a fleet's database, and what the database is not trusted with."""

import hashlib
import os
import socket
import subprocess
import time

import pytest
from cluster import Cluster, certify, pem, programs, sql
from nodes import EVENT, at_once
from support import BIN, Home, classes, skill, wait_for

# These tests bring their own database, so a second pass would only repeat them.
pytestmark = pytest.mark.embedded


@pytest.fixture(scope="module")
def encrypting():
    with Cluster(tls=True) as running:
        yield running


def refusal(home, *args):
    """What a command says as it fails, with any status but that of a panic or a signal."""
    done = subprocess.run([BIN, *args], env=home.env, cwd=home.root, capture_output=True, text=True, timeout=20)
    assert done.returncode in (1, 2), done.stdout + done.stderr
    return done.stdout + done.stderr


@pytest.mark.parametrize(
    ("options", "is_encrypted"),
    [("", False), ("?sslmode=require", True), ("?sslmode=verify-full&sslrootcert={}", True)],
)
def test_every_connection_is_encrypted_as_the_url_says(home, encrypting, options, is_encrypted):
    url = encrypting.new_database()
    home.set(DATABASE_URL=url + options.format(encrypting.ca), EVENT_INGRESS_ENABLED="true")
    home.install("job", '$ data_write content="kept"', headers=EVENT)
    home.serve()
    home.reaches(home.event("job"), "finished")
    others = "datname = current_database() AND backend_type = 'client backend' AND pid != pg_backend_pid()"
    used = sql(url, f"SELECT DISTINCT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE {others}")
    assert used == [(is_encrypted,)]


def test_a_database_that_cannot_prove_itself_is_refused(home, encrypting, database):
    stranger, url = home.files / "stranger.pem", encrypting.new_database()
    stranger.write_bytes(pem(certify("Another authority")[0]))
    for wrong in (
        f"{url}?sslmode=verify-full&sslrootcert={stranger}",
        f"{url}?sslmode=verify-full",
        f"{url.replace('127.0.0.1', 'localhost')}?sslmode=verify-full&sslrootcert={encrypting.ca}",
    ):
        home.set(DATABASE_URL=wrong)
        assert "certificate" in refusal(home, "list")
    home.set(DATABASE_URL=f"{database}?sslmode=require")
    assert "TLS" in refusal(home, "list")


@pytest.mark.parametrize("command", [["list"], ["serve", "--port", "0"], ["worker"], ["doctor"]], ids=lambda it: it[0])
def test_a_wrong_url_is_explained_without_its_password(home, cluster, database, command):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        port = closed.getsockname()[1]
        for url, cause in [
            (database.replace(cluster.password, f"{cluster.password}x"), "password authentication failed"),
            (database.replace(f":{cluster.port}/", f":{port}/"), "refused"),
            (cluster.url("absent"), '"absent" does not exist'),
            (database.replace(f":{cluster.port}/", ":port/"), "SKILLSCRIPT_DATABASE_URL"),
        ]:
            home.set(DATABASE_URL=url)
            said = refusal(home, *command)
            assert cause in said
            assert cluster.password not in said


def test_a_database_of_a_later_version_is_refused_and_left_as_it_is(fleet):
    fleet.install("job", '$ data_write content="kept"', headers=EVENT)
    fleet.desk.execute("job")
    fleet.sql("UPDATE versions SET version = version + 1")
    versions = fleet.sql("SELECT part, version FROM versions ORDER BY part")
    for command in (["execute", "job"], ["serve", "--port", "0"], ["worker"]):
        assert "upgrade Skillfile" in refusal(fleet.desk, *command)
    assert fleet.sql("SELECT part, version FROM versions ORDER BY part") == versions
    assert fleet.sql("SELECT count(*) FROM runs") == [(1,)]


def test_no_secret_key_or_allowlist_reaches_the_database(fleet, cluster, mock):
    key = fleet.root / "approval.key"
    private = {"SECRET_API": "s3cret-of-the-node", "EVENT_INGRESS_AUTH_TOKEN": "token-of-the-node"}
    [node] = fleet.nodes(
        1,
        **private,
        HTTP_ALLOWLIST=f"{mock.host},allowed-only-here.test",
        SECURED_MODE="true",
        APPROVAL_KEY_FILE=key,
        APPROVAL_PUBLIC_KEY_FILE=key.with_suffix(".pub"),
    )
    mock.answer = lambda request: (200, {"echo": request.headers["X-Key"]})
    node.install(
        "job",
        f'http(url="{mock.url}", headers={{"X-Key": "{{{{secret.API}}}}"}}) -> R',
        '$ data_write content="in plain sight ${R.body}"',
        '$set LAST = "${R.body}" scope=skill-local',
        'notify(agent="ops", message="${R.body}")',
        headers=[*EVENT, "Requires: secret.API"],
    )
    node.cli("approve", "job")
    token = {"Authorization": f"Bearer {private['EVENT_INGRESS_AUTH_TOKEN']}"}
    node.reaches(wait_for(lambda: node.send("job", token)[1].get("run_id")), "finished")
    assert mock.requests[0].headers["X-Key"] == private["SECRET_API"]

    dump = subprocess.check_output([programs() / "pg_dump", fleet.url], text=True)
    assert "in plain sight" in dump
    for value in (*private.values(), "allowed-only-here", key.read_text().splitlines()[1], cluster.password):
        assert value not in dump
        assert value.encode().hex() not in dump


@pytest.fixture
def secured(fleet):
    """A node that has only the public key, and a signed skill that runs on it."""
    public = {"SECURED_MODE": "true", "APPROVAL_PUBLIC_KEY_FILE": fleet.root / "approval.pub"}
    fleet.desk.set(**public, APPROVAL_KEY_FILE=fleet.root / "approval.key")
    fleet.desk.cli("init")
    fleet.install("job", "$ ledger.read key=gate", "$ ledger.write key=signed", headers=[*EVENT, "Overlap: queue"])
    fleet.desk.cli("approve", "job")
    [node] = fleet.nodes(1, **public)
    assert node.run("job")["errors"] == []
    return node


def test_a_skill_that_is_edited_in_the_database_does_not_run(fleet, secured):
    [(source,)] = fleet.sql("SELECT source FROM skills WHERE position('key=signed'::bytea IN source) > 0")
    secured.stop()
    fleet.sql("UPDATE skills SET source = ? WHERE source = ?", source.replace(b"key=signed", b"key=forged"), source)
    secured.serve()
    assert "key=forged" in secured.tool("skill_read", name="job")["source"]
    assert classes(secured.run("job")) == ["ApprovalRejectedError"]
    assert secured.send("job")[0] == 404
    assert ("write", "forged") not in fleet.ledger.calls


@pytest.mark.parametrize("keeps_hash", [False, True])
def test_a_queued_run_that_is_given_another_text_does_not_run_it(fleet, secured, keeps_hash):
    fleet.ledger.held.add("gate")
    _, queued = secured.event("job"), secured.event("job")
    wait_for(lambda: fleet.ledger.calls["read", "gate"] == 2)
    [(digest, text)] = fleet.sql("SELECT hash, text FROM sources JOIN runs ON hash = source_hash WHERE id = ?", queued)
    forged = text.replace("key=signed", "key=forged")
    if keeps_hash:
        fleet.sql("UPDATE sources SET text = ? WHERE hash = ?", forged, digest)
    else:
        digest = hashlib.sha256(forged.encode()).hexdigest()
        fleet.sql("INSERT INTO sources (hash, text) VALUES (?, ?)", digest, forged)
        fleet.sql("UPDATE runs SET source_hash = ? WHERE id = ?", digest, queued)
    # A node that starts afresh knows the run only from the database.
    secured.process.terminate()
    wait_for(lambda: "draining" in secured.log.read_text())
    fleet.ledger.held.clear()
    secured.process.wait(30)
    secured.serve()
    fleet.drains()
    assert ("write", "forged") not in fleet.ledger.calls
    assert keeps_hash or fleet.desk.show(queued)["status"] == "failed"


def test_a_lane_goes_on_when_the_release_of_its_job_is_lost(fleet):
    fleet.install("job", "$ ledger.read key=a", headers=[*EVENT, "Overlap: queue"])
    [node] = fleet.nodes(1)
    fleet.sql("CREATE SEQUENCE releases")
    cut = (
        "IF nextval('skillfile.releases') = 1 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(1); END IF"
    )
    fleet.sql(f"CREATE FUNCTION cut() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {cut}; RETURN OLD; END$$")
    fleet.sql("CREATE TRIGGER cut BEFORE DELETE ON skillfile_queue._private_jobs FOR EACH ROW EXECUTE FUNCTION cut()")
    node.event("job")
    wait_for(lambda: fleet.sql("SELECT is_called FROM releases") == [(True,)])
    fleet.desk.reaches(node.event("job"), "finished")


def test_a_row_that_the_database_refuses_fails_no_other_run(fleet):
    fleet.install("job", "$ ledger.write key=a", headers=EVENT)
    [node] = fleet.nodes(1)
    unindexable = skill("x" + os.urandom(3000).hex(), 'emit(text="a")')
    sends = [lambda: node.call("execute_skill", source=unindexable)[0], lambda: node.send("job")[0]] * 15
    assert at_once(lambda send: send(), sends) == [True, 200] * 15
    fleet.drains()
    assert [run["status"] for run in fleet.desk.fires("job")] == ["finished"] * 15


def test_no_copy_of_a_file_undoes_an_edit_or_starts_a_stopped_skill(fleet):
    fleet.install("job", 'emit(text="one")')
    fleet.install("job", 'emit(text="two")')
    latecomer = fleet.home()
    latecomer.install("job", 'emit(text="one")')
    assert latecomer.execute("job")["transcript"] == ["two"]
    fleet.desk.cli("disable", "job")
    latecomer.install("job", 'emit(text="three")')
    assert "Disabled" in latecomer.error("job")
    fleet.desk.cli("approve", "job")
    assert fleet.desk.execute("job")["transcript"] == ["three"]
    fleet.desk.cli("delete", "job")
    latecomer.install("job", 'emit(text="four")')
    assert "Draft" in latecomer.error("job")


def test_an_idle_node_leaves_the_database_alone(fleet):
    fleet.install("job", 'emit(text="a")', headers=EVENT)
    fleet.sql("CREATE SEQUENCE fetches")
    count = "BEGIN PERFORM nextval('skillfile.fetches'); RETURN NULL; END"
    fleet.sql(f"CREATE FUNCTION counted() RETURNS trigger LANGUAGE plpgsql AS $${count}$$")
    fleet.sql("CREATE TRIGGER counted AFTER UPDATE ON skillfile_queue._private_jobs EXECUTE FUNCTION counted()")
    fleet.nodes(1)
    started = time.monotonic()
    wait_for(lambda: fleet.sql("SELECT last_value FROM fetches")[0][0] >= 30)
    # However slow the machine, it is never quicker than its pauses.
    assert time.monotonic() - started > 1


def test_searches_find_the_same_records_as_in_sqlite(fleet, tmp_path):
    texts = [
        "red fox",
        "red red hen",
        "Café\x00 crème",
        "明天北京的天气",
        "a fox and a hen in a very long sentence",
        "x" * 9000,
    ]
    queries = [
        ("red", "fts"),
        ("fox hen", "fts"),
        ("fox hen", "rerank"),
        ("cafe", "fts"),
        ("天气", "fts"),
        ("京北", "fts"),
    ]
    alone = Home(tmp_path)

    def found(home):
        home.install(
            "put", "foreach T in ${ALL}:", '    $ data_write content="${T}"', headers=["Vars: ALL", "Autonomous: true"]
        )
        home.install("get", '$ data_read query="${Q}" mode="${M}" -> R', headers=["Vars: Q, M", "Returns: R"])
        home.execute("put", ALL=texts)
        results = [home.execute("get", Q=query, M=mode)["final_vars"]["R"]["items"] for query, mode in queries]
        return [[item["detail"] for item in items] for items in results]

    results = found(fleet.desk)
    assert results == found(alone)
    assert [len(items) for items in results] == [2, 1, 3, 1, 1, 0]
