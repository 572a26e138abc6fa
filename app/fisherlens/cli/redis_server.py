"""Finds a real Redis server, or installs conda-forge's."""

import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from platformdirs import user_cache_path

from fisherlens.core.errors import FisherlensError

_OLDEST = (6, 2)  # rq takes jobs with BLMOVE
_INSTALL_LINES = {
    "brew": "brew install redis",
    "dnf": "sudo dnf install valkey",
    "pacman": "sudo pacman -S valkey",
    "apk": "sudo apk add redis",
    "apt-get": "sudo apt-get install redis-server",
}


def find_redis_server() -> str:
    prefix = user_cache_path("fisherlens") / "redis"
    cached = str(prefix / "bin" / "redis-server")
    if found := _first_server("redis-server", "valkey-server", cached):
        return found
    if conda := next(_programs("micromamba", "mamba", "conda"), None):
        _install(conda, prefix)
    if found := _first_server(cached):
        return found
    usual = _INSTALL_LINES["brew" if sys.platform == "darwin" else "apt-get"]
    line = next((line for tool, line in _INSTALL_LINES.items() if shutil.which(tool)), usual)
    detail = f"No Redis 6.2 or later was found. Set FISHERLENS_REDIS_URL, or install it:\n  {line}"
    raise FisherlensError("no_redis", detail)


def private_redis_command(server: str, socket: Path) -> list[str]:
    """No port is opened, and nothing is saved: all that Redis holds can be rebuilt."""
    settings = {
        "port": "0",
        "unixsocket": str(socket),
        "unixsocketperm": "700",
        "dir": str(socket.parent),
        "save": "",
        # Not to the terminal: even a Redis that starts well warns of the kernel's settings.
        "logfile": str(private_redis_log(socket)),
        "loglevel": "warning",
    }
    return [server, *(word for name, value in settings.items() for word in (f"--{name}", value))]


def private_redis_log(socket: Path) -> Path:
    return socket.with_suffix(".log")


def _programs(*names: str) -> Iterator[str]:
    return filter(None, map(shutil.which, names))


def _first_server(*names: str) -> str | None:
    for server in _programs(*names):
        about = subprocess.run([server, "--version"], capture_output=True, text=True, check=False)
        version = re.search(r"v=(\d+)\.(\d+)", about.stdout)
        if version and (int(version[1]), int(version[2])) >= _OLDEST:
            return server
    return None


def _install(conda: str, prefix: Path) -> None:
    print(f"Installing conda-forge's redis-server into {prefix}", file=sys.stderr)
    shutil.rmtree(prefix, ignore_errors=True)  # what an interrupted installation left
    channel = ["--override-channels", "--channel", "conda-forge"]
    command = [conda, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel]
    subprocess.run([*command, "redis-server"], stdout=sys.stderr, check=False)
