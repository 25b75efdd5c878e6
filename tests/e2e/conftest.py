import os

import pytest
from cluster import Cluster
from mocks import Ledger, Mock
from nodes import Fleet
from support import Home, wait_for

# With this set, the same tests run on PostgreSQL.
ON_POSTGRESQL = os.environ.get("SKILLFILE_TEST_FLEET") == "1"


class HomeOnPostgresql(Home):
    def stop(self):
        """It skips the seconds of silence after which a process counts as dead. The fleet's own tests wait for them."""
        super().stop()
        if self.processes:
            self.sql("UPDATE skillfile_queue._private_workers SET last_heartbeat_at = now() - interval '1 minute'")
            # Nobody counts as dead in a database's first seconds.
            wait_for(lambda: self.sql("SELECT 1 WHERE pg_postmaster_start_time() < now() - interval '6 s'"))


def pytest_configure(config):
    config.addinivalue_line("markers", "embedded: skipped when SKILLFILE_TEST_FLEET=1 puts each home on PostgreSQL")


def pytest_runtest_setup(item):
    if ON_POSTGRESQL and item.get_closest_marker("embedded"):
        pytest.skip("not for a home on PostgreSQL")


@pytest.fixture(scope="session")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def database(cluster):
    """The URL of an empty database."""
    url = cluster.new_database()
    yield url
    cluster.drop_database(url)


@pytest.fixture
def home(request, tmp_path):
    scratch = (HomeOnPostgresql if ON_POSTGRESQL else Home)(tmp_path)
    if ON_POSTGRESQL:
        scratch.set(DATABASE_URL=request.getfixturevalue("database"))
    yield scratch
    scratch.stop()


@pytest.fixture
def fleet(database, tmp_path):
    with Ledger() as mock:
        machines = Fleet(tmp_path, database, mock)
        yield machines
        machines.stop()


@pytest.fixture(params=["filesystem", "sqlite"])
def store(request, home):
    """A home with each kind of skill store."""
    home.wire(substrate={"skill_store": request.param})
    return home


@pytest.fixture
def ledger(home):
    """A home that takes events, with a connector `ledger` that counts its calls."""
    with Ledger() as mock:
        home.wire(ledger=mock.connector)
        home.set(EVENT_INGRESS_ENABLED="true")
        yield mock


@pytest.fixture
def mock():
    with Mock() as server:
        yield server


@pytest.fixture
def web(home):
    """A server that the home's skills may reach."""
    with Mock() as server:
        home.set(HTTP_ALLOWLIST=server.host)
        yield server
