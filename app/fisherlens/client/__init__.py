"""Drives a fisherlens service over HTTP. numpy is loaded only where arrays are sent or returned."""

from fisherlens.client.client import Client
from fisherlens.client.errors import JobFailed, ServiceError, Unreachable
from fisherlens.client.replies import Prediction, Projection
from fisherlens.jobs.replies import Dataset, Job, Point
from fisherlens.jobs.status import Status

__all__ = [
    "Client",
    "Dataset",
    "Job",
    "JobFailed",
    "Point",
    "Prediction",
    "Projection",
    "ServiceError",
    "Status",
    "Unreachable",
]
