"""The stored form of models and other sets of arrays: an npz with a JSON header, and no pickle."""

import io
import json
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from fisherlens.core.errors import InvalidInput
from fisherlens.core.formats import Document, Format


def text_array(text: str) -> NDArray[np.uint8]:
    return np.frombuffer(text.encode(), np.uint8)


def pack(format: Format, document: Document) -> bytes:
    """Each array is a member of the npz, and all else goes into the header."""
    arrays = {name: value for name, value in document.items() if isinstance(value, np.ndarray)}
    header = {name: value for name, value in document.items() if name not in arrays}
    text = json.dumps({"kind": format.kind, "format": format.number} | header)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, header=text_array(text), **arrays)
    return file.getvalue()


@contextmanager
def unpack(format: Format, data: bytes, **beside: object) -> Iterator[Document]:
    """In today's format. A part that the caller finds missing is reported as damage.

    `beside` is what an older format kept outside its file, for the migration to take in.
    """
    try:
        with np.lib.npyio.NpzFile(io.BytesIO(data), allow_pickle=False) as members:
            arrays = dict(members)
        header = json.loads(arrays.pop("header").tobytes())
        if header["kind"] != format.kind:
            raise ValueError(f"it is a {header['kind']}")
        yield format.upgraded(beside | header | arrays)
    except InvalidInput:
        raise
    except (KeyError, TypeError, ValueError, EOFError, zipfile.BadZipFile) as error:
        detail = f"This is not a fisherlens {format.kind}, or it is damaged. Save it again."
        raise InvalidInput("unreadable_file", detail) from error
