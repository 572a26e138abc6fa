"""API keys, and the owners that they stand for."""

import hashlib
import ipaddress
import re

from fisherlens.core.errors import InvalidInput
from fisherlens.settings import Settings

LOCAL_OWNER = "local"  # owns everything in a service with no keys

_NAMED = re.compile(r"([a-z0-9_]{1,40}):(.+)")


class Keys:
    """`name:key` belongs to that name, so the key can be replaced. A bare key is its own owner."""

    def __init__(self, settings: Settings) -> None:
        entries = settings.api_keys.get_secret_value().replace(",", " ").split()
        owners = [_owner_and_key(entry) for entry in entries]
        self._owners = {_digest(key): owner for owner, key in owners}
        if any(self.owner(key) != owner for owner, key in owners):
            raise InvalidInput("bad_setting", "FISHERLENS_API_KEYS gives one key to two names.")

    def __bool__(self) -> bool:
        return bool(self._owners)

    def owner(self, key: bytes) -> str | None:
        # The look-up is by digest, so its timing tells nothing about a key.
        return self._owners.get(_digest(key))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _owner_and_key(entry: str) -> tuple[str, bytes]:
    if named := _NAMED.fullmatch(entry):
        return named[1], named[2].encode()
    # The owner id is stored, so it comes from a hash that is slow to guess keys against.
    key = entry.encode()
    return "key_" + hashlib.scrypt(key, salt=b"fisherlens", n=2**12, r=8, p=1, dklen=12).hex(), key


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
