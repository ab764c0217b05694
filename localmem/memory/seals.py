"""LanceDB's files have no checksums, so what the index must be able to trust carries its own."""

import zlib

_SIZE = 4


class Damaged(Exception):
    """The index cannot be read, and must be rebuilt."""


def seal(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(_SIZE) + content


def unseal(sealed: bytes | None) -> bytes:
    if not sealed or seal(content := sealed[_SIZE:]) != sealed:
        raise Damaged("a checksum does not match")
    return content
