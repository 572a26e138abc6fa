"""The scripts and the style sheet, and the policy that lets a page run those alone."""

import base64
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, cast

PLOTLY = "plotly.min.js"
_STATIC = Path(__file__).parent / "static"
NAMES = frozenset((PLOTLY, "style.css", "page.js", "home.js", "plots.js", "report.js"))

# Plotly adds style sheets whose hashes change with its version, so its pages allow inline styles.
_POLICY = (
    "default-src 'none'; script-src {scripts}; style-src {styles}; img-src data: blob:; "
    "base-uri 'none'"
)


@dataclass(frozen=True)
class Asset:
    name: str
    content: bytes
    digest: bytes

    @property
    def media_type(self) -> str:
        return "text/css" if self.name.endswith(".css") else "text/javascript"

    @property
    def path(self) -> str:
        """It changes with the content, so a browser may keep the file for good."""
        return f"/assets/{self.name}?v={self.digest[:6].hex()}"


@cache
def asset(name: str) -> Asset:
    folder = _STATIC
    if name == PLOTLY:  # found without importing plotly, of which nothing else is used
        folder = Path(cast(Any, find_spec("plotly")).origin).with_name("package_data")
    content = (folder / name).read_bytes()
    return Asset(name, content, hashlib.sha256(content).digest())


def served_policy(*, plots: bool) -> str:
    policy = _POLICY.format(
        scripts="'self'", styles="'self' 'unsafe-inline'" if plots else "'self'"
    )
    return f"{policy}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'"


def saved_policy(scripts: Iterable[Asset]) -> str:
    hashes = (f"'sha256-{base64.b64encode(script.digest).decode()}'" for script in scripts)
    return _POLICY.format(scripts=" ".join(hashes), styles="'unsafe-inline'")
