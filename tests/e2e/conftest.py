import pytest
from mocks import Ledger, Mock
from support import Home


@pytest.fixture
def home(tmp_path):
    scratch = Home(tmp_path)
    yield scratch
    scratch.stop()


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
