#!/usr/bin/env python3
"""Black-box conformance runner for any `skillfile` implementation. See README.md."""

import argparse
import concurrent.futures
import contextlib
import functools
import http.client
import http.server
import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Table = dict[str, Any]

SELF = Path(__file__).resolve()
PROTOCOL = "2025-06-18"
PATIENCE_S = 20  # the longest one request, command or server start may take
POLL_S = 5  # how long a step marked `poll` is retried
BATCH_SIZE = 64  # cases per server
WORKERS = 4  # servers running at once

# A case's `env` is laid over this; an empty value unsets the variable.
BASE_ENV = {
    "SKILLSCRIPT_SECURED_MODE": "false",
    "SKILLSCRIPT_FORCE_ALWAYS_DRAFT": "false",
    "SKILLSCRIPT_ENABLE_UNSAFE_SHELL": "true",
    "SKILLSCRIPT_SHELL_ALLOWLIST": "bash,cat,echo,false,printenv,printf,sleep,test,true",
    "SKILLSCRIPT_FS_ALLOWLIST": "@ROOT@/allowed",
    "SKILLSCRIPT_SECRET_DOOR": "plum-4471-otter",
    "SKILLSCRIPT_SECRET_SPACED": "two 'quoted' words",
    "SKILLSCRIPT_EVENT_INGRESS_ENABLED": "true",
    "SKILLSCRIPT_EVENT_INGRESS_AUTH_TOKEN": "conformance-event-token",
    "SKILLSCRIPT_APPROVAL_KEY_FILE": "@ROOT@/keys/approval.key",
    "SKILLSCRIPT_APPROVAL_PUBLIC_KEY_FILE": "@ROOT@/keys/approval.pub",
}


class Failure(Exception):
    """The implementation did not do what a case expects."""


MISBEHAVIOUR = (
    Failure, OSError, LookupError, TypeError, UnicodeError, http.client.HTTPException, subprocess.TimeoutExpired,
)  # fmt: skip


# ---------------------------------------------------------------- mocks

OPEN_SCHEMA = {"type": "object", "properties": {}, "additionalProperties": True}
TEXT_SCHEMA = {"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]}
MOCK_TOOLS = {"say": TEXT_SCHEMA, "measure": TEXT_SCHEMA} | dict.fromkeys(
    ["echo", "fail", "slow", "stock", "pages", "delete_row"], OPEN_SCHEMA
)


def mock_tool(name: str, args: Table) -> Table:
    def text(*parts: str) -> Table:
        return {"content": [{"type": "text", "text": part} for part in parts]}

    match name:
        case "echo" | "delete_row":
            return text(json.dumps({"args": args}))
        case "say":
            return text(str(args["text"]))
        case "measure":
            return text(f"{len(args['text'])} chars")
        case "slow":
            time.sleep(args.get("seconds", 8))
            return text("finally")
        case "pages":
            return text("first page", "second page")
        case "stock":
            rows = [{"sku": "bolt", "qty": 40}, {"sku": "nut", "qty": 0}, {"sku": "cog", "qty": 7}]
            value = {"depot": {"city": "Turku", "open": True}, "rows": rows}
            return text(json.dumps(value)) | {"structuredContent": value}
        case _:
            return text(f"mock failure {args.get('text', '')}") | {"isError": True}


def serve_mock_mcp() -> None:
    """A stdio MCP server: one JSON-RPC message per line, one thread per request."""
    lock = threading.Lock()

    def answer(request: Table) -> None:
        params, reply = request.get("params", {}), Table()
        match request["method"]:
            case "initialize":
                asked = params.get("protocolVersion")
                reply["result"] = {
                    "protocolVersion": asked if asked in ("2024-11-05", "2025-03-26") else PROTOCOL,
                    "capabilities": {"tools": {}},
                    "serverInfo": {"name": "mock", "version": "1"},
                }
            case "ping":
                reply["result"] = {}
            case "tools/list":
                reply["result"] = {"tools": [{"name": n, "inputSchema": s} for n, s in MOCK_TOOLS.items()]}
            case "tools/call" if params["name"] in MOCK_TOOLS:
                try:
                    reply["result"] = mock_tool(params["name"], params.get("arguments", {}))
                except (KeyError, TypeError):
                    reply["error"] = {"code": -32602, "message": "invalid arguments"}
            case "tools/call":
                reply["error"] = {"code": -32602, "message": "unknown tool"}
            case _:
                reply["error"] = {"code": -32601, "message": "unknown method"}
        with lock:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | reply), flush=True)

    for line in sys.stdin.buffer:
        if line.strip() and {"id", "method"} <= (message := json.loads(line)).keys():
            threading.Thread(target=answer, args=[message], daemon=True).start()


class MockOllama(http.server.BaseHTTPRequestHandler):
    """Answers `MODEL/LIMIT/PROMPT`; the prompt `crash` gets a 500 and `hush` an empty answer."""

    def do_GET(self) -> None:
        self.send(200, {"models": [{"name": "tiny:1b"}, {"name": "large:9b"}]})

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = body["messages"][-1]["content"] if "messages" in body else body.get("prompt")
        limit = (body.get("options") or {}).get("num_predict", "any")
        if self.path not in ("/api/generate", "/api/chat") or prompt == "crash":
            self.send(500, {"error": "mock failure"})
        else:
            answer = "" if prompt == "hush" else f"{body['model']}/{limit}/{prompt}"
            message = {"role": "assistant", "content": answer}
            self.send(200, {"model": body["model"], "response": answer, "message": message, "done": True})

    def send(self, status: int, value: Table) -> None:
        data = json.dumps(value).encode() + b"\n"
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def connectors() -> Table:
    config = {"command": sys.executable, "args": [str(SELF), "--mock-mcp"], "framing": "newline"}
    mock = {"class": "RemoteMcpConnector", "config": config}
    model = {"type": "ollama", "config": {"defaultModelTag": "tiny:1b"}}
    return {
        "substrate": {"skill_store": "filesystem", "data_store": "sqlite", "local_model": model},
        "mock": mock,
        "narrow": mock | {"allowed_tools": ["say"]},
    }


# ---------------------------------------------------------------- matching

ABSENT = object()
TYPES = {
    type(None): "null", bool: "boolean", int: "number", float: "number",
    str: "string", list: "array", dict: "object",
}  # fmt: skip


def show(value: Any) -> str:
    return "nothing" if value is ABSENT else json.dumps(value, ensure_ascii=False)


def loads(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def holds(operator: str, arg: Any, got: Any) -> bool:
    def contains(want: Any) -> bool:
        if isinstance(got, list):
            return any(not differences(want, item) for item in got)
        return isinstance(want, str) and want in (got if isinstance(got, str) else show(got))

    match operator:
        case "_has":
            return got is not ABSENT and all(map(contains, arg))
        case "_lacks":
            return got is not ABSENT and not any(map(contains, arg))
        case "_any":
            return any(not differences(want, got) for want in arg)
        case "_not":
            return got is not ABSENT and bool(differences(arg, got))
        case "_keys":
            return isinstance(got, dict) and sorted(got) == sorted(arg)
        case "_re":
            return isinstance(got, str) and re.search(arg, got) is not None
        case "_type":
            return TYPES.get(type(got), "absent") == str(arg)
    raise ValueError(f"unknown matcher {operator}")


def differences(want: Any, got: Any, path: str = "result") -> list[str]:
    """Tables match as subsets, arrays item by item, and keys starting with `_` are matchers."""
    wrong = [f"{path}: expected {show(want)}, got {show(got)[:600]}"]
    if isinstance(want, dict):
        fields = {key: value for key, value in want.items() if not key.startswith("_")}
        if not all(holds(key, arg, got) for key, arg in want.items() if key not in fields):
            return wrong
        if not isinstance(got, dict):
            return wrong if fields or not want else []
        return [d for k, v in fields.items() for d in differences(v, got.get(k, ABSENT), f"{path}.{k}")]
    if isinstance(want, list):
        if not isinstance(got, list) or len(got) != len(want):
            return wrong
        return [d for i, item in enumerate(want) for d in differences(item, got[i], f"{path}.{i}")]
    return [] if want == got and TYPES[type(want)] == TYPES[type(got)] else wrong


def expand(value: Any, names: dict[str, str]) -> Any:
    if isinstance(value, dict):
        return {expand(key, names): expand(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [expand(item, names) for item in value]
    if isinstance(value, str):
        return re.sub(r"@([A-Z]+)@", lambda m: names.get(m[1], m[0]), value)
    return value


# ---------------------------------------------------------------- the implementation under test


class Deployment:
    """One scratch SKILLSCRIPT_HOME and the server running on it."""

    def __init__(self, command: list[str], root: Path, env: Table, ollama_url: str) -> None:
        self.command, self.root, self.home = command, root, root / "home"
        settings = expand(BASE_ENV | env, {"ROOT": str(root)})
        self.env = {key: value for key, value in settings.items() if value} | {
            "PATH": os.environ.get("PATH", os.defpath),
            "HOME": str(root),
            "LANG": "C.UTF-8",
            "SKILLSCRIPT_HOME": str(self.home),
            "OLLAMA_BASE_URL": ollama_url,
        }
        self.port, self.last_id = 0, 0
        self.headers = {"Accept": "application/json, text/event-stream"}

    def names(self, case: Table) -> dict[str, str]:
        return {
            "DIR": str(self.root / "allowed" / case["name"]),
            "OUTSIDE": str(self.root / "allowed-not" / case["name"]),
            "HOME": str(self.home),
            "URL": self.env["OLLAMA_BASE_URL"],
        }

    def install(self, case: Table) -> None:
        names = self.names(case)
        for place in ("DIR", "OUTSIDE"):
            Path(names[place]).mkdir(parents=True)
        skills = case.get("skills", {}) | ({case["name"]: case["skill"]} if "skill" in case else {})
        for name, source in skills.items():
            if not source.startswith("# Skill:"):
                source = f"# Skill: {name}\n# Status: Approved\n{source}"
            write(self.home / "skills" / f"{name}.skill.md", expand(source, names))
        for path, content in expand(case.get("files", {}), names).items():
            write(Path(names["DIR"], path), content)
        for path, target in expand(case.get("links", {}), names).items():
            Path(names["DIR"], path).symlink_to(target)

    @contextlib.contextmanager
    def running(self, cases: list[Table]) -> Iterator[None]:
        init = self.cli(["init"], self.root)
        if init["exit"] != 0 or not (self.home / "skills").is_dir():
            raise Failure(f"`init` did not create the skills directory: {show(init)}")
        write(self.home / "connectors.json", json.dumps(connectors()))
        for case in cases:
            self.install(case)
        self.port = fresh_port()
        with (self.root / "server.log").open("wb") as out:
            self.server = subprocess.Popen(
                [*self.command, "serve", "--host", "127.0.0.1", "--port", str(self.port)],
                env=self.env, cwd=self.root, process_group=0,
                stdin=subprocess.DEVNULL, stdout=out, stderr=out,
            )  # fmt: skip
        try:
            give_up = time.monotonic() + PATIENCE_S
            while not self.listening():
                self.require_alive()
                if time.monotonic() > give_up:
                    raise Failure("`serve` did not open its port")
                time.sleep(0.02)
            self.handshake()
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.server.pid, signal.SIGKILL)  # the server and what it started
            self.server.wait()

    def require_alive(self) -> None:
        if (status := self.server.poll()) is not None:
            log = (self.root / "server.log").read_text(errors="replace")
            raise Failure(f"`serve` exited with status {status}: {log[-600:]}")

    def listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def handshake(self) -> None:
        client = {"name": "conformance", "version": "1"}
        hello = {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": client}
        self.hello = self.rpc("initialize", hello)
        self.headers["MCP-Protocol-Version"] = self.hello["result"]["protocolVersion"]
        self.http("/rpc", {"jsonrpc": "2.0", "method": "notifications/initialized"})

    def cli(self, args: list[str], cwd: Path) -> Table:
        done = subprocess.run(
            self.command + args, env=self.env, cwd=cwd, timeout=PATIENCE_S,
            stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace",
        )  # fmt: skip
        return {"exit": done.returncode, "stdout": done.stdout, "stderr": done.stderr, "json": loads(done.stdout)}

    def http(self, path: str, body: Any, headers: Table | None = None, method: str = "POST") -> Table:
        self.require_alive()
        data = None if method == "GET" else (body if isinstance(body, str) else json.dumps(body)).encode()
        sent = {"Content-Type": "application/json"} | (self.headers if headers is None else headers)
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE_S)) as link:
            link.request(method, path, data, sent)
            reply = link.getresponse()
            if session := reply.getheader("Mcp-Session-Id"):
                self.headers["Mcp-Session-Id"] = session
            streamed = reply.getheader("Content-Type", "").startswith("text/event-stream")
            return {"status": reply.status, "body": sse_reply(reply) if streamed else loads(reply.read().decode())}

    def rpc(self, method: str, params: Table) -> Table:
        self.last_id += 1
        reply = self.http("/rpc", {"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params})
        if not isinstance(reply["body"], dict) or reply["body"].get("id") != self.last_id:
            raise Failure(f"no JSON-RPC reply to {method}: {show(reply)[:600]}")
        return reply["body"]

    def tool(self, name: str, args: Table) -> tuple[bool, Any]:
        """Whether the call was refused (a JSON-RPC error or `isError`), and its payload."""
        reply = self.rpc("tools/call", {"name": name, "arguments": args})
        if "error" in reply:
            return True, reply
        return reply["result"].get("isError", False), loads(reply["result"]["content"][0]["text"])

    def observe(self, step: Table, cwd: Path) -> Any:
        if "tool" in step:
            refused, payload = self.tool(step["tool"], step.get("args", {}))
            if step.get("refused") and not refused:
                raise Failure(f"expected a refusal, got {show(payload)[:600]}")
            if refused and not step.get("refused") and "expect" not in step:
                raise Failure(f"expected success, got {show(payload)[:600]}")
            return payload
        if "rpc" in step:
            return self.hello if step["rpc"] == "initialize" else self.rpc(step["rpc"], step.get("params", {}))
        if "post" in step:
            return self.http("/rpc", step["post"], self.headers | step.get("headers", {}))
        if "event" in step:
            token = step.get("token", BASE_ENV["SKILLSCRIPT_EVENT_INGRESS_AUTH_TOKEN"])
            headers = {"Authorization": f"Bearer {token}"} if token else {}
            return self.http("/event", step["event"], headers, step.get("method", "POST"))
        if "cli" in step:
            return self.cli(step["cli"], cwd)
        if "write" in step:
            return write(cwd / step["write"], step["content"])
        path = cwd / step["read"]
        return path.read_bytes().decode() if path.exists() else ABSENT

    def run(self, case: Table) -> None:
        names = self.names(case)
        for number, raw in enumerate(steps(case), 1):
            step = expand(raw, names)
            give_up = time.monotonic() + (POLL_S if step.get("poll") else 0)
            while True:
                got = self.observe(step, Path(names["DIR"]))
                wrong = differences(step["expect"], got) if "expect" in step else []
                if not wrong:
                    break
                if time.monotonic() >= give_up:
                    raise Failure("\n".join(f"step {number}: {line}" for line in wrong))
                time.sleep(0.05)
            for name, path in step.get("save", {}).items():
                value = got
                for key in path.split("."):
                    value = value[int(key) if isinstance(value, list) else key]
                names[name] = str(value)


PORTS_USED: set[int] = set()


def fresh_port() -> int:
    """A free loopback port that no other batch of this run was given."""
    while True:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port: int = probe.getsockname()[1]
            if port not in PORTS_USED:
                PORTS_USED.add(port)
                return port


def write(path: Path, content: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode())


def sse_reply(stream: http.client.HTTPResponse) -> Any:
    """The first JSON-RPC response on an event stream, skipping notifications and priming events."""
    data: list[str] = []
    for raw in stream:
        if line := raw.decode().rstrip("\r\n"):
            data += [line[5:]] if line.startswith("data:") else []
            continue
        message, data = loads("\n".join(data)), []
        if isinstance(message, dict) and "method" not in message:
            return message
    return None


# ---------------------------------------------------------------- cases


def steps(case: Table) -> list[Table]:
    """Spell out the two short forms: `expect` (run the skill) and `rule` (lint two sources)."""
    short: list[Table] = []
    if "expect" in case:
        args = {"name": case["name"]} | ({"inputs": case["inputs"]} if "inputs" in case else {})
        short.append({"tool": "execute_skill", "args": args, "expect": case["expect"]})
    if "rule" in case:
        fires = {"diagnostics": {"_has": [{"rule": case["rule"], "severity": case["severity"]}]}}
        quiet = {"diagnostics": {"_lacks": [{"rule": case["rule"]}, {"severity": "error"}]}}
        for key, expect in (("fires", fires), ("quiet", quiet)):
            short.append({"tool": "lint_skill", "args": {"source": case[key]}, "expect": expect})
    return [*short, *case.get("steps", [])]


def load(directory: Path) -> list[Table]:
    files = [tomllib.loads(path.read_text(encoding="utf-8")) for path in sorted(directory.glob("*.toml"))]
    cases = [case | {"name": name} for file in files for name, case in file.items()]
    names = [case["name"] for case in cases]
    if bad := [case["name"] for case in cases if not steps(case) or names.count(case["name"]) > 1]:
        sys.exit(f"cases with no steps or a repeated name: {bad}")
    return cases


def pending(path: Path, cases: list[Table]) -> set[str]:
    """The case names in a file: one a line, with `#` comments."""
    names = {line.partition("#")[0].strip() for line in path.read_text(encoding="utf-8-sig").splitlines()} - {""}
    if unknown := names - {case["name"] for case in cases}:
        sys.exit(f"{path}: no such case: {', '.join(sorted(unknown))}")
    return names


def batches(cases: list[Table]) -> Iterator[list[Table]]:
    """Cases with the same `env` share a server, up to BATCH_SIZE of them."""
    groups: dict[str, list[Table]] = {}
    for case in cases:
        groups.setdefault(json.dumps(case.get("env", {}), sort_keys=True), []).append(case)
    for group in groups.values():
        yield from (group[i : i + BATCH_SIZE] for i in range(0, len(group), BATCH_SIZE))


def run_batch(command: list[str], ollama_url: str, cases: list[Table]) -> dict[str, str | None]:
    """For each case, why it failed, or None if it passed."""
    problems: dict[str, str | None] = {}
    with contextlib.ExitStack() as stack:
        root = stack.enter_context(tempfile.TemporaryDirectory(prefix="conformance-", ignore_cleanup_errors=True))
        deployment = Deployment(command, Path(root).resolve(), cases[0].get("env", {}), ollama_url)
        try:
            stack.enter_context(deployment.running(cases))
        except MISBEHAVIOUR as error:
            return {case["name"]: f"setup: {type(error).__name__}: {error}" for case in cases}
        for case in cases:
            try:
                deployment.run(case)
                problems[case["name"]] = None
            except MISBEHAVIOUR as error:
                problems[case["name"]] = str(error) if isinstance(error, Failure) else repr(error)
    return problems


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bin", required=True, metavar="COMMAND", help="the implementation; shell-split")
    parser.add_argument("--cases", type=Path, default=SELF.parent / "cases", metavar="DIR")
    parser.add_argument("--reference", action="store_true", help="skip cases marked reference_differs")
    parser.add_argument("--pending", type=Path, metavar="FILE", help="skip the cases named in this file")
    parser.add_argument("-k", default="", metavar="SUBSTRING", help="only cases whose name contains this")
    parser.add_argument("-v", action="store_true", help="also list passing cases")
    options = parser.parse_args()

    # Commands run in scratch directories, so relative paths are pinned first.
    command = [os.path.abspath(w) if os.path.isfile(w) else w for w in shlex.split(options.bin)]
    known = load(options.cases)
    waiting = pending(options.pending, known) if options.pending else set()
    chosen = [case for case in known if options.k in case["name"]]
    cases = [case for case in chosen if case["name"] not in waiting]
    cases = [case for case in cases if not (options.reference and "reference_differs" in case)]
    ollama = http.server.ThreadingHTTPServer(("127.0.0.1", 0), MockOllama)
    threading.Thread(target=ollama.serve_forever, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))  # unwind, so that the servers are stopped

    passed = failed = 0
    run = functools.partial(run_batch, command, f"http://127.0.0.1:{ollama.server_port}")
    with concurrent.futures.ThreadPoolExecutor(WORKERS) as pool:
        for problems in pool.map(run, batches(cases)):
            for name, problem in problems.items():
                if problem is not None:
                    failed += 1
                    print(f"FAIL {name}", *problem.splitlines(), sep="\n     ", flush=True)
                    continue
                passed += 1
                if options.v:
                    print(f"ok   {name}", flush=True)
    print(f"{passed} passed, {failed} failed, {len(chosen) - len(cases)} skipped")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    if sys.argv[1:] == ["--mock-mcp"]:
        serve_mock_mcp()
    else:
        sys.exit(main())
