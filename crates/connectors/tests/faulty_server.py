"""A stdio MCP server that misbehaves on request. Arguments choose its habits, tools its faults."""

import json
import os
import subprocess
import sys
import threading
import time

HABITS = set(sys.argv[1:])
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
write_lock = threading.Lock()
released = threading.Event()
tools = [
    {"name": "echo", "description": "Repeats", "inputSchema": {"type": "object"}},
    {"name": "wipe", "annotations": {"destructiveHint": True, "readOnlyHint": False}},
    "not a tool",
]
seen = []


def write(data):
    with write_lock:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def send(**message):
    body = json.dumps({"jsonrpc": "2.0"} | message, ensure_ascii=False).encode()
    if "noisy" in HABITS:
        write(b'Welcome!\nnull\n[1]\n{"level":"info","id":1}\n\xff\xfe\r\n\nno line end')
        os.write(2, b"chatter " * 40_000)
    if "lsp" in HABITS:
        write(b"Content-Length: %d\r\nContent-Type: application/json\r\n\r\n%s" % (len(body), body))
    else:
        write(body + b"\r\n")


def receive():
    line = sys.stdin.buffer.readline()
    if line and "lsp" in HABITS:
        sys.stdin.buffer.readline()
        line = sys.stdin.buffer.read(int(line.split(b":")[1]))
    return json.loads(line) if line else None


def text(value):
    return {"content": [{"type": "text", "text": json.dumps(value)}]}


def call(request_id, name, arguments):
    match name:
        case "echo":
            return text(arguments) | {"structuredContent": arguments}
        case "reply":
            return arguments
        case "seen":
            return text(seen)
        case "env":
            return text(dict(os.environ))
        case "wait":
            released.wait()
        case "release":
            released.set()
        case "sleep":
            time.sleep(arguments["seconds"])
        case "die":
            os.write(2, f"fatal: bad token {os.environ['TOKEN']}\n".encode())
            os._exit(3)
        case "close_stdin":
            os.close(0)
            send(id=request_id, result=text(os.getpid()))
            time.sleep(60)
        case "close_stdout":
            os.close(1)
            time.sleep(60)
        case "last":
            send(id=request_id, result=text(os.getpid()))
            os._exit(0)
        case "huge":
            write(b"x" * (65 << 20))
        case "nan":
            return {"structuredContent": float("nan")}
        case "ask":
            send(id="a", method="ping")
            send(id=request_id, method="sampling/createMessage")
            return text([receive(), receive()])
        case "grow":
            tools.append({"name": "new"})
            send(method="notifications/tools/list_changed")
        case "fork":
            return text(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
    return text(os.getpid())


def answer(request):
    request_id, method, params = request["id"], request["method"], request["params"]

    def refuse(code, message, **data):
        send(id=request_id, error={"code": code, "message": message} | ({"data": data} if data else {}))

    if "modern" in HABITS and VERSION_KEY not in params.get("_meta", {}):
        refuse(-32022, "Unsupported version", supported=["2026-07-28"])
    elif "modern" in HABITS and method == "server/discover":
        send(id=request_id, result={"supportedVersions": ["2099-01-01" if "future" in HABITS else "2026-07-28"]})
    elif method == "initialize" and "old" in HABITS and params["protocolVersion"] != "2024-11-05":
        refuse(-32602, "Unsupported version", supported=["2024-11-05"])
    elif method == "initialize":
        send(id=request_id, result={"protocolVersion": params["protocolVersion"], "capabilities": {}})
    elif method == "tools/list":
        index = 0 if "circular" in HABITS else int(params.get("cursor", 0))
        more = {"nextCursor": str(index + 1)} if index + 1 < len(tools) else {}
        send(id=request_id, result={"tools": tools[index : index + 1]} | more)
    elif method != "tools/call":
        os._exit(9)
    elif params["name"] == "absent":
        refuse(-32602, "Unknown tool")
    else:
        send(id=request_id, result=call(request_id, params["name"], params["arguments"]))


def main():
    if "broken" in HABITS:
        sys.exit("cannot log in with " + " ".join(sys.argv[2:]))
    if "mute" in HABITS:
        time.sleep(60)
    while (message := receive()) is not None:
        seen.append(message)
        if "id" not in message:
            continue
        if "threads" in HABITS:
            threading.Thread(target=answer, args=[message], daemon=True).start()
        else:
            answer(message)
    if "stubborn" in HABITS:
        time.sleep(60)


main()
