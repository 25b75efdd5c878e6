"""The `CloudflareDns` connector, against a stand-in for the API and a real DNS server."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qsl, urlsplit

import pytest
from built_in import Tools, pick
from cloudflare import EDGE, Cloudflare, failure

# Over the 512 bytes of a datagram, so the answer is truncated.
LONG = [letter * 250 for letter in "abc"]


@pytest.fixture
def zone(home):
    with Cloudflare(page_size=5) as stand_in:
        home.wire(dns=stand_in.connector)
        yield stand_in


@pytest.fixture
def dns(home, zone):
    return Tools(home, "dns")


def test_a_script_finds_a_record_and_an_update_keeps_the_rest(home, zone):
    record = zone.add("A", "api", "192.0.2.1", proxied=True, comment="keep", tags=["team:web"])
    slow = zone.add("A", "mail", "192.0.2.1", ttl=3600)
    before = [dict(it) for it in zone.records]
    ops = ['$ dns.find_dns_record domain="Example.COM." type="a" name="${NAME}" -> FOUND']
    ops.append('$ dns.update_dns_record record_id=${FOUND.record_id} value="192.0.2.9"')
    home.install("move", *ops, headers=["Vars: NAME"])
    assert "mutation" in home.cli("execute", "move", "--input", "NAME=api", status=1).stderr.lower()
    assert zone.writes == []
    home.install("move", *ops, headers=["Vars: NAME", "Autonomous: true"])
    runs = [home.execute("move", NAME=name)["trace_id"] for name in ["api", "mail.example.com"]]
    assert [record, slow] == [it | {"content": "192.0.2.9"} for it in before]
    assert (home.replays(runs[0]), len(zone.writes)) == (True, 2)


def test_every_page_is_read_and_several_matches_give_no_id(dns, zone):
    made = [zone.add("A", "pool", f"192.0.2.{number}")["id"] for number in range(12)]
    zone.add("NS", "sub", "ns.example.net")
    listed = dns("list_dns_records", domain="example.com")
    assert (listed["count"], listed["records"][12]["type"]) == (13, "NS")
    several = dns("find_dns_record", type="A", name="pool")
    assert ("record_id" in several, [it["record_id"] for it in several["records"]]) == (False, made)
    assert pick(dns("find_dns_record", type="TXT", name="pool"), "ok", "records") == (False, [])

    def without_filters_or_totals(request):
        status, reply = zone.page({"page": dict(parse_qsl(urlsplit(request.path).query))["page"]})
        return status, reply | {"result_info": {}}

    last = zone.add("A", "last", "192.0.2.1")
    zone.intercept = without_filters_or_totals
    assert dns("find_dns_record", type="A", name="last")["record_id"] == last["id"]


def test_mx_has_a_priority_and_txt_is_quoted_once(dns, zone):
    mail = dns("create_dns_record", type="MX", name="@", value="Mail.example.com.")
    assert pick(mail, "ok", "name", "value", "priority") == (True, "example.com", "mail.example.com", 10)
    for change, priority in [
        ({"value": "5 b.test"}, 5),
        ({"value": "c.test"}, 5),
        ({"value": "d.test", "priority": 0}, 0),
    ]:
        assert dns("update_dns_record", record_id=mail["record_id"], **change)["priority"] == priority
    text = 'say "hi" \\ ' + "k" * 300
    made = dns("create_dns_record", type="TXT", name="s1._domainkey", value=text)
    assert (made["value"], zone.records[1]["content"]) == (text, f'"say \\"hi\\" \\\\ {"k" * 244}" "{"k" * 56}"')
    changed = dns("update_dns_record", record_id=made["record_id"], value='"v=spf1 -all"')
    assert (changed["previous_value"], zone.records[1]["content"]) == (text, '"v=spf1 -all"')


def test_other_zones_and_types_are_refused_before_anything_is_written(dns, zone):
    good = {"domain": "example.com", "type": "A", "name": "api", "value": "192.0.2.1"}
    for change, cause in [
        ({"domain": "notexample.com"}, "outside the configured zone"),
        ({"name": "api.other.org"}, "outside the configured zone"),
        ({"name": "example.com.other.org."}, "outside the configured zone"),
        ({"type": "NS", "value": "ns.other.org"}, "only A, CNAME, MX and TXT"),
        ({"value": "host.test"}, "must be an IPv4 address"),
        ({"priority": 5}, "only an MX record"),
    ]:
        assert cause in dns.error("create_dns_record", **good | change)
    assert "outside" in dns.error("list_dns_records", domain="other.org")
    assert "outside" in dns.error("check_propagation", domain="www.other.org")
    assert "must be an id" in dns.error("update_dns_record", record_id="../../x", value="192.0.2.1")
    assert "delete_dns_record" in dns.error("delete_dns_record", record_id="a")
    assert zone.requests == []
    servers = zone.add("NS", "sub", "ns.example.net")
    assert "`NS` is not allowed" in dns.error("update_dns_record", record_id=servers["id"], value="ns.other.org")
    assert zone.writes == []


def test_the_id_of_another_zone_is_found_out(home, dns, zone):
    record = zone.add("A", "www", "192.0.2.1")
    home.wire(dns=zone.connector | {"config": zone.connector["config"] | {"domain": "example.org"}})
    assert "CLOUDFLARE_ZONE_ID" in dns.error("create_dns_record", type="A", name="api", value="192.0.2.2")
    assert "CLOUDFLARE_ZONE_ID" in dns.error("update_dns_record", record_id=record["id"], value="192.0.2.2")
    assert zone.writes == []


def test_errors_give_their_cause_and_a_write_is_repeated_only_after_429(home, dns, zone):
    new = {"type": "A", "name": "api", "value": "192.0.2.1"}
    assert "between 60 and 86400" in dns.error("create_dns_record", **new, ttl=5)
    answers = [failure(429, 971, "Please wait", {"Retry-After": 0})] * 2
    zone.intercept = lambda request: request.command == "POST" and answers and answers.pop()
    assert (dns("create_dns_record", **new)["ok"], len(zone.records)) == (True, 1)
    assert "identical record" in dns.error("create_dns_record", **new)
    answers.append(failure(429, 971, "Please wait", {"Retry-After": 300}))
    assert "try again in 300 s" in dns.error("create_dns_record", **new)

    zone.requests.clear()
    answers.append((502, b"<html>"))
    home.install("add", '$ dns.create_dns_record type="A" name="b" value="192.0.2.2" approved="test" (retry: 2)')
    error = home.execute("add", status=1)["errors"][0]
    assert ("may or may not" in error["message"], len(zone.writes)) == (True, 1)
    zone.intercept = lambda request: (502, b"<html>")
    assert "may or may not" not in dns.error("update_dns_record", record_id="a", value="192.0.2.2")


def test_the_variables_are_named_when_missing_and_the_token_never_shows(home, dns, zone):
    home.wire(dns={"class": "CloudflareDns", "config": zone.endpoints})
    zone.add("A", "api", "192.0.2.1", comment=f"pasted {zone.token}")
    home.env["CLOUDFLARE_DOMAIN"] = zone.domain
    missing = "CLOUDFLARE_API_TOKEN and CLOUDFLARE_ZONE_ID are not set"
    assert missing in dns.error("list_dns_records")
    assert missing in home.cli("doctor", status=1).stdout
    assert dns("validate_dns", domain="api.example.com", expected_value="192.0.2.1")["ok"]
    assert zone.requests == []

    (home.path / ".env").write_text("".join(f"{name}={value}\r\n" for name, value in zone.variables.items()))
    assert "Tools that skills may call: 6" in home.cli("doctor").stdout
    assert zone.token not in dns("find_dns_record", type="A", name="api")["comment"]
    home.env["CLOUDFLARE_API_TOKEN"] = "another-token"
    assert "check CLOUDFLARE_API_TOKEN" in dns.error("list_dns_records")


SDK = """
import sys
from cloudflare import BadRequestError, Cloudflare

url, token, zone, mail = sys.argv[1:]
records = Cloudflare(api_token=token, base_url=url, max_retries=0, _strict_response_validation=True).dns.records
found = records.list(zone_id=zone, type="MX", name={"exact": "example.com"}, page=1, per_page=1000).result[0]
assert records.get(mail, zone_id=zone) == found
kept = dict(name="example.com", ttl=300, proxied=False, comment="c", tags=["a:b"])
assert records.edit(mail, zone_id=zone, type="MX", content="b.test", priority=5, **kept).content == "b.test"
records.list(zone_id=zone, page=1, per_page=1000)
text = dict(zone_id=zone, type="TXT", name="t.example.com", content='"hi"', ttl=1, proxied=False)
made = records.create(**text)
try:
    records.create(**text)
    sys.exit("a duplicate was accepted")
except BadRequestError as error:
    assert error.errors[0].code == 81058
assert [it.type for it in records.list(zone_id=zone)] == ["MX", "CNAME", "NS", *"AAAAA", "TXT"]
assert records.delete(made.id, zone_id=zone).id == made.id
"""


def test_the_official_sdk_accepts_the_stand_in_and_sends_what_we_send(dns, zone):
    def sent():
        requests, zone.requests[:] = list(zone.requests), []
        urls = [urlsplit(it.path) for it in requests]
        return [
            (it.command, url.path, dict(parse_qsl(url.query)), it.headers["Authorization"], it.body and it.json)
            for it, url in zip(requests, urls, strict=True)
        ]

    mail = zone.add("MX", "@", "a.test", priority=5, ttl=300, comment="c", tags=["a:b"])["id"]
    zone.add("CNAME", "www", "example.com", proxied=True)
    zone.add("NS", "sub", "ns.example.net")
    for number in range(5):
        zone.add("A", "pool", f"192.0.2.{number}")
    # Isolated, since the stand-in's module has the SDK's name.
    subprocess.run([sys.executable, "-I", "-c", SDK, zone.url, zone.token, zone.zone_id, mail], env={}, check=True)
    theirs = sent()[:5]
    dns("find_dns_record", type="MX", name="@")
    dns("update_dns_record", record_id=mail, value="b.test")
    dns("create_dns_record", type="TXT", name="t", value="hi")
    assert sent() == theirs


def udp_socket():
    bound = socket.socket(type=socket.SOCK_DGRAM)
    bound.bind(("127.0.0.1", 0))
    return bound


@contextmanager
def dnsmasq(*options):
    """It has no upstream but what the options name."""
    program = shutil.which("dnsmasq", path=os.environ["PATH"] + ":/usr/sbin")
    fixed = "--no-daemon --conf-file=/dev/null --no-resolv --no-hosts --bind-interfaces --listen-address=127.0.0.1"
    for _ in range(5):
        with udp_socket() as free:
            port = free.getsockname()[1]
        with subprocess.Popen([program, *fixed.split(), f"--port={port}", *options], stderr=subprocess.PIPE) as server:
            try:
                if any(b"started" in line for line in server.stderr):
                    yield f"127.0.0.1:{port}"
                    return
            finally:
                server.kill()
    pytest.fail("dnsmasq does not start")


@pytest.fixture(scope="module")
def resolvers():
    """Two that differ on `moved`, one that lacks the zone, and one that cannot validate it."""
    records = [
        "--local=/example.com/",
        "--local-ttl=60",
        "--host-record=api.example.com,192.0.2.1",
        f"--host-record=shop.example.com,example.com,{EDGE}",
        "--cname=www.example.com,edge.example.com",
        "--cname=edge.example.com,api.example.com",
        "--mx-host=example.com,mail.example.com,5",
        "--txt-record=spf.example.com,v=spf1 -,all",
        "--txt-record=spf.example.com,other",
        "--txt-record=big.example.com," + ",".join(LONG),
    ]
    with ExitStack() as stack:
        start = lambda *options: stack.enter_context(dnsmasq(*options))  # noqa: E731
        new, old = (start(*records, f"--host-record=moved.example.com,192.0.2.{it}") for it in (2, 3))
        anchor = "--trust-anchor=example.com,1,8,2," + "00" * 32
        broken = start("--dnssec", anchor, "--trust-anchor=.,1,8,2," + "00" * 32, "--server=" + new.replace(":", "#"))
        yield {"new": new, "old": old, "refusing": start(), "broken": broken}


@pytest.fixture
def asking(home, zone, resolvers):
    def wire(*names):
        listed = [resolvers.get(name, name) for name in names]
        home.wire(dns=zone.connector | {"config": zone.connector["config"] | {"resolvers": listed}})

    wire("new", "old")
    return wire


def test_values_are_compared_as_dns_compares_them(dns, asking):
    for name, expected, kind, status in [
        ("API.example.com.", "192.0.2.1", "A", "resolved"),
        ("api", "192.0.2.10", "A", "mismatch"),
        ("www", "192.0.2.1", "A", "resolved"),
        ("www", "Edge.Example.com.", "CNAME", "resolved"),
        ("example.com", "mail.example.com", "MX", "resolved"),
        ("example.com", "5 mail.example.com", "MX", "resolved"),
        ("example.com", "6 mail.example.com", "MX", "mismatch"),
        ("example.com", "mail2.example.com", "MX", "mismatch"),
        ("spf", "v=spf1 -all", "TXT", "resolved"),
        ("spf", "v=spf1 -allother", "TXT", "mismatch"),
        ("big", "".join(LONG), "TXT", "resolved"),
        ("absent", "192.0.2.1", "A", "nxdomain"),
        ("spf", "192.0.2.1", "A", "no_data"),
        ("moved", "192.0.2.2", "A", "inconsistent"),
    ]:
        result = dns("validate_dns", domain=name, expected_value=expected)
        assert pick(result, "ok", "type", "status") == (status == "resolved", kind, status), (name, expected)


def test_propagation_tells_what_each_resolver_says(dns, asking, resolvers):
    agreed = dns("check_propagation", domain="www.example.com")
    chain = ["edge.example.com", "api.example.com"]
    assert (agreed["ok"], *pick(agreed["resolvers"][0], "resolver", "cnames", "ttl")) == (
        True,
        resolvers["new"],
        chain,
        60,
    )
    moved = dns("check_propagation", domain="moved.example.com")
    assert (moved["ok"], [it["values"] for it in moved["resolvers"]]) == (False, [["192.0.2.2"], ["192.0.2.3"]])

    asking("new", "broken", "refusing")
    assert dns("validate_dns", domain="api", expected_value="192.0.2.1")["ok"]
    with udp_socket() as first, udp_socket() as second:
        silent = [f"127.0.0.1:{it.getsockname()[1]}" for it in (first, second)]
        asking(*silent, "new", "broken", "refusing")
        result = dns("check_propagation", domain="api.example.com")
    statuses = [it["status"] for it in result["resolvers"]]
    assert (result["ok"], statuses) == (False, ["timeout", "timeout", "resolved", "servfail", "refused"])


def test_resolvers_are_asked_at_once_and_a_lost_question_again(home, dns, zone, asking):
    with udp_socket() as first, udp_socket() as second:
        asking(*(f"127.0.0.1:{it.getsockname()[1]}" for it in (first, second)))
        zone.add("A", "api", "192.0.2.1")
        home.install("ask", '$ dns.check_propagation domain="api" -> R', 'emit(text="${R.ok}")')
        run = home.spawn("execute", "ask", stdout=subprocess.PIPE)
        first.settimeout(30), second.settimeout(30)
        first.recv(512)
        questions = [(it, *it.recvfrom(512)) for it in (first, second)]
        for server, question, client in questions:
            server.sendto(b"noise", client)
            zone.resolve((question, server), client, None)
        assert run.communicate()[0] == b"true\n"


def test_a_proxied_or_flattened_name_is_judged_by_its_record(home, dns, zone, asking):
    record = zone.add("A", "shop", "192.0.2.7", proxied=True)
    result = dns("validate_dns", domain="shop", expected_value="192.0.2.7")
    assert pick(result, "ok", "proxied", "origin", "values") == (True, True, ["192.0.2.7"], [EDGE])
    assert pick(dns("validate_dns", domain="shop", expected_value="192.0.2.8"), "ok", "status") == (False, "mismatch")
    record.update(name="*.example.com")
    assert dns("validate_dns", domain="shop", expected_value="192.0.2.7")["ok"]
    record.update(name="shop.example.com", type="CNAME", content="shops.example.net")
    zone.add("CNAME", "@", "pages.example.net")
    for name, target in [("shop", "shops.example.net"), ("example.com", "pages.example.net")]:
        assert pick(dns("check_propagation", domain=name, expected_value=target), "ok", "type") == (True, "CNAME")

    home.wire(dns={"class": "CloudflareDns", "config": zone.endpoints | {"domain": zone.domain}})
    result = dns("validate_dns", domain="shop", expected_value="192.0.2.7")
    assert (result["ok"], "CLOUDFLARE_API_TOKEN" in result["message"]) == (False, True)
