"""Checksums, which tell a stored object from one that a disk or a copy has damaged."""

import numpy as np
from xxhash import xxh3_64

from fisherlens.jobs.blobs.base import Payload

# A record is a JSON object whose first field is the checksum of the bytes that follow that field.
_SEAL = b'{"checksum":"%s",'
_SEAL_START = _SEAL.partition(b"%")[0]
_SEAL_LENGTH = len(_SEAL % xxh3_64().hexdigest().encode())


def checksum(payload: Payload) -> str:
    """That of an array does not depend on how numpy lays out an npy header."""
    if isinstance(payload, bytes):
        return xxh3_64(payload).hexdigest()
    digest = xxh3_64(" ".join([payload.dtype.str, *map(str, payload.shape)]).encode())
    digest.update(np.ascontiguousarray(payload).reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def verify(payload: Payload, expected: str | None) -> None:
    if expected is not None and checksum(payload) != expected:
        raise ValueError("its checksum differs")


def sealed(record: bytes) -> bytes:
    fields = record.removeprefix(b"{")
    return _SEAL % checksum(fields).encode() + fields


def verify_seal(record: bytes) -> None:
    """A record that was written without one has only its syntax to vouch for it."""
    if record.startswith(_SEAL_START) and record != sealed(b"{" + record[_SEAL_LENGTH:]):
        raise ValueError("its checksum differs")
