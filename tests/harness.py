"""Real services for the tests: real processes, real Redis, and polling with deadlines."""

import io
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import redis

from fisherlens.cli.redis_server import find_redis_server, private_redis_command

ROOT = Path(__file__).parent.parent
WINE = ROOT / "examples" / "wine.csv"
FISHERLENS = [sys.executable, "-m", "fisherlens"]
WAIT = {"Prefer": "wait=300"}


def eventually(look, seconds=60):
    """The first true value that `look` gives."""
    deadline = time.monotonic() + seconds
    while not (value := look()):
        assert time.monotonic() < deadline, f"still waiting after {seconds} s"
        time.sleep(0.02)
    return value


def environment(**settings):
    """This process's, less anything that could point a test at a real service or bucket."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FISHERLENS_", "AWS_"))
    }
    given = {
        name if name.isupper() else f"FISHERLENS_{name.upper()}": str(value)
        for name, value in settings.items()
    }
    return kept | given


@contextmanager
def process(command, **options):
    with subprocess.Popen(command, **options) as child:
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def running_redis(*flags):
    """Gives its URL. pytest's own folders can have paths too long for a socket."""
    with tempfile.TemporaryDirectory() as folder:
        socket = Path(folder) / "redis.sock"
        with process([*private_redis_command(find_redis_server(), socket), *flags]):
            eventually(socket.exists)
            yield f"unix://{socket}"


def refusal_to_start(*words, command=FISHERLENS, **settings):
    """What a command that exits with 1 has to say."""
    ended = subprocess.run(
        [*command, *words], env=environment(**settings), capture_output=True, text=True, timeout=60
    )
    assert ended.returncode == 1, ended.stderr
    assert "Traceback" not in ended.stderr, ended.stderr
    return ended.stderr


def after_running(code):
    """The command `fisherlens`, in a Python that has run this first."""
    return [sys.executable, "-c", f"{code}\nfrom fisherlens.cli import main\nmain()"]


def kill(processes):
    for each in processes:
        with suppress(psutil.NoSuchProcess):
            each.kill()


def blobs(n=90, d=4, c=3, seed=0):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % c
    X = rng.normal(size=(n, d)) + 2 * rng.normal(size=(c, d))[y]
    return X, np.array([f"class {number}" for number in y])


def as_npz(X, y):
    file = io.BytesIO()
    np.savez(file, X=X, y=y)
    return file.getvalue()


class Api(httpx.Client):
    """An HTTP client with the steps that most tests share."""

    def __init__(self, url, key=None):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        super().__init__(base_url=url, headers=headers, timeout=330, trust_env=False)

    def ok(self, method, path, **request):
        reply = self.request(method, path, **request)
        assert reply.is_success, reply.text
        return reply.json()

    def upload(self, X, y):
        return self.ok("POST", "/v1/datasets", files={"file": as_npz(X, y)})["id"]

    def submit(self, dataset, **options):
        return self.ok("POST", "/v1/jobs", json={"dataset": dataset, **options})["id"]

    def submit_endless(self, dataset, **options):
        """A job that streams points for longer than any test waits."""
        return self.submit(dataset, **ENDLESS | options)

    def fit(self, dataset, **options):
        job = self.ended(self.submit(dataset, **options))
        assert job["status"] == "succeeded", job["error"]
        return job["id"]

    def job(self, id):
        return self.ok("GET", f"/v1/jobs/{id}")

    def ended(self, id):
        return self.ok("GET", f"/v1/jobs/{id}", headers=WAIT)

    def streaming(self, id, attempt=1):
        """Waits until that attempt has given a point."""

        def has_point():
            job = self.get(f"/v1/jobs/{id}").json()
            return (job.get("progress") or {}).get("attempt") == attempt

        eventually(has_point)

    def result(self, id):
        return self.ok("GET", f"/v1/jobs/{id}/result")

    def points(self, id):
        """Polls to the end of the job."""
        points, page = [], {"next": ""}

        def read_on():
            page.update(self.ok("GET", f"/v1/jobs/{id}/progress", params={"after": page["next"]}))
            points.extend(page["points"])
            return page["done"]

        eventually(read_on, 300)
        return points


ENDLESS = {"solver": "paper", "alpha": 0.001, "tol": 0, "max_iter": 1_000_000, "cv": 0}


class Service:
    """`fisherlens serve` on a free port. Settings in lower case become FISHERLENS_* variables."""

    def __init__(self, folder, *, workers=2, command=(*FISHERLENS, "serve"), **settings):
        folder.mkdir(exist_ok=True)
        self.store, self._log = folder / "store", folder / "serve.log"
        flags = ["--port", "0", "--data-dir", str(self.store), "--workers", str(workers)]
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*command, *flags],
                env=environment(**settings),
                cwd=folder,
                stdout=log,
                stderr=log,
            )
        self.url = eventually(self._address, 120)
        self.api = Api(self.url)
        if "redis_url" not in settings:
            eventually(lambda: self.api.get("/readyz").json().get("workers", 0) >= workers, 120)

    def _address(self):
        assert self.process.poll() is None, self.log
        found = re.search(r"(http://\S+)/docs", self.log)
        return found and found[1]

    @property
    def log(self):
        return self._log.read_text()

    def processes(self, role):
        """Those that are `api`, `redis`, `worker`, or a worker's `child`."""
        if role == "child":
            family = [child for worker in self.processes("worker") for child in _children(worker)]
            return list(filter(_runs_a_task, family))
        return [each for each in _children(psutil.Process(self.process.pid)) if _role(each) == role]

    def redis(self):
        words = eventually(lambda: self.processes("api"))[0].environ()
        return redis.Redis.from_url(words["FISHERLENS_REDIS_URL"])

    def stored_files(self):
        return {path.relative_to(self.store) for path in self.store.rglob("*") if path.is_file()}

    def kill_everything(self):
        if self.process.poll() is None:
            family = psutil.Process(self.process.pid).children(recursive=True)
            self.process.kill()
            self.process.wait()
            kill(family)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.api.close()
        self.kill_everything()


def _children(process):
    try:
        return process.children()
    except psutil.NoSuchProcess:
        return []


def _runs_a_task(child):
    """Unlike the child that recovers, it leads a group of its own."""
    with suppress(ProcessLookupError):
        return os.getpgid(child.pid) == child.pid


def _role(process):
    try:
        words = process.cmdline()
    except psutil.Error:
        return None
    if "fisherlens.api" in words:
        return "api"
    return "worker" if "worker" in words else "redis" if words and "serve" not in words else None
