"""The `Monitoring` connector, against loopback servers: HTTP, real TLS handshakes, RDAP and WHOIS."""

import ipaddress
import json
import socket
import socketserver
import ssl
import threading
from datetime import UTC, datetime, timedelta

import pytest
from built_in import Tools, pick
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from mocks import Mock
from test_examples import alerts_go_to

PEM = serialization.Encoding.PEM
NOW = datetime.now(UTC)


class Certificate:
    """Valid from `days[0]` to an hour past `days[1]`, counted from now."""

    def __init__(self, name="localhost", issuer=None, days=(-3, 87), is_ca=False):
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={name}" + (",O=Test Authority" if is_ca else ""))
        self.issuer = issuer
        start, self.end = NOW + timedelta(days[0]), NOW + timedelta(days[1], hours=1)
        names = [
            x509.DNSName(name),
            x509.IPAddress(ipaddress.ip_address("127.0.0.1" if name == "localhost" else "::2")),
        ]
        builder = x509.CertificateBuilder(
            (issuer or self).name, self.name, self.key.public_key(), x509.random_serial_number(), start, self.end
        )
        builder = builder.add_extension(x509.BasicConstraints(is_ca, None), True)
        builder = builder.add_extension(x509.SubjectAlternativeName(names), False)
        self.pem = builder.sign((issuer or self).key, hashes.SHA256()).public_bytes(PEM)


ROOT = Certificate("root", days=(-999, 999), is_ca=True)
INTERMEDIATE = Certificate("r1", ROOT, days=(-999, 999), is_ca=True)


class Https(Mock):
    def __init__(self, folder, leaf, chain=(INTERMEDIATE,), version=ssl.TLSVersion.TLSv1_3):
        key = leaf.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        (folder / "server.pem").write_bytes(b"".join([key, leaf.pem, *(it.pem for it in chain)]))
        self.tls, self.names = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), []
        self.tls.load_cert_chain(folder / "server.pem")
        self.tls.maximum_version = version
        self.tls.sni_callback = lambda _, name, __: self.names.append(name)
        super().__init__()
        self.host = f"localhost:{self.server_port}"

    def get_request(self):
        connection, client = super().get_request()
        return self.tls.wrap_socket(connection, server_side=True), client


class Whois(socketserver.TCPServer):
    def __init__(self, text=""):
        super().__init__(("127.0.0.1", 0), self.reply)
        self.text, self.queries, self.host = text, [], f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def reply(self, connection, *_):
        self.queries.append(connection.makefile("rb").readline())
        connection.sendall(self.text.encode("latin-1"))


@pytest.fixture
def iana():
    """In place of IANA's two services. The bootstrap file lists nothing until a test fills `services`."""
    with Mock() as bootstrap, Whois() as whois:
        bootstrap.services, bootstrap.whois = [], whois
        bootstrap.answer = lambda request: (200, {"version": "1.0", "services": bootstrap.services})
        yield bootstrap


@pytest.fixture
def allow(home, iana):
    def wire(*hosts):
        endpoints = {"rdapBootstrapUrl": f"{iana.url}/dns.json", "whoisServer": iana.whois.host}
        config = endpoints | {"allowHosts": hosts, "caFile": "roots.pem"}
        home.wire(monitoring={"class": "Monitoring", "config": config})
        return {"class": "Monitoring", "config": config}

    wire()
    (home.path / "roots.pem").write_bytes(b"\xef\xbb\xbf" + ROOT.pem.replace(b"\n", b"\r\n"))
    return wire


@pytest.fixture
def check(home, allow):
    allow("127.0.0.0/8")
    return Tools(home, "monitoring")


def test_a_url_gives_its_status_whatever_that_is(check, mock):
    pages = {
        "/": (200, {}, {"Set-Cookie": "a=b"}),
        "/old": (301, b"", {"Location": "/"}),
        "/loop": (302, b"", {"Location": "/loop"}),
        "/ftp": (302, b"", {"Location": "ftp://localhost/"}),
        "/down": (500, {}),
    }
    mock.answer = lambda request: pages[request.path]
    result = check("check_url_status", url=f"http://me:hunter22@{mock.host}/old")
    assert pick(result, "ok", "status", "final_url", "redirects") == (True, 200, f"{mock.url}/", 1)
    assert result["server"].startswith("BaseHTTP")
    assert isinstance(result["response_time_ms"], int)
    assert "a=b" not in str(result)
    assert "hunter22" not in str(result)
    assert pick(check("check_url_status", url=f"{mock.url}/down"), "ok", "status") == (False, 500)
    for path, cause in [("/loop", "over 10 redirects"), ("/ftp", "no HTTP URL")]:
        assert cause in check("check_url_status", url=mock.url + path)["error"]
    assert {it.command for it in mock.requests} == {"GET"}
    assert "http:// or https://" in check.error("check_url_status", url="ftp://localhost/")
    assert "line break" in check.error("check_url_status", url=f"{mock.url}/\n{mock.url}/down")


def test_a_host_that_is_down_is_a_finding(check, mock):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        result = check("check_url_status", url=f"http://{host}")
        assert (*pick(result, "ok", "status"), "refused" in result["error"]) == (False, None, True)
        assert pick(check("check_ssl_certificate", domain=host), "ok", "problems") == (False, ["unreachable"])
    with Whois() as plain:
        plain.RequestHandlerClass = lambda connection, *_: connection.sendall(b"220 ready\r\n")
        assert "handshake failed" in check("check_ssl_certificate", domain=plain.host)["error"]


def test_loopback_is_observed_only_if_listed_in_any_spelling(home, check, allow, mock):
    allow()
    port = mock.server_port
    for host in ["127.0.0.1", "localhost", "127.1", "2130706433", "0x7f.0.0.1", "[::ffff:127.0.0.1]"]:
        assert "`allowHosts`" in check.error("check_url_status", url=f"http://{host}:{port}/")
        assert "`allowHosts`" in check.error("check_ssl_certificate", domain=f"{host}:{port}")
    assert mock.requests == []

    with Mock(lambda request: (302, b"", {"Location": mock.url})) as listed, Mock() as proxy:
        allow(listed.host)
        home.env |= dict.fromkeys(["HTTP_PROXY", "http_proxy", "ALL_PROXY"], proxy.url)
        assert "after a redirect" in check.error("check_url_status", url=listed.url)
        assert (len(listed.requests), mock.requests, proxy.requests) == (1, [], [])
    allow("localhost")
    assert check("check_url_status", url=f"http://localhost:{port}/")["ok"]
    assert "`allowHosts`" in check.error("check_url_status", url=mock.url)


@pytest.mark.parametrize("version", [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3])
def test_a_good_certificate(home, check, version):
    leaf = Certificate(issuer=INTERMEDIATE)
    with Https(home.files, leaf, version=version) as server:
        result = check("check_ssl_certificate", domain="localhost", port=server.server_port)
        assert pick(result, "ok", "issuer", "days_remaining", "expiring_soon") == (True, "Test Authority", 87, False)
        assert pick(result, "expires", "names") == (str(leaf.end.date()), ["localhost", "127.0.0.1"])
        assert check("check_ssl_certificate", domain=f"127.0.0.1:{server.server_port}")["ok"]
        assert (server.names, server.requests) == (["localhost", None], [])
        assert check("check_url_status", url=server.host)["status"] == 200


@pytest.mark.parametrize(
    ("made", "problems"),
    [
        ({"issuer": ROOT, "days": (-90, -5)}, ["expired"]),
        ({"issuer": ROOT, "days": (2, 90)}, ["not_yet_valid"]),
        ({}, ["self_signed"]),
        ({"is_ca": True}, ["self_signed"]),
        ({"issuer": ROOT, "name": "other.test"}, ["wrong_name"]),
        ({"issuer": ROOT, "name": "other.test", "days": (-90, -5)}, ["expired", "wrong_name"]),
        ({"issuer": INTERMEDIATE, "days": (-90, -5)}, ["expired", "untrusted"]),
    ],
)
def test_a_bad_certificate_is_described_with_every_fault(home, check, made, problems):
    with Https(home.files, Certificate(**made), chain=[]) as server:
        result = check("check_ssl_certificate", domain=server.host)
        assert pick(result, "ok", "problems", "days_remaining") == (False, problems, made.get("days", (0, 87))[1])
        assert "certificate" in check("check_url_status", url=f"https://{server.host}")["error"]
        assert server.requests == []


def test_a_ca_file_that_cannot_be_used_is_named(home, check, mock):
    (home.path / "roots.pem").write_text("nothing")
    assert "roots.pem: it holds no PEM certificate" in check.error("check_ssl_certificate", domain=mock.host)


def test_the_example_alerts_of_what_expires_soon_for_its_lifetime(home, allow, mock):
    alerts = alerts_go_to(home, mock)
    entries = json.loads((home.path / "connectors.json").read_text())
    home.wire(**entries | {"monitoring": allow("localhost")})
    home.example("certificate-expiry")
    short, late = (Certificate(issuer=INTERMEDIATE, days=days) for days in [(-2, 4), (-86, 4)])
    with Https(home.files, short) as fresh, Https(home.files, late) as stale:
        home.execute("certificate-expiry", HOSTS=[fresh.host, stale.host])
    assert alerts() == [("ops", f"{stale.host}: its certificate expires on {late.end.date()}, in 4 days")]


def registration(**members):
    card = ["vcard", [["version", {}, "text", "4.0"], ["fn", {}, "text", "Registrar, Inc."]]]
    entities = [{"roles": ["abuse"]}, {"roles": ["sponsor", "registrar"], "vcardArray": card}]
    events = [
        {"eventAction": "last update of RDAP database", "eventDate": "2026-10-01T00:00:00Z"},
        {"eventAction": "expiration", "eventDate": "2099-01-16T01:00:39.881923+03:00"},
    ]
    nameservers = [{"ldhName": "B.NS.TEST."}, {"ldhName": "a.ns.test"}]
    return {"objectClassName": "domain", "entities": entities, "events": events, "nameservers": nameservers} | members


def test_rdap_is_asked_for_the_registered_domain(check, iana, mock):
    iana.services = [[["com", "uk"], [f"{mock.url}/rdap/"]]]
    mock.answer = lambda request: (404, b"<html>") if "free" in request.path else (200, registration())
    result = check("check_domain_whois", domain="www.Bücher.co.uk")
    facts = pick(result, "ok", "registrar", "expires", "nameservers", "source")
    assert facts == (True, "Registrar, Inc.", "2099-01-15", ["a.ns.test", "b.ns.test"], "rdap")
    asked = mock.requests[0]
    assert (asked.path, asked.headers["Accept"]) == ("/rdap/domain/xn--bcher-kva.co.uk", "application/rdap+json")
    assert pick(check("check_domain_whois", domain="free.com"), "ok", "registered") == (False, False)
    lapsed = [{"eventAction": "expiration", "eventDate": (NOW - timedelta(3)).isoformat()}]
    mock.answer = lambda request: (200, registration(events=lapsed))
    result = check("check_domain_whois", domain="lapsed.com")
    assert (result["ok"], result["days_remaining"] in (-3, -4), iana.whois.queries) == (False, True, [])
    for wrong in ["com", "127.0.0.1", "a.com\r\nb.com"]:
        assert "is not" in check.error("check_domain_whois", domain=wrong)


def test_rdap_follows_links_and_redirects_only_where_it_may(check, allow, iana, mock):
    iana.services = [[["com"], [mock.url]]]
    with Mock(lambda request: (200, registration())) as registrar:
        links = [{"rel": "related", "type": "application/rdap+json", "href": registrar.url}]
        mock.answer = lambda request: (200, registration(events=[], links=links))
        assert check("check_domain_whois", domain="a.com")["expires"] == "2099-01-15"
        allow(mock.host)
        result = check("check_domain_whois", domain="a.com")
        assert (*pick(result, "registrar", "expires"), "`allowHosts`" in result["message"]) == (
            "Registrar, Inc.",
            None,
            True,
        )
        mock.answer = lambda request: (302, b"", {"Location": registrar.url})
        assert "after a redirect" in check.error("check_domain_whois", domain="a.com")
        allow()
        assert "`allowHosts`" in check.error("check_domain_whois", domain="a.com")
        assert (len(mock.requests), len(registrar.requests)) == (3, 1)


def test_whois_answers_where_rdap_does_not(check, allow, iana, mock):
    iana.services = [[["com"], [mock.url]]]
    mock.answer = lambda request: (429, {})
    with (
        Whois("Registrar: Se\xf1or\r\nRegistrar Registration Expiration Date: 15-jan-2099\r\n") as registrar,
        Whois() as registry,
    ):
        iana.whois.text = f"% IANA WHOIS server\n\nrefer:  {registry.host}\n\ndomain:  MX\ncreated:  1989-02-01\n"
        registry.text = f"   Registrar WHOIS Server: {registrar.host}\r\n   Registrar: R\r\n   Name Server: NS.TEST\r\n"
        for domain in ["www.a.com.mx", "a.com"]:
            result = check("check_domain_whois", domain=domain)
            assert pick(result, "registrar", "expires", "nameservers", "source") == (
                "R",
                "2099-01-15",
                ["ns.test"],
                "whois",
            )
        assert registry.queries == registrar.queries == [b"a.com.mx\r\n", b"a.com\r\n"]

        allow(registry.host)
        assert "`allowHosts`" in check("check_domain_whois", domain="a.mx")["message"]
        registry.text = 'No match for "A.MX".'
        assert pick(check("check_domain_whois", domain="a.mx"), "ok", "registered") == (False, False)
        registry.text = "Query rate exceeded"
        assert "Query rate exceeded" in check.error("check_domain_whois", domain="a.mx")
        allow()
        assert "after a referral" in check.error("check_domain_whois", domain="a.mx")
        assert (len(registry.queries), len(registrar.queries)) == (5, 2)

    iana.whois.text = "domain:  DEV\nnserver:  ns.test\nwhois:\ncreated:  2014-11-20\n"
    assert "WHOIS: no server is listed for `.dev`" in check.error("check_domain_whois", domain="a.dev")
