import pytest

from tests.models.local_hub import hub  # noqa: F401


@pytest.fixture
def settings(home):
    """Writes the user's models.toml."""

    def write(content):
        home.mkdir(exist_ok=True)
        (home / "models.toml").write_bytes(content if isinstance(content, bytes) else content.encode())

    return write
