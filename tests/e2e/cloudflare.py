"""A loopback stand-in for one zone of Cloudflare's DNS API, with a resolver for its A records."""

import ipaddress
import re
import socketserver
import struct
import threading
import uuid
from urllib.parse import parse_qsl, urlsplit

from mocks import Mock, Request

TIME = "2026-01-01T00:00:00.123456Z"
DEFAULTS = {"ttl": 1, "proxied": False, "comment": None, "tags": [], "settings": {}}
EDGE = "198.51.100.200"


def failure(status, code, message, *headers):
    errors = [{"code": code, "message": message}]
    return status, {"success": False, "errors": errors, "messages": [], "result": None}, *headers


def success(result, **more):
    return 200, {"success": True, "errors": [], "messages": [], "result": result} | more


class Cloudflare(Mock):
    """`records` is the zone, as the API gives it. Like the service, it lets a token write any type and delete.

    `intercept(request)` may give an answer to send instead. `connector` is complete, and so is `endpoints` together
    with `variables`.
    """

    token, zone_id = "stand-in-token-0123456789", "023e105f4ecef8ad9ca31a8372d0c353"

    def __init__(self, domain="example.com", page_size=100):
        super().__init__(lambda request: self.intercept(request) or self.route(request))
        self.RequestHandlerClass = type("Patchable", (Request,), {"do_PATCH": Request.do_POST})
        self.domain, self.page_size, self.records = domain, page_size, []
        self.intercept = lambda request: None
        self.url += "/client/v4"
        self.resolver = socketserver.UDPServer(("127.0.0.1", 0), self.resolve)
        threading.Thread(target=self.resolver.serve_forever, args=(0.02,), daemon=True).start()
        self.endpoints = {"baseUrl": self.url, "resolvers": [f"127.0.0.1:{self.resolver.server_address[1]}"]}
        self.variables = {
            "CLOUDFLARE_API_TOKEN": self.token,
            "CLOUDFLARE_ZONE_ID": self.zone_id,
            "CLOUDFLARE_DOMAIN": domain,
        }
        zone = {"apiToken": self.token, "zoneId": self.zone_id, "domain": domain}
        self.connector = {"class": "CloudflareDns", "config": self.endpoints | zone}

    def __exit__(self, *_):
        self.resolver.shutdown()
        self.resolver.server_close()
        super().__exit__()

    @property
    def writes(self):
        return [request for request in self.requests if request.command != "GET"]

    def add(self, type, name, content, **fields):
        """A name outside the zone gets the zone appended."""
        fixed = {"id": uuid.uuid4().hex, "created_on": TIME, "modified_on": TIME, "meta": {}}
        fixed["proxiable"] = type in ("A", "AAAA", "CNAME")
        self.records.append(fixed | DEFAULTS | {"type": type, "name": self.whole(name), "content": content} | fields)
        return self.records[-1]

    def whole(self, name):
        name = self.domain if name == "@" else name.lower()
        return name if f".{name}".endswith(f".{self.domain}") else f"{name}.{self.domain}"

    def route(self, request):
        url = urlsplit(request.path)
        if request.headers["Authorization"] != f"Bearer {self.token}":
            return failure(400, 9106, "Authentication failed")
        found = re.fullmatch(f"/client/v4/zones/{self.zone_id}/dns_records(?:/([^/]+))?", url.path)
        if not found:
            return failure(404, 7003, "Could not route, perhaps your object identifier is invalid?")
        if not found[1]:
            return self.page(dict(parse_qsl(url.query))) if request.command == "GET" else self.write(request.json)
        record = next((it for it in self.records if it["id"] == found[1]), None)
        if not record:
            return failure(404, 81044, "Record does not exist.")
        if request.command == "DELETE":
            self.records.remove(record)
            return success({"id": record["id"]})
        if request.command == "GET":
            return success(record)
        return self.write((record if request.command == "PATCH" else DEFAULTS) | request.json, record)

    def page(self, query):
        wanted = {"type": query.get("type"), "name": query.get("name.exact", "").lower()}
        found = [it for it in self.records if all(it[key] == value for key, value in wanted.items() if value)]
        page, size = int(query.get("page", 1)), min(int(query.get("per_page", 100)), self.page_size)
        shown = found[(page - 1) * size : page * size]
        totals = {"total_count": len(found), "total_pages": -(-len(found) // size)}
        return success(shown, result_info={"page": page, "per_page": size, "count": len(shown)} | totals)

    def write(self, fields, record=None):
        fields = fields | {"name": self.whole(fields["name"])}
        if cause := invalid(fields):
            answer = failure(400, 1004, "DNS Validation Error")
            answer[1]["errors"][0]["error_chain"] = [{"code": cause[0], "message": cause[1]}]
            return answer
        for other in (it for it in self.records if it is not record and it["name"] == fields["name"]):
            types = {other["type"], fields["type"]}
            if len(types) == 1 and other["content"] == fields["content"]:
                return failure(400, 81058, "An identical record already exists.")
            if "CNAME" in types and types <= {"A", "AAAA", "CNAME"}:
                return failure(400, 81053, "An A, AAAA, or CNAME record with that host already exists.")
        if record:
            record.update(fields)
        return success(record or self.add(**fields))

    def resolve(self, request, client, _):
        query, socket = request
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1 : at + 1 + query[at]].decode())
            at += 1 + query[at]
        named = [it for it in self.records if it["name"] == ".".join(labels).lower()]
        addresses = (
            [EDGE] if any(it["proxied"] for it in named) else [it["content"] for it in named if it["type"] == "A"]
        )
        addresses = addresses if query[at + 1 : at + 3] == b"\0\1" else []
        head = query[:2] + struct.pack("!5H", 0x8180 if named else 0x8183, 1, len(addresses), 0, 0)
        answers = [struct.pack("!3HIH", 0xC00C, 1, 1, 300, 4) + ipaddress.IPv4Address(it).packed for it in addresses]
        socket.sendto(head + query[12 : at + 5] + b"".join(answers), client)


def invalid(fields):
    if fields["type"] == "MX" and fields.get("priority") is None:
        return 9100, "priority is a required field."
    if fields.get("proxied") and fields["type"] not in ("A", "AAAA", "CNAME"):
        return 9004, "This record type cannot be proxied."
    if fields.get("ttl", 1) != 1 and not 60 <= fields["ttl"] <= 86400:
        return 9021, "TTL must be between 60 and 86400 seconds, or 1 for Automatic."
    return None
