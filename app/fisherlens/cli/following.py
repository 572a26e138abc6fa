"""Waiting for a job, with a live line on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from fisherlens.cli.terminal import harmless
from fisherlens.client import Client, Job

type Show = Callable[[Job], None]

_REFRESH_SECONDS = 0.15


@contextmanager
def progress_bar() -> Iterator[Show]:
    """On standard error, and only if a person is watching it."""
    if not sys.stderr.isatty():
        yield lambda job: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = BarColumn(24), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("uploading", total=None)
        yield lambda job: bar.update(
            task,
            description=harmless(state_of(job)),
            # Only with tol 0 is the number of iterations known beforehand. Otherwise it pulses.
            total=job.options.get("max_iter") if job.options.get("tol") == 0 else None,
            completed=job.progress.iteration if job.progress else 0,
        )


def follow(client: Client, job: Job, show: Show) -> Job:
    while not job.status.ended:
        show(job)
        job = client.job(job, wait=_REFRESH_SECONDS if sys.stderr.isatty() else 60)
    return client.wait(job)


def state_of(job: Job) -> str:
    parts = [job.phase or str(job.status)]
    if point := job.progress:
        if point.start:
            parts.append(f"start {point.start + 1}")
        parts += [f"iteration {point.iteration}", criterion(point.J, point.log_J)]
    return ", ".join(parts)


def criterion(J: float | None, log_J: float | None) -> str:
    if log_J is not None:
        return f"log J = {log_J:.6g}"
    return "J is unbounded" if J is None else f"J = {J:.6g}"
