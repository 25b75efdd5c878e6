"""The real binary on a scratch home, with default settings unless a test sets others."""

import http.client
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import cluster

BIN = os.environ["SKILLFILE_BIN"]
EXAMPLES = Path(__file__).parents[2] / "examples"
TOOL_SERVER = {
    "class": "RemoteMcpConnector",
    "config": {"command": sys.executable, "args": [str(Path(__file__).with_name("tool_server.py"))]},
}


def skill(name, *ops, status="Approved", headers=()):
    lines = [f"# Skill: {name}", f"# Status: {status}", *(f"# {header}" for header in headers), "", "main:"]
    return "\n".join([*lines, *(f"    {op}" for op in ops), "default: main", ""])


def wait_for(condition):
    give_up = time.monotonic() + 30
    while not (value := condition()):
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def classes(result):
    return [error["class"] for error in result["errors"]]


class Home:
    def __init__(self, root):
        self.root, self.path, self.files = root, root / "home", root / "files"
        self.files.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(root),
            "SKILLSCRIPT_HOME": str(self.path),
            "OLLAMA_BASE_URL": "http://127.0.0.1:1",
        }
        self.process = self.port = None
        self.processes = []

    def set(self, **settings):
        self.env |= {f"SKILLSCRIPT_{name}": str(value) for name, value in settings.items()}

    def wire(self, **entries):
        self.path.mkdir(exist_ok=True)
        (self.path / "connectors.json").write_text(json.dumps(entries))

    def file(self, name):
        return self.path / "skills" / f"{name}.skill.md"

    def install(self, name, *ops, **options):
        self.file(name).parent.mkdir(parents=True, exist_ok=True)
        self.file(name).write_text(skill(name, *ops, **options))

    def define(self, path, content, mode=0o644):
        """A file in the skills folder: text, bytes, or anything else as JSON."""
        file = self.path / "skills" / path
        file.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, (str, bytes)) else json.dumps(content, ensure_ascii=False)
        file.write_bytes(text.encode() if isinstance(text, str) else text)
        file.chmod(mode)
        return file

    def reply(self, name, /, *options, **inputs):
        return self.execute(name, *options, **inputs)["outputs"]["text"]

    def error(self, name, /, *options, **inputs):
        return self.execute(name, *options, status=1, **inputs)["errors"][0]["message"]

    def route(self, text, *options):
        return json.loads(self.cli("route", text, *options).stdout)

    def handle(self, text, *options, status=0):
        return json.loads(self.cli("handle", text, "--json", *options, status=status).stdout)

    def example(self, name):
        self.file(name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(EXAMPLES / f"{name}.skill.md", self.file(name))

    def execute(self, name, /, *options, status=0, **inputs):
        given = [f"--input={key}={it if isinstance(it, str) else json.dumps(it)}" for key, it in inputs.items()]
        return json.loads(self.cli("execute", name, "--json", *options, *given, status=status).stdout)

    def replays(self, run, status=0):
        return json.loads(self.cli("replay", run, status=status).stdout)["matches"]

    def cli(self, *args, status=0, stdin=""):
        done = subprocess.run(
            [BIN, *map(str, args)],
            env=self.env,
            cwd=self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60,
        )
        assert status in (None, done.returncode), done.stdout + done.stderr
        return done

    def fires(self, name):
        return json.loads(self.cli("fires", name, "--limit", 1000).stdout)

    def configure(self, **keys):
        self.path.mkdir(exist_ok=True)
        (self.path / "skillscript.config.json").write_text(json.dumps(keys))

    def show(self, run):
        return json.loads(self.cli("show", run, "--json").stdout)

    def reaches(self, run, status):
        """The run's record, once it has that status."""
        return wait_for(lambda: (record := self.show(run))["status"] == status and record)

    def health(self):
        return json.loads(self.cli("health").stdout)

    def sql(self, statement, *values):
        if url := self.env.get("SKILLSCRIPT_DATABASE_URL"):
            return cluster.sql(url, statement, *values)
        with closing(sqlite3.connect(self.path / "skillfile.db", timeout=30)) as database, database:
            return database.execute(statement, values).fetchall()

    def send(self, name, headers=None, **params):
        return self.post({"event_name": name, "params": params}, headers, "/event")

    def event(self, name, **params):
        status, reply = self.send(name, **params)
        assert status == 200, reply
        return reply["run_id"]

    def spawn(self, *args, **options):
        self.processes.append(subprocess.Popen([BIN, *args], env=self.env, **{"stdin": subprocess.DEVNULL} | options))
        return self.processes[-1]

    def serve(self, **options):
        log = self.log = self.root / f"serve-{len(self.processes)}.log"
        with log.open("w") as out:
            self.process = self.spawn("serve", "--port", "0", **{"stdout": out, "stderr": out} | options)

        def announced():
            assert self.process.poll() is None, log.read_text()
            return re.search(r"http://127\.0\.0\.1:(\d+)/rpc", log.read_text())

        found = wait_for(announced)
        self.port = int(found[1])
        return found[0]

    def stop(self):
        for process in self.processes:
            process.kill()
            process.wait()

    def post(self, body, headers=None, path="/rpc"):
        data = body if isinstance(body, (str, bytes)) else json.dumps(body)
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as link:
            link.request("POST", path, data, {"Content-Type": "application/json"} | (headers or {}))
            reply = link.getresponse()
            return reply.status, json.loads(reply.read() or "null")

    def call(self, tool, /, headers=None, **arguments):
        """The tool's result as (is_error, its JSON)."""
        _, reply = self.post(request("tools/call", name=tool, arguments=arguments), headers)
        return reply["result"]["isError"], json.loads(reply["result"]["content"][0]["text"])

    def tool(self, tool, /, **arguments):
        failed, result = self.call(tool, **arguments)
        assert not failed, result
        return result

    def refused(self, tool, /, **arguments):
        failed, result = self.call(tool, **arguments)
        assert failed, result
        return result

    def run(self, name, **inputs):
        return self.call("execute_skill", name=name, inputs=inputs)[1]

    def listed(self, **wanted):
        return {entry["name"]: entry for entry in self.tool("skill_list", filter=wanted)["skills"]}


def request(method, /, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
