"""`fisherlens serve`: the whole service on one machine."""

import fcntl
import http.client
import os
import socket
import sys
import tempfile
from contextlib import ExitStack, closing
from pathlib import Path
from urllib.parse import quote

from fisherlens.cli.redis_server import find_redis_server, private_redis_command, private_redis_log
from fisherlens.cli.supervisor import Child, Supervisor
from fisherlens.core.errors import FisherlensError
from fisherlens.keys import Keys, is_loopback
from fisherlens.logs import configure_logs
from fisherlens.processes import count_cores
from fisherlens.settings import Settings, read_settings

_PYTHON = [sys.executable, "-P", "-m"]  # -P: no file in the current folder can pose as a module
_SOCKET_NAME = "redis.sock"
_SOCKET_PATH_BYTES = 103  # the longest that macOS takes; Linux takes 107


def serve(host: str, port: int, data_dir: str | None, workers: int | None) -> None:
    if data_dir and not os.environ.get("FISHERLENS_STORE_URL"):
        os.environ["FISHERLENS_STORE_URL"] = data_dir
    settings = read_settings()
    configure_logs(settings.log_level)
    with ExitStack() as stack:
        listener = stack.enter_context(_listen(host, port, bool(Keys(settings))))
        redis_server = None if settings.redis_url else find_redis_server()
        if redis_server and settings.store_folder:
            _lock(settings.store_folder, stack)
        folder = _make_folder(stack, for_socket=bool(redis_server))
        supervisor = stack.enter_context(Supervisor(settings.drain_seconds))
        if redis_server:
            _start_redis(supervisor, redis_server, folder / _SOCKET_NAME)
        descriptor = listener.fileno()
        api = Child("API", [*_PYTHON, "fisherlens.api", str(descriptor)], (descriptor,))
        supervisor.start([api])
        count = count_cores() if workers is None else workers
        _start_workers(supervisor, count, folder)
        if supervisor.wait_until(lambda: _answers(listener), api):
            print(_banner(listener, settings, count), flush=True)
            supervisor.keep_alive()


def _listen(host: str, port: int, has_keys: bool) -> socket.socket:
    """The socket is this process's own, so it stays open while the API is restarted."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not (has_keys or is_loopback(str(address[0]))):
            raise FisherlensError(
                "keys_needed",
                f"Without keys the service listens on loopback only, not on {host}. "
                "Set FISHERLENS_API_KEYS, for example to the output of `openssl rand -hex 24`.",
            )
        return socket.create_server(address, family=family, backlog=2048)
    except OSError as error:
        detail = f"Cannot listen on {host}:{port}: {error.strerror}. Change --host or --port."
        raise FisherlensError("cannot_listen", detail) from error


def _lock(folder: Path, stack: ExitStack) -> None:
    """Two services with a Redis each would both run every job of a shared store."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        cause = "another service has it" if isinstance(error, BlockingIOError) else error.strerror
        detail = f"Cannot use {folder}: {cause}. Choose another --data-dir."
        raise FisherlensError("store_unavailable", detail) from error


def _make_folder(stack: ExitStack, *, for_socket: bool) -> Path:
    """A private one in TMPDIR, or in /tmp if the path of a socket there would be too long."""
    folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="fisherlens-"))
    if for_socket and len(bytes(Path(folder, _SOCKET_NAME))) > _SOCKET_PATH_BYTES:
        try:
            folder = stack.enter_context(tempfile.TemporaryDirectory("", "fisherlens-", "/tmp"))
        except OSError as error:
            detail = (
                "TMPDIR is too long a path for Redis's socket, and /tmp cannot be used: "
                f"{error.strerror}. Set a shorter TMPDIR."
            )
            raise FisherlensError("cannot_start", detail) from error
    return Path(folder)


def _start_redis(supervisor: Supervisor, server: str, path: Path) -> None:
    redis = Child("Redis", private_redis_command(server, path), log_file=private_redis_log(path))
    supervisor.start([redis])
    supervisor.wait_until(path.exists, redis)
    os.environ["FISHERLENS_REDIS_URL"] = f"unix://{quote(bytes(path))}"


def _start_workers(supervisor: Supervisor, count: int, folder: Path) -> None:
    """Redis cannot tell whether they started: it may be out of reach, or shared by other hosts."""
    paths = [folder / f"worker-{number}" for number in range(count)]
    command = [*_PYTHON, "fisherlens", "worker", "--started-file"]
    keyless = os.environ | {"FISHERLENS_API_KEYS": ""}
    workers = [Child("worker", [*command, str(path)], environment=keyless) for path in paths]
    supervisor.start(workers)
    for path, worker in zip(paths, workers, strict=True):
        supervisor.wait_until(path.exists, worker)


def _local_address(listener: socket.socket) -> tuple[str, int]:
    host, port = listener.getsockname()[:2]
    return {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port


def _answers(listener: socket.socket) -> bool:
    try:
        with closing(http.client.HTTPConnection(*_local_address(listener), timeout=0.5)) as api:
            api.request("GET", "/healthz")
            return api.getresponse().status == 200
    except OSError:
        return False


def _banner(listener: socket.socket, settings: Settings, workers: int) -> str:
    host, port = _local_address(listener)
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    return (
        f"fisherlens is ready at {url}/docs\n"
        f"  uploads and reports: {url}/\n"
        f"  store: {settings.store_folder or settings.store_url}\n"
        f"  workers: {workers}"
    )
