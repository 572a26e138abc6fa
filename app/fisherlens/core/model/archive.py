"""The stored form of models and shard summaries: an npz with a JSON header, and no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.errors import InvalidInput

FORMAT = 1

Arrays: TypeAlias = Mapping[str, NDArray[Any]]


def text_array(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def pack(kind: str, header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any] | None]) -> bytes:
    """Arrays that are None are left out."""
    present = {name: array for name, array in arrays.items() if array is not None}
    text = json.dumps({"kind": kind, "format": FORMAT, **header})
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, header=text_array(text), **present)
    return file.getvalue()


@contextmanager
def unpack(kind: str, data: bytes) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """The header and the arrays. A part that the caller finds missing is reported as damage."""
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as arrays:
            header = json.loads(arrays["header"].tobytes())
            if (header["kind"], header["format"]) != (kind, FORMAT):
                raise InvalidInput(
                    "unknown_format",
                    f"This file is a {header['kind']} of format {header['format']}, but this "
                    f"version reads a {kind} of format {FORMAT}. Upgrade fisherlens.",
                )
            yield header, arrays
    except InvalidInput:
        raise
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InvalidInput(
            "unreadable_file", f"This is not a fisherlens {kind}, or it is damaged. Save it again."
        ) from error
