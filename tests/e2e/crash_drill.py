"""Kills a busy server at random points, and checks that no run is lost and no write happens twice.

SKILLFILE_BIN=target/release/skillfile tests/e2e/crash_drill.py KILLS [SEED]
"""

import http.client
import itertools
import json
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from random import Random

from mocks import Ledger
from support import Home, wait_for

SENDERS = 3


def is_on_postgresql(home):
    return "SKILLSCRIPT_DATABASE_URL" in home.env


def prepare(home, ledger):
    home.wire(ledger=ledger.connector, substrate={"agent_connector": "inbox"})
    home.set(EVENT_INGRESS_ENABLED="true", SHELL_ALLOWLIST="sh", FS_ALLOWLIST=home.files, MAX_CONCURRENT_RUNS=8)
    home.install("child", '$ ledger.write key="${ID}/child" approved="drill"', headers=["Vars: ID"])
    home.install(
        "job",
        '$ ledger.read key="${ID}/read" -> SEEN',
        '$ ledger.write key="${ID}/first after ${SEEN}" approved="drill"',
        "foreach N in [1, 2]:",
        '    $ ledger.read key="${ID}/read${N}"',
        '    $ ledger.write key="${ID}/loop${N}" approved="drill"',
        f"""shell(argv=["sh", "-c", "echo $0/shell >> {home.files}/lines", "${{ID}}"])""",
        '$ data_write content="${ID}/data after ${SEEN}" approved="drill"',
        'execute_skill(name="child", ID="${ID}")',
        'notify(agent="ops", message="${ID}/message")',
        '$ ledger.read key="${ID}/last"',
        'emit(text="${ID} ${SEEN}")',
        headers=["Vars: ID", "Triggers: event: job"],
    )


def send_until_it_dies(home, names, unanswered, accepted):
    """Like a real sender, it repeats under the same key what got no answer."""
    while True:
        unanswered[:] = unanswered or [next(names)]
        try:
            status, reply = home.send("job", {"Idempotency-Key": unanswered[0]}, ID=unanswered[0])
        except (OSError, http.client.HTTPException):
            return
        assert status == 200, reply
        accepted[unanswered.pop()] = reply["run_id"]
        time.sleep(0.06)


def drill(home, kills, seed):
    """Gives how many runs ended in each way."""
    random, accepted = Random(seed), {}
    names, unanswered = map("run{}".format, itertools.count()), [[] for _ in range(SENDERS)]
    with Ledger(delay=lambda: random.random() * 0.003) as ledger:
        prepare(home, ledger)
        for lifetime in [random.random() * 0.25 for _ in range(kills)]:
            if lifetime < 0.025:
                # Also while it starts and recovers.
                with (home.root / "early.log").open("w") as log:
                    home.spawn("serve", "--port", "0", stdout=log, stderr=log)
                senders = []
            else:
                home.serve()
                senders = [
                    threading.Thread(target=send_until_it_dies, args=(home, names, own, accepted)) for own in unanswered
                ]
            for sender in senders:
                sender.start()
            # A node on PostgreSQL takes longer to come to its first run.
            time.sleep(lifetime * (5 if is_on_postgresql(home) else 1))
            home.stop()
            for sender in senders:
                sender.join()
        home.serve()
        wait_for(lambda: not home.sql("SELECT 1 FROM open_runs WHERE state IN ('queued', 'running')"))
        return check(home, ledger, accepted)


def stored_data(home):
    if is_on_postgresql(home):
        return Counter(content for (content,) in home.sql("SELECT detail FROM memories"))
    with closing(sqlite3.connect(home.path / "data.db")) as database:
        return Counter(content for (content,) in database.execute("SELECT detail FROM memories"))


def check(home, ledger, accepted):
    records = json.loads(home.cli("fires", "job", "--limit", 1_000_000).stdout)
    by_name = {record["inputs"]["ID"]: record for record in records}
    assert len(by_name) == len(records), "an event gave two runs"
    assert {name: by_name[name]["trace_id"] for name in accepted if name in by_name} == accepted, "a run was lost"

    lines = home.files / "lines"
    writes = Counter(lines.read_text().splitlines() if lines.exists() else [])
    for (tool, key), count in ledger.calls.items():
        writes[key.split(" after ")[0]] += count * (tool == "write")
    writes.update(message["content"] for message in home.tool("inbox_read", agent="ops", limit=1_000_000)["messages"])
    data = stored_data(home)
    writes.update(content.split(" after ")[0] for content in data.elements())
    assert [key for key, count in writes.items() if count > 1] == [], "a write happened twice"

    for name, record in by_name.items():
        assert record["status"] in ("finished", "uncertain"), record
        if record["status"] == "finished":
            steps = ("first", "loop1", "loop2", "shell", "data", "child", "message")
            assert [writes[f"{name}/{step}"] for step in steps] == [1] * len(steps), record
            seen = record["emissions"][0].split()[1]
            assert ledger.calls["write", f"{name}/first after {seen}"] == 1, "it forgot what it had read"
            assert f"{name}/data after {seen}" in data, "it stored something else than it had read"
    assert is_on_postgresql(home) or home.sql("PRAGMA integrity_check") == [("ok",)]
    return Counter(record["status"] for record in records)


if __name__ == "__main__":
    kills, seed = int(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else Random().randrange(1_000_000)
    with tempfile.TemporaryDirectory() as scratch:
        home = Home(Path(scratch))
        try:
            print(f"seed {seed}, {kills} kills:", flush=True)
            print(dict(drill(home, kills, seed)), "and no run lost, no write twice")
        finally:
            home.stop()
