"""What the client raises. Each has the service's `code`, and its words as the message."""

from typing import Any

from fisherlens.core.errors import FisherlensError
from fisherlens.jobs.replies import Job


class Unreachable(FisherlensError):
    """Nothing answers at the address."""


class ServiceError(FisherlensError):
    """The service refused a request, or failed at it."""

    def __init__(self, code: str, detail: str, status: int) -> None:
        super().__init__(code, detail)
        self.status = status
        self.args: tuple[Any, ...] = (code, detail, status)  # so that it can cross processes


class JobFailed(FisherlensError):
    """A job that was waited for failed or was canceled."""

    def __init__(self, job: Job) -> None:
        cause = f"failed: {job.error.detail}" if job.error else "was canceled."
        super().__init__(job.error.code if job.error else "job_canceled", f"Job {job.id} {cause}")
        self.job = job
        self.args: tuple[Any, ...] = (job,)
