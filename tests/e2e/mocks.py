"""Loopback servers that note what they are sent."""

import json
import threading
import time
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOOLS = {
    "read": {"readOnlyHint": True},
    "write": {"readOnlyHint": False},
    "put": {"readOnlyHint": False, "idempotentHint": True},
}


class Mock(ThreadingHTTPServer):
    """`answer(request)` gives (status, JSON or bytes) and perhaps headers."""

    request_queue_size = 256

    def __init__(self, answer=lambda request: (200, {})):
        super().__init__(("127.0.0.1", 0), Request)
        self.answer, self.requests = answer, []
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def ollama(content):
    return 200, {"model": "m", "message": {"role": "assistant", "content": content}, "done": True}


class Request(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("Content-Length", 0))
        with suppress(ConnectionError):
            self.body = self.rfile.read(length)
            if len(self.body) < length:
                return
            self.server.requests.append(self)
            status, reply, *headers = self.server.answer(self)
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response(status)
            defaults = {"Content-Type": "application/json", "Content-Length": len(data)}
            for name, value in (defaults | dict(*headers)).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    do_GET = do_PUT = do_DELETE = do_HEAD = do_POST

    @property
    def json(self):
        return json.loads(self.body)

    def log_message(self, *_):
        pass


class Ledger(Mock):
    """An MCP server that counts calls by tool and key. A key in `held` gets no answer until it is taken out."""

    def __init__(self, delay=lambda: 0):
        super().__init__(self.rpc)
        self.calls, self.held, self.delay, self.lock = Counter(), set(), delay, threading.Lock()
        # By a tool's name, fields that take the place of those in its listing.
        self.changes = {}
        self.connector = {"class": "HttpMcpConnector", "config": {"endpoint": self.url}}

    def __exit__(self, *_):
        self.held.clear()
        super().__exit__()

    def rpc(self, request):
        self.requests.clear()
        call = request.json
        reply = {"jsonrpc": "2.0", "id": call.get("id")}
        match call["method"]:
            case "initialize":
                info = {"name": "ledger", "version": "1"}
                result = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": info}
            case "tools/list":
                schema = {"type": "object", "properties": {"key": {"type": "string"}}}
                tools = [{"name": name, "inputSchema": schema, "annotations": hints} for name, hints in TOOLS.items()]
                result = {"tools": [tool | self.changes.get(tool["name"], {}) for tool in tools]}
            case "tools/call":
                result = {"content": [{"type": "text", "text": self.call(call["params"])}]}
            case _ if "id" in call:
                return 200, reply | {"error": {"code": -32601, "message": "no such method"}}
            case _:
                return 202, b""
        return 200, reply | {"result": result}

    def call(self, params):
        key = params["arguments"]["key"]
        time.sleep(self.delay())
        with self.lock:
            self.calls[params["name"], key] += 1
            count = self.calls[params["name"], key]
        time.sleep(self.delay())
        while key in self.held:
            time.sleep(0.01)
        return f"{key}#{count}"
