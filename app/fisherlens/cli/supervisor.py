"""Starts child processes, restarts any that dies, and stops them all in order."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fisherlens.core.errors import FisherlensError
from fisherlens.processes import die_with_parent

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.02
_RESTART_SECONDS = 1  # at least, between two starts of one child
_STEADY_SECONDS = 60  # a child that has lived so long is in no loop of crashes
_MOST_CRASHES = 5
# Stopped from outside, as for want of memory, which a new start does mend.
_STOPPED = (0, -signal.SIGTERM, -signal.SIGKILL)


@dataclass
class Child:
    name: str
    command: list[str]
    descriptors: tuple[int, ...] = ()
    environment: dict[str, str] | None = None  # by default, this process's
    log_file: Path | None = None  # where it leaves its messages, if not on standard error
    process: subprocess.Popen[bytes] = field(init=False)
    started_at: float = field(init=False)
    crashes: int = field(default=0, init=False)  # in a row

    def start(self) -> None:
        self.started_at = time.monotonic()
        if self.log_file:
            self.log_file.unlink(missing_ok=True)
        # In a session of its own it does not hear Ctrl-C, so it is stopped in its turn.
        self.process = subprocess.Popen(
            self.command,
            stdin=subprocess.DEVNULL,
            env=self.environment,
            pass_fds=self.descriptors,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    def restart(self) -> None:
        soon = time.monotonic() - self.started_at < _STEADY_SECONDS
        self.crashes = self.crashes + 1 if soon and self.process.returncode not in _STOPPED else 0
        if self.crashes == _MOST_CRASHES:
            raise self.failure(f"crashed {_MOST_CRASHES} times in a row")
        log.warning("restarting the %s, which ended", self.name)
        self.start()

    def failure(self, what: str) -> FisherlensError:
        if self.log_file and self.log_file.exists():
            sys.stderr.write(self.log_file.read_text(errors="replace"))
        status = self.process.returncode
        how = f"status {status}" if status >= 0 else f"the signal {signal.strsignal(-status)!r}"
        detail = f"The {self.name} {what}, with {how}. Its own message, if it left one, is above."
        return FisherlensError("cannot_start", detail)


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
                raise child.failure("stopped as it started")
            if ready():
                return True
            time.sleep(_LOOK_SECONDS)
        return False

    def keep_alive(self) -> None:
        while not self._signals:
            for child in (child for group in self._groups for child in group):
                if not child.alive and time.monotonic() - child.started_at > _RESTART_SECONDS:
                    child.restart()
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
