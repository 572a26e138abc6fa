"""`fisherlens fit`."""

import argparse
import sys
from typing import Any

from fisherlens.api.forms import fit_form, reading_form
from fisherlens.cli import flags
from fisherlens.cli.following import follow, progress_bar
from fisherlens.cli.outcomes import add_file_flags, deliver, wants_files
from fisherlens.client import Client, Job
from fisherlens.core.errors import InvalidInput


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [FILE ...] [options]"
    parser.add_argument(
        "files",
        nargs="+",
        type=flags.table_file,
        metavar="FILE",
        help="the table, or - for standard input. Several files are shards of one table",
    )
    flags.add_service_flags(parser)
    parser.add_argument("--no-wait", action="store_true", help="queue the job and return")
    add_file_flags(parser)
    reading = reading_form("file")["properties"]
    options = {
        name: field
        for name, field in fit_form()["properties"].items()
        if name != "file" and name not in reading
    }
    flags.add_field_flags(parser, "the job", options)
    flags.add_field_flags(parser, "reading the table", reading)


def run(arguments: argparse.Namespace) -> None:
    if arguments.no_wait and wants_files(arguments):
        detail = "With --no-wait there is nothing to write yet. Use `fisherlens jobs ID` later."
        raise InvalidInput("invalid_option", detail)
    with flags.connect(arguments) as client:
        with progress_bar() as show:
            job = _submit(client, arguments.files, flags.given_fields(arguments))
            try:
                job = job if arguments.no_wait else follow(client, job, show)
            except KeyboardInterrupt:
                print(f"fisherlens: job {job.id} {client.cancel(job).status}", file=sys.stderr)
                raise
        deliver(client, job, arguments)


def _submit(client: Client, files: list[Any], fields: dict[str, Any]) -> Job:
    if len(files) == 1:
        return client.submit(files[0], **fields)
    reading = {name: fields.pop(name) for name in reading_form()["properties"] if name in fields}
    return client.submit([client.upload(file, **reading) for file in files], **fields)
