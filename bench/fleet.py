#!/usr/bin/env python3
"""Measures durable three-step runs on PostgreSQL and on SQLite beside DBOS, and how workers scale. Linux only.

It starts a PostgreSQL of its own, and needs wrk and the Python in target/test-tools/venv.
"""

import argparse
import asyncio
import os
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter as now

import psycopg
from compare import HOST, Server, Side, expect, kill

sys.path.append(str(Path(__file__).parents[1] / "tests/e2e"))
from cluster import Cluster

THREE_STEPS = "\n" + "".join(f'    $ data_write content="${{TAG}} {number}"\n' for number in range(3))
# For the runs that wait on I/O: how long each waits, and how many one worker has going.
WAIT_S, SLOTS = 0.25, 16

Count = Callable[[str], int]


@dataclass
class Figures:
    """CPU is in ms: of the engine, of PostgreSQL, and of the client that sends our events."""

    runs: int
    seconds: float
    engine_ms: float
    database_ms: float
    client_ms: float = 0

    @property
    def per_s(self) -> float:
        return self.runs / self.seconds

    def show(self, label: str) -> None:
        parts = [self.engine_ms, self.database_ms, self.client_ms]
        cells = "".join(f"{ms / self.runs:12.3f}" for ms in [sum(parts), *parts])
        print(f"{label:<50}{self.per_s:8.0f}{cells}", flush=True)


def cpu_ms(pid: int) -> float:
    """Of a process and its children, whether they have ended or not."""
    ticks = 0
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            fields = stat.read_text().rsplit(") ", 1)[1].split()
            if pid in (int(stat.parent.name), int(fields[1])):
                ticks += sum(map(int, fields[11:15]))
    return ticks * 1e3 / os.sysconf("SC_CLK_TCK")


def database_ms(cluster: Cluster | None) -> float:
    return cpu_ms(cluster.process.pid) if cluster else 0


def new_side(binary: str, cluster: Cluster | None, stack: ExitStack) -> tuple[Side, Count]:
    """A scratch home, and a way to count the rows of its journal once a server has made it."""
    side = Side([binary], stack)
    side.deadline = now() + 60
    side.env |= {"SKILLSCRIPT_MAX_QUEUED_RUNS": "1000000", "SKILLSCRIPT_KEEP_RUNS": "1000000"}
    if cluster:
        url = side.env["SKILLSCRIPT_DATABASE_URL"] = cluster.new_database()
        stack.callback(cluster.drop_database, url)
        journal = psycopg.connect(url, autocommit=True, options="-c search_path=skillfile")
    else:
        journal = sqlite3.connect(side.home / "skillfile.db", timeout=30)
    stack.enter_context(closing(journal))
    return side, lambda rows: journal.execute(f"SELECT count(*) FROM {rows}").fetchall()[0][0]


def drain(side: Side, count: Count) -> float:
    """Waits until no run is open, and gives the time."""
    while count("(SELECT 1 FROM open_runs LIMIT 1) AS one"):
        time.sleep(min(0.01, side.left()))
    return now()


def events(names: list[str]) -> list[tuple[str, object]]:
    return [("", {"event_name": name, "params": {"TAG": "r@ID@x@ID@"}}) for name in names]


def ours(binary: str, cluster: Cluster | None, seconds: float) -> Figures:
    with ExitStack() as stack:
        side, count = new_side(binary, cluster, stack)
        side.install("job", THREE_STEPS, "Vars: TAG", "Triggers: event: job", "Autonomous: true")
        server = Server(side)
        warm = int(server.load("/event", events(["job"]), 50, seconds)[0])
        drain(side, count)
        before = server.cpu_ms(), database_ms(cluster)
        # Events are accepted faster than they are run, so a shorter burst fills the time.
        runs, start, _, _, _, client_s = server.load("/event", events(["job"]), 500_000, seconds / 2)
        took = drain(side, count) - start
        used = server.cpu_ms() - before[0], database_ms(cluster) - before[1]
        expect(count("runs WHERE ending = 0"), warm + runs, "finished runs")
        expect(count("effects WHERE result IS NOT NULL AND failure IS NULL"), 3 * (warm + runs), "recorded steps")
        return Figures(int(runs), took, *used, client_s * 1e3)


def dbos(python: str, cluster: Cluster | None, seconds: float, mode: str, processes: int, threads: int) -> Figures:
    with ExitStack() as stack:
        side = Side([python], stack)
        url = cluster.new_database() if cluster else f"sqlite:///{side.scratch}/dbos.db"
        if cluster:
            stack.callback(cluster.drop_database, url)
        script = Path(__file__).with_name("fleet_dbos.py")
        argv = [python, script, url.replace("postgres://", "postgresql://"), mode, str(threads), str(seconds)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        peers = []
        # The first makes the tables.
        for size in (1, processes - 1):
            batch = [subprocess.Popen(argv, env=side.env, start_new_session=True, **pipes) for _ in range(size)]
            for peer in batch:
                stack.callback(kill, peer)
            expect([peer.stdout.readline() for peer in batch], [b"ready\n"] * size, "DBOS's start")
            peers += batch
        before = sum(cpu_ms(peer.pid) for peer in peers), database_ms(cluster)
        start = now()
        for peer in peers:
            peer.stdin.write(b"go\n")
        runs = sum(int(peer.stdout.readline()) for peer in peers)
        took = now() - start
        return Figures(
            runs, took, sum(cpu_ms(peer.pid) for peer in peers) - before[0], database_ms(cluster) - before[1]
        )


def slow_server(is_open: threading.Event) -> str:
    """Answers each request WAIT_S after it came, or after `is_open` was set."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(asyncio.IncompleteReadError, ConnectionError):
            while await reader.readuntil(b"\r\n\r\n"):
                while not is_open.is_set():
                    await asyncio.sleep(0.01)
                await asyncio.sleep(WAIT_S)
                writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")

    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, HOST, 0, backlog=2048))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"{HOST}:{server.sockets[0].getsockname()[1]}"


def scaling(binary: str, cluster: Cluster, seconds: float, workers: int) -> Figures:
    """Workers alone, on a backlog that a server has left."""
    with ExitStack() as stack:
        side, count = new_side(binary, cluster, stack)
        is_open = threading.Event()
        host = slow_server(is_open)
        # One skill may take only half of a worker's slots.
        names = [f"wait-{number}" for number in range(4)]
        for name in names:
            side.install(name, f'\n    http(url="http://{host}/")\n', "Vars: TAG", f"Triggers: event: {name}")
        side.env |= {"SKILLSCRIPT_HTTP_ALLOWLIST": host, "SKILLSCRIPT_MAX_CONCURRENT_RUNS": "1"}
        server = Server(side)
        is_open.set()
        accepted = server.load("/event", events(names), int(workers * SLOTS * seconds / WAIT_S), 30)[0]
        server.proc.terminate()
        expect(server.proc.wait(side.left()), 0, "the server's exit status")
        is_open.clear()

        side.env["SKILLSCRIPT_MAX_CONCURRENT_RUNS"] = str(SLOTS)
        pids = [side.spawn([binary, "worker"], f"worker{number}").pid for number in range(workers)]
        for number in range(workers):
            while not any(
                line.startswith("skillfile")
                for log in side.scratch.glob(f"worker{number}.*")
                for line in log.read_text().splitlines()
            ):
                time.sleep(min(0.01, side.left()))
        runs, before = count("open_runs"), (sum(map(cpu_ms, pids)), database_ms(cluster))
        start = now()
        is_open.set()
        took = drain(side, count) - start
        used = sum(map(cpu_ms, pids)) - before[0], database_ms(cluster) - before[1]
        expect(count("runs WHERE ending = 0"), accepted, "finished runs")
        return Figures(runs, took, *used)


def compare(args: argparse.Namespace, store: str, cluster: Cluster | None) -> None:
    own = ours(args.bin, cluster, args.seconds)
    own.show(f"{store}: Skillfile")
    if not args.peer_python:
        return
    cores, tries = len(os.sched_getaffinity(0)), []
    for mode, processes, threads in [("direct", 1, 1), ("direct", 1, 8), ("direct", cores, 4), ("queue", 1, 4)]:
        tries.append(dbos(args.peer_python, cluster, args.seconds, mode, processes, threads))
        tries[-1].show(f"{store}: DBOS, {mode}, {processes} x {threads} threads")
    print(f"{store}: {own.per_s / max(it.per_s for it in tries):.1f}x the runs/s of DBOS at its fastest\n", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--peer-python", metavar="PYTHON", help="a Python that has the package `dbos`")
    parser.add_argument("--seconds", type=float, default=3, help="about how long each row is measured; default: 3")
    parser.add_argument("--only", choices=["sqlite", "postgresql", "scaling"])
    args = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # so that servers are stopped
    heads = "".join(f"{head:>12}" for head in ("CPU ms/run", "engine", "PostgreSQL", "client"))
    print(f"{'':<50}{'runs/s':>8}{heads}")
    if args.only in (None, "sqlite"):
        compare(args, "SQLite", None)
    with Cluster() as cluster:
        if args.only in (None, "postgresql"):
            compare(args, "PostgreSQL", cluster)
        if args.only in (None, "scaling"):
            rows = {workers: scaling(args.bin, cluster, 2 * args.seconds, workers) for workers in (1, 4)}
            for workers, row in rows.items():
                row.show(f"Waiting {WAIT_S} s on HTTP: {workers} x {SLOTS} slots")
            print(f"Four workers: {rows[4].per_s / rows[1].per_s:.2f}x the runs/s of one")


if __name__ == "__main__":
    main()
