"""Requests that survive a restart of the service, and refusals as exceptions."""

import random
import secrets
import time
from typing import Any

import httpx

from fisherlens.client.errors import ServiceError, Unreachable
from fisherlens.core.errors import InvalidInput

_PASSING = frozenset((429, 502, 503, 504))
_LOOPBACK = frozenset(("127.0.0.1", "localhost", "::1"))


class Connection:
    def __init__(self, url: str, key: str | None, timeout: float, retry_seconds: float) -> None:
        address = _parse_address(url)
        if key and not (key.isascii() and key.isprintable()):
            raise InvalidInput("invalid_key", "The API key has a character that no key can have.")
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._retry_seconds = retry_seconds
        self._has_answered = False
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {key}"} if key else None,
            timeout=httpx.Timeout(timeout, connect=min(timeout, 10)),
            # Plain HTTP has no use for certificates, which are slow to load.
            verify=address.scheme == "https",
            trust_env=address.host not in _LOOPBACK,  # a proxy's loopback is not this machine's
        )

    def close(self) -> None:
        self._http.close()

    def create(self, path: str, *, wait: float = 0, **request: Any) -> httpx.Response:
        """A POST that makes one thing, however often it has to be sent."""
        headers = {"Idempotency-Key": secrets.token_hex(16), **prefer(wait)}
        return self.send("POST", path, headers=headers, **request)

    def send(self, method: str, path: str, **request: Any) -> httpx.Response:
        """The request must be safe to repeat."""
        pause = 0.05
        deadline = None
        failure: Unreachable | ServiceError
        while True:
            try:
                reply = self._http.request(method, path, **request)
            except httpx.TransportError as error:
                failure = self._unreachable(error)
                asked = 0.0
                never_there = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout)
                if never_there and not self._has_answered:
                    raise failure from error
            else:
                self._has_answered = True
                deleted_already = method == "DELETE" and deadline and reply.status_code == 404
                if reply.is_success or deleted_already:
                    return reply
                failure = self._refusal(reply)
                asked = _retry_after(reply)
                if reply.status_code not in _PASSING:
                    raise failure
                if failure.code == "too_many_waits":  # so poll: the pause below is the wait
                    request = request | {"headers": None}
            deadline = deadline or time.monotonic() + self._retry_seconds
            delay = max(asked, pause * random.uniform(0.5, 1))
            if time.monotonic() + delay > deadline:
                raise failure
            time.sleep(delay)
            pause = min(2 * pause, 2)

    def _unreachable(self, error: httpx.TransportError) -> Unreachable:
        return Unreachable(
            "service_unreachable",
            f"No service answers at {self.url} ({str(error) or type(error).__name__}). "
            "Start one with `fisherlens serve`, or give its address as FISHERLENS_URL.",
        )

    def _refusal(self, reply: httpx.Response) -> ServiceError:
        try:
            problem = reply.json()
            return ServiceError(str(problem["code"]), str(problem["detail"]), reply.status_code)
        except ValueError, LookupError, TypeError:
            detail = (
                f"{self.url} answered {reply.status_code} {reply.reason_phrase}, and not as "
                "fisherlens would. Check the address, and any proxy in front of it."
            )
            return ServiceError("unexpected_reply", detail, reply.status_code)


def prefer(wait: float) -> dict[str, str]:
    return {"Prefer": f"wait={wait:.3f}"} if wait > 0 else {}


def _parse_address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass
    raise InvalidInput("invalid_url", f"{url!r} is not an address such as http://127.0.0.1:8000.")


def _retry_after(reply: httpx.Response) -> float:
    text = reply.headers.get("retry-after", "")
    return float(text) if text.isdecimal() else 0.0
