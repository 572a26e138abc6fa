"""Who may ask: the key check, and the guards against other sites' pages."""

import base64
from functools import lru_cache

from fisherlens.api.problems import Forbidden, Unauthorized
from fisherlens.keys import LOCAL_OWNER, Keys, is_loopback

# These tell nothing about anyone's data.
PUBLIC_PATHS = frozenset(
    ("/healthz", "/readyz", "/docs", "/openapi.json", "/v2/health/live", "/v2/health/ready")
)
DOCS_ASSETS = "/docs-assets"


def admit(keys: Keys, path: str, headers: dict[bytes, bytes]) -> str | None:
    """The caller's owner id; None on a public path of a service with keys."""
    if not keys:
        if not _names_this_machine(headers.get(b"host", b"localhost")):
            detail = "With no FISHERLENS_API_KEYS the service answers only to a loopback name."
            raise Forbidden("foreign_host", detail)
        _check_origin(headers)
        return LOCAL_OWNER
    if path in PUBLIC_PATHS or path.startswith(DOCS_ASSETS + "/"):
        return None
    scheme, _, credentials = headers.get(b"authorization", b"").partition(b" ")
    owner = None
    if scheme.lower() == b"bearer":
        owner = keys.owner(credentials.strip())
    elif scheme.lower() == b"basic":
        _check_origin(headers)  # a browser sends a remembered password for any site's page
        owner = keys.owner(_password(credentials))
    if owner is None:
        detail = "Send a valid API key as `Authorization: Bearer KEY`, or as the Basic password."
        raise Unauthorized("unauthorized", detail)
    return owner


@lru_cache(maxsize=64)
def _names_this_machine(host: bytes) -> bool:
    """Another name that resolves to loopback is how a foreign page would pose as this one."""
    text = host.decode("latin-1").lower()
    return is_loopback(text[1:].partition("]")[0] if text[:1] == "[" else text.partition(":")[0])


def _check_origin(headers: dict[bytes, bytes]) -> None:
    origin = headers.get(b"origin")
    if origin is not None and origin.partition(b"://")[2] != headers.get(b"host"):
        raise Forbidden("foreign_origin", "Pages of other sites may not call this service.")


def _password(credentials: bytes) -> bytes:
    try:
        return base64.b64decode(credentials).partition(b":")[2]
    except ValueError:
        return b""
