import pytest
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
