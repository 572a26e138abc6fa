"""`fisherlens jobs`."""

import argparse
from itertools import islice

from fisherlens.cli import flags
from fisherlens.cli.following import follow, progress_bar
from fisherlens.cli.outcomes import add_file_flags, deliver, wants_files
from fisherlens.cli.terminal import harmless, print_json
from fisherlens.client import Client, Job
from fisherlens.core.errors import InvalidInput


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("job", nargs="?", metavar="JOB", help="show this job, not the list")
    parser.add_argument("--limit", type=int, default=20, help="how many to list; 0 for all")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--wait", action="store_true", help="follow the job until it ends")
    action.add_argument("--cancel", action="store_true", help="stop the job")
    action.add_argument("--delete", action="store_true", help="stop the job and remove it")
    flags.add_service_flags(parser)
    add_file_flags(parser)


def run(arguments: argparse.Namespace) -> None:
    acts = arguments.wait or arguments.cancel or arguments.delete or wants_files(arguments)
    if arguments.job is None and acts:
        raise InvalidInput("invalid_option", "Name the job too. `fisherlens jobs` lists them.")
    with flags.connect(arguments) as client:
        if arguments.job is None:
            _list(list(islice(client.jobs(), max(arguments.limit, 0) or None)), arguments.json)
        elif arguments.delete:
            client.delete(_job_id(arguments.job))
        else:
            deliver(client, _act(client, arguments), arguments)


def _act(client: Client, arguments: argparse.Namespace) -> Job:
    if arguments.cancel:
        return client.cancel(arguments.job)
    job = client.job(arguments.job)
    if not arguments.wait:
        return job
    with progress_bar() as show:
        return follow(client, job, show)


def _list(jobs: list[Job], as_json: bool) -> None:
    if as_json:
        print_json([job.model_dump(mode="json") for job in jobs])
        return
    rows = [("JOB", "STATUS", "METHOD", "SUBMITTED", "TABLE")]
    for job in jobs:
        submitted = f"{job.created_at.astimezone():%Y-%m-%d %H:%M}"
        rows.append((job.id, job.status, job.method, submitted, job.name or "-"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print(harmless("  ".join(map(str.ljust, row, widths, strict=True))).rstrip())


def _job_id(text: str) -> str:
    """The client would delete a dataset too."""
    if not text.startswith("job_"):
        raise InvalidInput(
            "invalid_id", f"{text!r} is not a job's id. `fisherlens jobs` lists them."
        )
    return text
