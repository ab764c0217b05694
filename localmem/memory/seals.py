"""LanceDB's files have no checksums, so what the index must be able to trust carries its own."""

import zlib

_SIZE = 4


class Damaged(Exception):
    """The index cannot be read, and must be rebuilt."""


def seal(content: bytes, beside: bytes = b"") -> bytes:
    """`content` behind a checksum, which also covers what is stored `beside` it."""
    return _checksum(content, beside) + content


def unseal(sealed: bytes | None, beside: bytes = b"") -> bytes:
    if not sealed or sealed[:_SIZE] != _checksum(sealed[_SIZE:], beside):
        raise Damaged("a checksum does not match")
    return sealed[_SIZE:]


def _checksum(content: bytes, beside: bytes) -> bytes:
    return zlib.crc32(content, zlib.crc32(beside)).to_bytes(_SIZE)
