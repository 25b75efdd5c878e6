#!/usr/bin/env python3
"""Times every page of the dashboard on a large home, and exits with 1 if the median of one is over the target."""

import argparse
import http.client
import json
import os
import random
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

TARGET_MS = 50
ROUNDS = 21

SKILL = """# Skill: {name}
# Status: {status}
# Description: Use when asked for the report number {number} on the state of the warehouse.
# Tags: reports, team-{team}
# Vars: WHO=world, LIMIT:int=3
{trigger}
fetch:
    {op}
report: fetch
    emit(text="${{WHO}} ${{LIMIT}} ${{R}}")
default: report
"""
ECHO = 'shell(argv=["echo", "${WHO}"]) -> R'
# Real runs of these are the models of all the others. Each with its share of the runs.
MODELS = {
    "fine": (ECHO, 0.95),
    "failing": ('shell(argv=["false"]) -> R', 0.04),
    "refused": ('shell(argv=["id"]) -> R', 0.01),
    "waiting": ('confirm(message="Go on?") -> R', 0),
}


def write_skills(folder: Path, count: int) -> None:
    """One in ten has a schedule, and one in fifty is a draft."""
    skills = {f"skill-{number:05}": ECHO for number in range(count)} | {name: op for name, (op, _) in MODELS.items()}
    skills["hung"] = "$ mute.get -> R"
    folder.mkdir(parents=True, exist_ok=True)
    for number, (name, op) in enumerate(skills.items()):
        status = "Draft" if number < count and number % 50 == 1 else "Approved"
        trigger = f"# Triggers: cron: {number % 60} 3 29 2 *\n" if number < count and number % 10 == 0 else ""
        text = SKILL.format(name=name, status=status, number=number, team=number % 20, trigger=trigger, op=op)
        (folder / f"{name}.skill.md").write_text(text)


def multiply_runs(journal: Path, skills: int, count: int) -> str:
    """Copies the model runs over the last day, half of them to one skill. Gives the id of one."""
    dice, now = random.Random(1), int(time.time() * 1000)
    with closing(sqlite3.connect(journal)) as database, database:
        database.row_factory = sqlite3.Row
        models = []
        for name in MODELS:
            run = dict(database.execute("SELECT * FROM runs WHERE skill = ?", [name]).fetchone())
            models.append((run, dict(database.execute("SELECT * FROM effects WHERE run = ?", [run["id"]]).fetchone())))
        for number, (run, effect) in enumerate(dice.choices(models, [it[1] for it in MODELS.values()], k=count)):
            at, took = now - (count - number) * 82_000_000 // count, int(dice.lognormvariate(4, 1))
            run_id, name = str(uuid.uuid4()), f"skill-{dice.randrange(skills) if number % 2 else 0:05}"
            run = run | {"id": run_id, "skill": name, "started_ms": at, "began_ms": None, "ended_ms": at + took}
            effect = effect | {"run": run_id, "skill": name, "started_ms": at, "connector": "mute"}
            for table, row in [("runs", run), ("effects", effect)]:
                database.execute(f"INSERT INTO {table} VALUES ({','.join('?' * len(row))})", list(row.values()))
    return run_id


def measure(link: str, paths: list[str]) -> bool:
    address, code = re.fullmatch(r"http://(.+)/login#(\w+)", link).groups()
    with closing(http.client.HTTPConnection(address, timeout=120)) as connection:
        headers = {"Origin": f"http://{address}", "Content-Type": "application/json"}
        connection.request("POST", "/login", json.dumps({"code": code}), headers)
        reply = connection.getresponse()
        reply.read()
        cookie = {"Cookie": reply.headers["Set-Cookie"].split(";")[0]}

        def get(path: str) -> float:
            started = time.perf_counter()
            connection.request("GET", path, headers=cookie)
            reply = connection.getresponse()
            if not reply.read().endswith(b"</html>") or reply.status != 200:
                raise SystemExit(f"{path} gave {reply.status}")
            return (time.perf_counter() - started) * 1000

        print(f"The first page after the start, while the skills are read: {get('/skills'):.0f} ms\n")
        print("| Page | First, ms | Median, ms | Slowest, ms |\n|---|---|---|---|")
        medians = []
        for path in paths:
            times = [get(path) for _ in range(ROUNDS)]
            medians.append(statistics.median(times))
            print(f"| `{path}` | {times[0]:.1f} | {medians[-1]:.1f} | {max(times):.1f} |", flush=True)
    return max(medians) < TARGET_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--skills", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=100_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch) / "home"
        # The rest come later, since some commands read every skill.
        write_skills(home / "skills", 60)
        mute = {"class": "RemoteMcpConnector", "config": {"command": sys.executable, "args": ["-c", "open(0).read()"]}}
        (home / "connectors.json").write_text(json.dumps({"mute": mute}))
        env = {
            "PATH": os.environ["PATH"],
            "HOME": scratch,
            "OLLAMA_BASE_URL": "http://127.0.0.1:1",
            "SKILLSCRIPT_HOME": str(home),
            "SKILLSCRIPT_SHELL_ALLOWLIST": "echo,false",
            "SKILLSCRIPT_KEEP_RUNS": str(options.runs * 2),
            "SKILLSCRIPT_LOG": "off",
        }
        quiet = {"env": env, "stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "text": True}
        for name in [*MODELS, *["waiting"] * 20]:
            subprocess.run([options.bin, "execute", name], stderr=subprocess.DEVNULL, **quiet)
        for number in range(60):
            subprocess.run([options.bin, "revoke", f"skill-{number:05}"], stderr=subprocess.DEVNULL, **quiet)
        write_skills(home / "skills", options.skills)
        run = multiply_runs(home / "skillfile.db", options.skills, options.runs)
        paths = f"""
            / /skills /skills?page=150 /skills?q=warehouse+team-7 /skills?show=review /skills/skill-00000
            /review/skill-00001 /review/hung /runs /runs?page=100 /runs?status=failed /runs?status=cancelled
            /runs?status=waiting /runs?skill=skill-00000 /runs?skill=skill-00000&status=cancelled /runs/{run}
            /activity /activity?range=hour /activity?range=month /activity?skill=skill-00000
            /triggers /connectors /refused /audit
        """
        with subprocess.Popen([options.bin, "dashboard", "--port", "0"], **quiet) as server:
            try:
                link = next(line for line in server.stdout if "/login#" in line).split()[-1]
                is_met = measure(link, paths.split())
            finally:
                server.terminate()
    if not is_met:
        raise SystemExit(f"a page takes {TARGET_MS} ms or more")


if __name__ == "__main__":
    main()
