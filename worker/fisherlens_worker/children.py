"""The processes that a worker starts. Only they touch the store, for obstore hangs in the forked
child of a process that has used it."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.context import ForkContext, SpawnContext
from multiprocessing.process import BaseProcess
from typing import Any, Concatenate

from redis import RedisError

from fisherlens.jobs.backend import Backend
from fisherlens.jobs.errors import Damaged, NotFound, Unavailable
from fisherlens.logs import configure_logs
from fisherlens.processes import die_with_parent, reuse_freed_memory
from fisherlens.settings import Settings
from fisherlens_worker.threads import use_one_thread

log = logging.getLogger(__name__)

type Errand = Callable[Concatenate[Backend, ...], None]


def can_fork() -> bool:
    """Python spawns by default where the system's libraries do not survive a fork, as on macOS."""
    return multiprocessing.get_start_method() != "spawn"


def set_up_process(settings: Settings) -> None:
    configure_logs(settings.log_level)
    use_one_thread()
    reuse_freed_memory()


def prepare_backend(settings: Settings) -> None:
    """Raises here the refusal that it meets there."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = start(settings, _prepare_backend, sender)
    child.join()
    if receiver.poll():
        raise receiver.recv()


def start(settings: Settings, errand: Errand, *arguments: Any) -> BaseProcess:
    child = _context().Process(target=_main, args=(settings, errand, *arguments), daemon=True)
    child.start()
    return child


def stop(child: BaseProcess) -> None:
    child.kill()
    child.join()


def _context() -> ForkContext | SpawnContext:
    return ForkContext() if can_fork() else SpawnContext()


def _prepare_backend(backend: Backend, refusals: Connection) -> None:
    try:
        backend.prepare()
    except Unavailable as refusal:
        refusals.send(refusal)


def _main(settings: Settings, errand: Errand, *arguments: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    if can_fork():
        die_with_parent()
    else:
        set_up_process(settings)
        threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        errand(Backend(settings), *arguments)
    except NotFound:
        pass  # the job was deleted meanwhile
    except (Unavailable, Damaged, RedisError) as error:
        log.warning("left for recovery: %s", error)
    except Exception:
        log.exception("left for recovery")


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
