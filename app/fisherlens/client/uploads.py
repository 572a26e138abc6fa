"""A table and its fields, as the body of a request."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from fisherlens.core.errors import InvalidInput
from fisherlens.core.options.lists import join_list

_File = tuple[str, IO[bytes] | bytes]


def is_file(data: Any) -> bool:
    return isinstance(data, str | os.PathLike | bytes) or hasattr(data, "read")


@contextmanager
def table_request(data: Any, y: Any, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """Arguments for httpx, which sends a file from its start each time."""
    fields = {name: value for name, value in fields.items() if value is not None}
    if isinstance(y, str):
        fields["label"] = y
        y = None
    if not is_file(data):
        from fisherlens.client.arrays import pack_table

        data, fields = pack_table(data, y, fields)
    elif y is not None:
        detail = "With a file, give `y` as the name of its label column, or a file as `labels`."
        raise InvalidInput("invalid_option", detail)
    with ExitStack() as stack:
        files = {"file": _open(data, stack)}
        if "labels" in fields:
            files["labels"] = _open(fields.pop("labels"), stack)
        yield {"files": files, "data": {name: _text(value) for name, value in fields.items()}}


@contextmanager
def rows_request(data: Any, fields: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    if not is_file(data):
        from fisherlens.client.arrays import pack_rows

        data = pack_rows(data)
    if isinstance(data, bytes) and not fields:  # the service reads a bare body faster than a form
        yield {"content": data}
    else:
        with table_request(data, None, fields) as request:
            yield request


def plain(value: Any) -> Any:
    """An option's value as JSON holds it."""
    if isinstance(value, Mapping):
        from fisherlens.core.data.labels import label_text

        return {label_text(label): plain(item) for label, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _text(value: Any) -> str:
    value = plain(value)
    if isinstance(value, list):
        return join_list([str(item) for item in value])
    return value if isinstance(value, str) else json.dumps(value)


def _open(data: Any, stack: ExitStack) -> _File:
    if isinstance(data, bytes):
        return "table", data
    if isinstance(data, str | os.PathLike):
        path = Path(data)
        file = stack.enter_context(path.open("rb"))
        name = os.fsencode(path.name).decode(errors="replace")
        return name, file if path.is_file() else file.read()  # a pipe cannot be read twice
    content = data.read()
    return "table", content.encode() if isinstance(content, str) else content
