"""`fisherlens transform` and `fisherlens predict`."""

import argparse

from fisherlens.api.forms import answer_fields, rows_form
from fisherlens.cli import flags
from fisherlens.cli.terminal import print_data


def add_flags(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s JOB FILE [options]"
    parser.add_argument("job", metavar="JOB", help="the id of a job that has succeeded")
    parser.add_argument(
        "file", type=flags.table_file, metavar="FILE", help="the rows, or - for standard input"
    )
    parser.add_argument(
        "-o",
        "--output",
        type=flags.output_table,
        metavar="FILE",
        help="write to a .csv, .json or .npy file (default: CSV on standard output)",
    )
    flags.add_service_flags(parser)
    fields = rows_form()["properties"]
    del fields["file"]
    flags.add_field_flags(parser, "reading the table", fields)
    if parser.prog.endswith("predict"):
        flags.add_field_flags(parser, "answering", answer_fields())


def run(arguments: argparse.Namespace) -> None:
    path = arguments.output
    fields = flags.given_fields(arguments)
    format = "json" if arguments.json else flags.format_of(path) if path else "csv"
    with flags.connect(arguments) as client:
        data = client.apply(arguments.job, arguments.command, arguments.file, format, **fields)
    if path:
        path.write_bytes(data)
    else:
        print_data(data)
