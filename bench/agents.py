#!/usr/bin/env python3
"""Times a cold `route` over 1,000 definitions, and an agent's calls through the gate and the journal."""

import argparse
import json
import os
import random
import socket
import statistics
import string
import subprocess
import tempfile
import threading
import time
from pathlib import Path

CALLS = 200
FILLERS = ["the", "my", "what", "is", "can", "you", "for", "a", "to", "how", "do", "me"]


def timed(command: list[str], home: Path, rounds: int) -> tuple[float, str]:
    """The median in milliseconds, and the last output."""
    env, times = {"PATH": os.environ["PATH"], "HOME": str(home), "SKILLSCRIPT_HOME": str(home)}, []
    for _ in range(rounds):
        start = time.perf_counter()
        output = subprocess.check_output(command, env=env, text=True, stderr=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1000, output


def cold_route(binary: str, home: Path, rng: random.Random) -> None:
    words = ["".join(rng.choices(string.ascii_lowercase, k=7)) for _ in range(6000)]
    (home / "skills").mkdir()
    for number in range(1000):
        keyword, *own = words[number * 6 : number * 6 + 6]
        examples = [" ".join(f"{rng.choice(FILLERS)} {rng.choice(own)}" for _ in range(3)) for _ in range(10)]
        keys = f"name: topic_{number}\ntriggers: [{keyword}]\nexamples:\n" + "".join(f"  - {it}\n" for it in examples)
        (home / "skills" / f"{number}.md").write_text(f"---\n{keys}default: Yes.\n---\n")
    time.sleep(0.1)
    for label, request in [("keyword", f"look up {keyword}"), ("similarity", " and ".join(own[:3]))]:
        took, output = timed([binary, "route", request], home, 21)
        assert json.loads(output)["skill"] == "topic_999", output
        print(f"cold route over 1,000 skills with ten examples each, by {label}: {took:.1f} ms")


def play(listener: socket.socket, spent: list[float]) -> None:
    """An Ollama that asks for one call a turn. It adds up its own time, which is not the loop's."""
    while True:
        with listener.accept()[0] as link, link.makefile("rb") as stream:
            while stream.readline():
                start = time.perf_counter()
                headers = dict(line.lower().split(b":", 1) for line in iter(stream.readline, b"\r\n"))
                made = stream.read(int(headers[b"content-length"])).count(b'"role":"tool"')
                call = {"function": {"name": "double", "arguments": {"N": made}}}
                message = {"role": "assistant", "content": "Done."} | ({"tool_calls": [call]} if made < CALLS else {})
                body = json.dumps({"message": message, "done": True}).encode()
                spent.append(time.perf_counter() - start)
                link.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body))


def agent(binary: str, home: Path) -> None:
    listener, spent, rounds = socket.create_server(("127.0.0.1", 0)), [], 11
    threading.Thread(target=play, args=(listener, spent), daemon=True).start()
    config = {"defaultModelTag": "m", "baseUrl": f"http://127.0.0.1:{listener.getsockname()[1]}"}
    (home / "connectors.json").write_text(
        json.dumps({"substrate": {"local_model": {"type": "ollama", "config": config}}})
    )
    (home / "skills").mkdir()
    (home / "skills/double.skill.md").write_text("# Status: Approved\n# Vars: N:int\n\n${N}${N}\n")
    (home / "skills/a.yaml").write_text(f"name: a\ntype: subagent\ntools: [double]\nmax_calls: {CALLS}\n")
    took, output = timed([binary, "agent", "a", "Go", "--json"], home, rounds)
    assert [call["status"] for call in json.loads(output)["calls"]] == ["ok"] * CALLS, output
    own = sum(spent) * 1000 / rounds
    print(f"an agent's call with its turn, over loopback and journaled: {(took - own) / CALLS:.3f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        cold_route(args.bin, Path(first), random.Random(args.seed))
        agent(args.bin, Path(second))


if __name__ == "__main__":
    main()
