"""An Idempotency-Key fixes the id of what a request makes, so that repeating it makes no more."""

import hashlib
from dataclasses import dataclass

from fisherlens.core.errors import InvalidInput
from fisherlens.jobs.ids import new_token
from fisherlens.jobs.records import Claim, Record
from fisherlens.jobs.store import Store, key_path


@dataclass(frozen=True)
class Key:
    text: str
    fingerprint: str  # of the request's route and body

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()


def made_earlier[R: Record](store: Store, kind: type[R], owner: str, key: Key | None) -> R | None:
    if key and (claim := store.read(Claim, key_path(owner, key.digest))):
        return store.find(kind, owner, f"{kind.prefix}_{_token(claim, key)}")
    return None


def claim_token(store: Store, owner: str, key: Key | None) -> str:
    """Call once the request is known to be good, so that a refused one does not use up its key."""
    if key is None:
        return new_token()
    claim = Claim(fingerprint=key.fingerprint, token=new_token())
    return _token(store.settle(key_path(owner, key.digest), claim), key)


def _token(claim: Claim, key: Key) -> str:
    if claim.fingerprint != key.fingerprint:
        detail = "This Idempotency-Key was used for a different request. Send a new key."
        raise InvalidInput("idempotency_key_reused", detail)
    return claim.token
