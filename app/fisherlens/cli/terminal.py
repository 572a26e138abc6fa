"""Text on its way to a terminal or a script."""

import re
import sys
from typing import Any

# Control characters, and those that reverse the direction of what follows them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def harmless(text: str) -> str:
    """One line, in which no label or file name can give the terminal an order."""
    return _CONTROLS.sub(" ", text)


def print_json(document: Any) -> None:
    import orjson

    print_data(orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE))


def print_data(data: bytes) -> None:
    """A file or a pipe gets the bytes as they are."""
    if sys.stdout.isatty():
        print("\n".join(map(harmless, data.decode().removesuffix("\n").split("\n"))))
    else:
        sys.stdout.buffer.write(data)
