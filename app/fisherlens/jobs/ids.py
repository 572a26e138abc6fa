"""Ids, which sort newest first so that a plain listing of the store is in the order users want."""

import re
import secrets
import time

_END_OF_TIME = 16**14 - 1  # microseconds
_ID = re.compile(r"(dataset|job)_[0-9a-f]{26}")


def new_token() -> str:
    return f"{_END_OF_TIME - time.time_ns() // 1000:014x}{secrets.token_hex(6)}"


def age(token: str) -> float:
    """Seconds since the token was made."""
    return time.time() - (_END_OF_TIME - int(token[:14], 16)) / 1e6


def is_id(text: str) -> bool:
    """Nothing else that a user sends may become part of a path."""
    return _ID.fullmatch(text) is not None
