"""Packages that only some users install."""

from collections.abc import Iterator
from contextlib import contextmanager

from localmem.errors import LocalmemError


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Goes around the imports that need the extra `name`, to say how to install it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise LocalmemError(
            f"This needs the module {error.name!r}, which is not installed. "
            f'In the clone of localmem, run `pip install ".[{name}]"`.'
        ) from error
