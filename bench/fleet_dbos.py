"""The DBOS side of fleet.py: URL MODE THREADS SECONDS.

Prints `ready`, waits for a line on stdin, runs workflows of three steps, and prints how many it completed.
"""

import os
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from time import perf_counter as now
from typing import Any

from dbos import DBOS
from sqlalchemy import Engine, event

POLL_S = 0.02


@event.listens_for(Engine, "connect")
def sync_fully(connection: Any, _: Any) -> None:
    if isinstance(connection, sqlite3.Connection):
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute("PRAGMA synchronous = FULL")


# A step does no work of its own: the record of its result is the durable write.
@DBOS.step()
def step(text: str) -> str:
    return text


@DBOS.workflow()
def three_steps(name: str) -> list[str]:
    return [step(f"{name} {number}") for number in range(3)]


def direct(until: float) -> list[list[str]]:
    results = []
    while now() < until:
        results.append(three_steps("run"))
    return results


def queued(until: float) -> list[list[str]]:
    handles = []
    # Working off the queue takes longer than filling it.
    until -= (until - now()) / 2
    while now() < until:
        handles.append(DBOS.enqueue_workflow("runs", three_steps, "run"))
    return [handle.get_result(polling_interval_sec=POLL_S) for handle in handles]


def main() -> None:
    url, mode, threads, seconds = sys.argv[1], sys.argv[2], int(sys.argv[3]), float(sys.argv[4])
    DBOS(config={"name": "bench", "system_database_url": url, "executor_id": str(os.getpid()), "log_level": "ERROR"})
    DBOS.launch()
    three_steps("warm")
    if mode == "queue":
        DBOS.register_queue("runs", worker_concurrency=16, polling_interval_sec=POLL_S)
        DBOS.enqueue_workflow("runs", three_steps, "warm").get_result(polling_interval_sec=POLL_S)
    print("ready", flush=True)
    sys.stdin.readline()
    with ThreadPoolExecutor(threads) as pool:
        batches = list(pool.map(queued if mode == "queue" else direct, [now() + seconds] * threads))
    print(sum(batch.count(["run 0", "run 1", "run 2"]) for batch in batches), flush=True)
    # The driver reads this process's CPU time before it lets it go.
    sys.stdin.readline()


if __name__ == "__main__":
    main()
