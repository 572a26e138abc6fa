"""Starts child processes, restarts any that dies, and stops them all in order."""

import logging
import signal
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

from fisherlens.core.errors import FisherlensError
from fisherlens.processes import die_with_parent

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.02
_RESTART_SECONDS = 1  # at least, between two starts of one child


@dataclass
class Child:
    name: str
    command: list[str]
    descriptors: tuple[int, ...] = ()
    process: subprocess.Popen[bytes] = field(init=False)
    started_at: float = field(init=False)

    def start(self) -> None:
        self.started_at = time.monotonic()
        # In a session of its own it does not hear Ctrl-C, so it is stopped in its turn.
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None


class Supervisor:
    def __init__(self, drain_seconds: float) -> None:
        self._drain_seconds = drain_seconds
        self._groups: list[list[Child]] = []
        self._signals = 0

    def __enter__(self) -> Self:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._count_signal)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self._count_signal)
        return self

    def __exit__(self, *_: object) -> None:
        if self._signals:
            log.info("stopping when running jobs end; a second signal leaves them for next time")
        for group in reversed(self._groups):
            self._stop(group)

    def start(self, group: list[Child]) -> None:
        """Groups are stopped in the opposite order."""
        for child in group:
            child.start()
        self._groups.append(group)

    def wait_until(self, ready: Callable[[], bool], child: Child) -> bool:
        """False if a signal came first."""
        while not self._signals:
            if not child.alive:
                detail = f"The {child.name} stopped as it started. Its message is above."
                raise FisherlensError("cannot_start", detail)
            if ready():
                return True
            time.sleep(_LOOK_SECONDS)
        return False

    def keep_alive(self) -> None:
        while not self._signals:
            for child in (child for group in self._groups for child in group):
                if not child.alive and time.monotonic() - child.started_at > _RESTART_SECONDS:
                    log.warning("restarting the %s, which ended", child.name)
                    child.start()
            time.sleep(5 * _LOOK_SECONDS)

    def _count_signal(self, *_: object) -> None:
        self._signals += 1

    def _stop(self, group: list[Child]) -> None:
        for child in group:
            child.process.terminate()
        deadline = time.monotonic() + self._drain_seconds
        while any(child.alive for child in group):
            if self._signals > 1 or time.monotonic() > deadline:
                for child in group:
                    child.process.kill()
            time.sleep(_LOOK_SECONDS)
