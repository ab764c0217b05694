import re

import pytest

from tests.server.serving import running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with running(tmp_path_factory.mktemp("served")) as started:
        yield started


@pytest.fixture(autouse=True)
def home(server, monkeypatch):
    """The server's, so that a test can look into it."""
    monkeypatch.setenv("LOCALMEM_HOME", str(server.home))
    return server.home


@pytest.fixture
def name(request):
    """For an agent of the test's own."""
    return re.sub(r"\W+", "-", request.node.name)[-40:].strip("-_")
