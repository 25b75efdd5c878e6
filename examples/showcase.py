#!/usr/bin/env python3
"""An agent solves a request once, and the next one needs no model. It runs offline, in a scratch home."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.insert(0, str(HERE.parent / "tests" / "e2e"))

from cloudflare import Cloudflare  # noqa: E402
from mocks import Mock  # noqa: E402

SKILLFILE = os.environ.get("SKILLFILE_BIN") or shutil.which("skillfile") or sys.exit("skillfile is not on PATH")


def scripted_turn(request: Any) -> tuple[int, dict[str, Any]]:
    """What a model would do, in Ollama's form: find the record, update it, and say so."""
    results = [json.loads(it["content"]) for it in request.json["messages"] if it["role"] == "tool"]
    message: dict[str, Any] = {"role": "assistant", "content": ""}
    if len(results) == 2:
        message["content"] = "mail.example.com now points at 203.0.113.7."
    else:
        find = {"name": "find_dns_record", "arguments": {"type": "A", "name": "mail.example.com"}}
        change = {"record_id": results and results[0]["record_id"], "value": "203.0.113.7"}
        message["tool_calls"] = [{"function": {"name": "update_dns_record", "arguments": change} if results else find}]
    return 200, {"message": message, "done": True, "done_reason": "stop", "prompt_eval_count": 900, "eval_count": 40}


def main() -> None:
    print("The model is scripted, and so are its token counts. Cloudflare is a stand-in. Nothing leaves this machine.")
    with tempfile.TemporaryDirectory() as home, Cloudflare() as zone, Mock(scripted_turn) as model:
        zone.add("A", "mail", "192.0.2.1")
        zone.add("A", "shop", "192.0.2.2")
        substrate = {"local_model": {"type": "ollama", "config": {"defaultModelTag": "scripted", "baseUrl": model.url}}}
        Path(home, "connectors.json").write_text(json.dumps({"substrate": substrate, "dns": zone.connector}))
        shutil.copytree(HERE / "agents", Path(home, "skills"), ignore=shutil.ignore_patterns("monitoring-*"))
        env = {"PATH": os.environ["PATH"], "HOME": home, "SKILLSCRIPT_HOME": home}

        def skillfile(*args: str, status: int = 0, last_lines: int = 0) -> str:
            print(f"\n$ skillfile {shlex.join(args)}")
            pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run([SKILLFILE, *args], env=env, encoding="utf-8", **pipes)
            print(*done.stdout.splitlines()[-last_lines:], sep="\n")
            return done.stdout if done.returncode == status else sys.exit(f"it exited with {done.returncode}")

        asked = skillfile("agent", "dns-agent", "Point the A record of mail.example.com at 203.0.113.7", status=75)
        run = re.findall(r"skillfile confirm ([0-9a-f-]+)", asked)[0]
        skillfile("confirm", run, last_lines=1)
        skillfile("crystallize", run, "--name", "point-record")
        skillfile("approve", "point-record")
        before = len(model.requests)
        skillfile("handle", "Point the A record of shop.example.com at 203.0.113.99")
        skillfile("health", "--human", "--skill", "point-record")
        print(f"\nModel calls: {before} for the first request, {len(model.requests) - before} for the second.")
        print("The zone:", ", ".join(f"{record['name']} = {record['content']}" for record in zone.records))


if __name__ == "__main__":
    main()
