"""A throwaway PostgreSQL on loopback, with passwords and with fsync on."""

import itertools
import os
import pwd
import random
import re
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

HOST = "127.0.0.1"
SHUTDOWNS = {"fast": signal.SIGINT, "immediate": signal.SIGQUIT}


def sql(url, statement, *values):
    """The rows of one statement in the schema `skillfile`. Values stand as `?` or `?1`, as for SQLite."""
    numbers = itertools.count(1)
    statement = re.sub(r"\?(\d*)", lambda mark: f"${mark[1] or next(numbers)}", statement)
    options = {"autocommit": True, "options": "-c search_path=skillfile", "cursor_factory": psycopg.RawCursor}
    with psycopg.connect(url, connect_timeout=30, **options) as database:
        cursor = database.execute(statement, values or None)
        return cursor.fetchall() if cursor.description else []


def programs():
    """The folder of the newest PostgreSQL that Debian has installed, or else of the one on PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    initdb = found[-1] if found else shutil.which("initdb")
    assert initdb, "PostgreSQL is not installed; run scripts/install-test-tools"
    return Path(initdb).resolve().parent


def free_port():
    """One below the range of outgoing connections, so that none takes it during a restart."""
    while True:
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, random.SystemRandom().randrange(20_000, 32_000)))
            return probe.getsockname()[1]


def certify(name, issuer=None):
    """A (certificate, key): of a new authority, or with such a pair as `issuer`, of a server at HOST."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    signer, signing_key = (issuer[0].subject, issuer[1]) if issuer else (subject, key)
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(
        signer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(x509.BasicConstraints(ca=not issuer, path_length=None), critical=True)
    if issuer:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address(HOST))]), critical=False)
    return builder.sign(signing_key, hashes.SHA256()), key


def pem(certificate):
    return certificate.public_bytes(serialization.Encoding.PEM)


class Cluster:
    """Runs inside `with`. With `tls` it also offers TLS, under the authority in the file `ca`."""

    def __init__(self, tls=False):
        self.tls, self.port, self.password = tls, free_port(), secrets.token_hex(12)
        self.process, self.numbers = None, itertools.count()

    def __enter__(self):
        self.root = Path(tempfile.mkdtemp(prefix="skillfile-postgres-"))
        self.data, self.log, self.ca = self.root / "data", self.root / "log", self.root / "ca.pem"
        # PostgreSQL refuses to run as root.
        self.user = pwd.getpwnam("postgres") if os.geteuid() == 0 else None
        try:
            self.create()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.stop("immediate")
        shutil.rmtree(self.root)

    def own(self, path):
        if self.user:
            os.chown(path, self.user.pw_uid, self.user.pw_gid)

    def write(self, path, content):
        path.write_bytes(content)
        path.chmod(0o600)
        self.own(path)

    def spawn(self, program, *args):
        user = {"user": self.user.pw_uid, "group": self.user.pw_gid, "extra_groups": []} if self.user else {}
        with self.log.open("a") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            return subprocess.Popen([programs() / program, "-D", self.data, *args], cwd="/", env={}, **streams, **user)

    def create(self):
        self.own(self.root)
        self.write(self.root / "password", self.password.encode())
        login = ["--username=tester", "--auth=scram-sha-256", f"--pwfile={self.root / 'password'}"]
        # Most databases sort by a language's rules, where SQLite sorts by bytes.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        assert self.spawn("initdb", "--no-sync", *login, *locale).wait() == 0, self.log.read_text()
        if self.tls:
            authority = certify("Test authority")
            certificate, key = certify("Test database", authority)
            form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            self.write(self.ca, pem(authority[0]))
            self.write(self.data / "server.crt", pem(certificate))
            self.write(self.data / "server.key", key.private_bytes(*form))

    def start(self):
        settings = {"listen_addresses": HOST, "port": self.port, "unix_socket_directories": "", "ssl": self.tls}
        self.process = self.spawn("postgres", *(f"--{name}={value}" for name, value in settings.items()))
        give_up = time.monotonic() + 60
        while True:
            with suppress(psycopg.OperationalError):
                sql(self.url("postgres"), "SELECT 1")
                return
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < give_up, self.log.read_text()
            time.sleep(0.05)

    def stop(self, mode="fast"):
        """`immediate` is a crash: the next start recovers from the log."""
        if self.process:
            self.process.send_signal(SHUTDOWNS[mode])
            self.process.wait()
            self.process = None

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def url(self, database):
        return f"postgres://tester:{self.password}@{HOST}:{self.port}/{database}"

    def new_database(self):
        name = f"test{next(self.numbers)}"
        sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return self.url(name)

    def drop_database(self, url):
        sql(self.url("postgres"), f"DROP DATABASE {urlsplit(url).path[1:]} WITH (FORCE)")
