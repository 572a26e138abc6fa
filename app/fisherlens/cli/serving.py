"""The subcommands `serve` and `worker`."""

import argparse
from pathlib import Path
from typing import Any


def add_commands(commands: Any) -> None:
    serve = commands.add_parser("serve", help="run the API, workers and a private Redis")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs API keys")
    serve.add_argument("--port", type=_whole_number, default=8000, help="0 takes a free one")
    serve.add_argument(
        "--data-dir",
        help="the store, unless FISHERLENS_STORE_URL is set (default: your data folder)",
    )
    serve.add_argument(
        "--workers", type=_whole_number, help="0 for the API alone (default: one for each core)"
    )
    serve.set_defaults(run=_serve)
    worker = commands.add_parser("worker", help="run one worker on a shared Redis and store")
    worker.add_argument(
        "--check", action="store_true", help="only tell, by exit status, if one runs on this host"
    )
    worker.add_argument("--started-file", type=Path, help=argparse.SUPPRESS)  # for `serve`
    worker.set_defaults(run=_work)


def _whole_number(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 to 65535")
    return int(text)


def _serve(arguments: argparse.Namespace) -> None:
    from fisherlens.cli.serve import serve

    serve(arguments.host, arguments.port, arguments.data_dir, arguments.workers)


def _work(arguments: argparse.Namespace) -> None:
    from fisherlens.settings import read_settings

    if arguments.check:
        from fisherlens_worker.health import check_health

        check_health(read_settings())
    else:
        from fisherlens_worker.worker import work

        work(read_settings(), arguments.started_file)
